from typing import Literal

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

_SIDES = {"both": "trim($x)", "left": "ltrim($x)", "right": "rtrim($x)"}


class Params(Parameters):
    fields: Names = Field(description="The columns to trim.")
    side: Literal["both", "left", "right"] = Field("both", description="Which end.")


@pattern(version=1, output=Output("Replaces each of `fields`."), carries_rejected=True, shorthand="fields")
def build(step: Step, params: Params) -> Node:
    """Remove spaces from the ends of text."""
    return step.with_columns(
        {name: sql(_SIDES[params.side], x=step.converted(name, types.TEXT)) for name in params.fields}
    )
