from orchestration.transforms.authoring import (
    Field,
    Names,
    Node,
    Output,
    Parameters,
    Step,
    pattern,
    sql,
    types,
)


class Params(Parameters):
    fields: Names = Field(description="The columns to change.")


@pattern(version=1, output=Output("Replaces each of `fields`."), carries_rejected=True, shorthand="fields")
def build(step: Step, params: Params) -> Node:
    """Write text in lower case."""
    return step.with_columns(
        {name: sql("lower($x)", x=step.converted(name, types.TEXT)) for name in params.fields}
    )
