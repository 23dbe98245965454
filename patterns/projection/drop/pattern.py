from orchestration.transforms.authoring import Field, Names, Node, Output, Parameters, Step, pattern, select


class Params(Parameters):
    columns: Names = Field(description="The columns to remove.")


@pattern(
    version=1,
    output=Output("All but `columns`.", keeps_columns=False),
    carries_rejected=True,
    shorthand="columns",
)
def build(step: Step, params: Params) -> Node:
    """Remove these columns."""
    dropped = step.names(params.columns)
    if len(dropped) == len(step.columns):
        raise step.error("This drops every column.", "Keep at least one.")
    return select([name for name in step.columns if name not in dropped])
