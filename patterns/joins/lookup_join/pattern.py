from orchestration.transforms.authoring import Node, Output, Step, pattern
from orchestration.transforms.library.joins import OuterJoinParams, reuse_join
from orchestration.transforms.library.references import join_reference


@pattern(version=1, output=Output("Adds each of `fields`, after `prefix`."), carries_rejected=True)
def build(step: Step, params: OuterJoinParams) -> Node:
    """Take columns from the one matching row of a reference.

    It never adds or drops a row: a key that the reference has twice stops the run, and the error names it.
    """
    query = reuse_join(step, params, "left")
    pairs = list(zip(params.on, params.key or params.on, strict=True))
    join_reference(step, params.reference, pairs, {}, unique=True)  # for its guard
    return query
