from orchestration.transforms.authoring import Field, Node, Output, Parameters, Step, pattern


class Params(Parameters):
    query: str = Field(description="One query. It reads `source`, and each input and link by its name.")


@pattern(version=1, output=Output("The query's columns.", rows="any", keeps_columns=False), shorthand="query")
def build(step: Step, params: Params) -> Node:
    """Replace the rows with those of a query."""
    return step.query(params.query)
