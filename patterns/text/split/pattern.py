from orchestration.transforms.authoring import (
    Field,
    Name,
    Node,
    Output,
    Parameters,
    Step,
    pattern,
    sql,
    types,
)


class Params(Parameters):
    field: Name = Field(description="The column to split.")
    delimiter: str = Field(",", description="The text between parts.")
    output: Name | None = Field(None, description="The column to write. Default: `field`.")


@pattern(version=1, output=Output("Adds or replaces `output`, a list of text."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Split text into a list."""
    parts = sql(
        "string_split($x, $delimiter)", x=step.converted(params.field, types.TEXT), delimiter=params.delimiter
    )
    return step.with_columns({params.output or params.field: parts})
