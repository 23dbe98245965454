from orchestration.transforms.authoring import (
    Field,
    Name,
    Node,
    Output,
    Parameters,
    Step,
    Value,
    column,
    pattern,
)
from orchestration.transforms.library.references import REFERENCE, join_reference
from orchestration.transforms.library.values import with_default


class Params(Parameters):
    field: Name = Field(description="The column to write.")
    reference: Name = Field(description="An input or link.")
    on: Name = Field(description="The column here.")
    key: Name = Field(description="The reference's column that must equal it.")
    value: Name = Field(description="The reference's column to take.")
    default_value: Value = Field(None, description="Used where nothing matches, or the match is NULL.")


@pattern(version=1, output=Output("Adds or replaces `field`."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Take one column from the matching row of a reference.

    A key that the reference has twice stops the run, and the error names it.
    """
    name = step.name(params.value, params.reference)
    value = with_default(
        step, column(name, REFERENCE), step.type(name, params.reference), params.default_value
    )
    return join_reference(
        step, params.reference, [(params.on, params.key)], {params.field: value}, unique=True
    )
