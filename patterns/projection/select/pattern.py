from orchestration.transforms.authoring import Field, Names, Node, Output, Parameters, Step, pattern, select


class Params(Parameters):
    columns: Names = Field(min_length=1, description="The columns to keep, in order.")


@pattern(
    version=1,
    output=Output("Only `columns`.", keeps_columns=False),
    carries_rejected=True,
    shorthand="columns",
)
def build(step: Step, params: Params) -> Node:
    """Keep only these columns."""
    return select(step.names(params.columns))
