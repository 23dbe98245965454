from orchestration.transforms.authoring import Node, Output, Step, pattern
from orchestration.transforms.library.joins import OuterJoinParams, reuse_join


@pattern(version=1, output=Output("Adds each of `fields`, after `prefix`.", rows="more"))
def build(step: Step, params: OuterJoinParams) -> Node:
    """Join a reference, with a row for each match, and keep the rows that have none."""
    return reuse_join(step, params, "left")
