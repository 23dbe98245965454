from orchestration.transforms.authoring import Field, Name, Names, Node, Output, Parameters, Step, pattern


class Params(Parameters):
    key_columns: Names = Field(min_length=1, description="The key's columns.")
    timestamp_column: Name = Field(description="The row with the greatest value survives.")


@pattern(version=1, output=Output("The same columns.", rows="fewer"), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Keep the latest row for each key. Deprecated: use `deduplicate`."""
    return step.reuse("deduplicate", on=params.key_columns, sort_by=[params.timestamp_column])
