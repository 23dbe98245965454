from orchestration.transforms.authoring import Field, Names, Node, Output, Parameters, Step, pattern


class Params(Parameters):
    on: Names = Field(min_length=1, description="The key's columns.")
    order_by: Names = Field(
        min_length=1, description="The row with the least value survives. NULL always loses."
    )


@pattern(version=1, output=Output("The same columns.", rows="fewer"), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Keep the first row for each key.

    As in `deduplicate`, the other columns settle a tie, and a row with a NULL in its key is quarantined.
    """
    return step.reuse("deduplicate", on=params.on, sort_by=params.order_by, order="asc")
