from orchestration.transforms.authoring import Node, Output, Step, pattern
from orchestration.transforms.library.joins import JoinParams, reuse_join


@pattern(version=1, output=Output("Adds each of `fields`, after `prefix`.", rows="any"))
def build(step: Step, params: JoinParams) -> Node:
    """Join a reference, with a row for each match, and drop the rows that have none.

    A NULL key matches nothing.
    """
    return reuse_join(step, params, "inner")
