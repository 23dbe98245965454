from typing import Literal

from orchestration.errors import did_you_mean
from orchestration.transforms.authoring import (
    Field,
    Name,
    Names,
    Node,
    Output,
    Parameters,
    Step,
    Value,
    column,
    find_name,
    pattern,
)
from orchestration.transforms.library.references import REFERENCE, join_reference
from orchestration.transforms.library.values import with_default


class Params(Parameters):
    reference: Name = Field(description="An input or link.")
    on: Names = Field(min_length=1, description="The column here, or several.")
    key: Names = Field(min_length=1, description="The reference's columns that must equal them.")
    fields: Names = Field(description="The reference's columns to take.")
    type: Literal["left", "inner", "right", "full"] = Field("left", description="As in SQL.")
    prefix: str | None = Field(None, description="Put before the name of each of `fields`.")
    defaults: dict[str, Value] = Field(default_factory=dict, description="By field, a value to use for NULL.")


@pattern(version=1, output=Output("Adds each of `fields`, after `prefix`.", rows="any"))
def build(step: Step, params: Params) -> Node:
    """Join a reference, with a row for each match.

    In a right or full join, a row that only the reference has gets its key in `on`.
    """
    if len(params.on) != len(params.key):
        raise step.error("`on` and `key` list different numbers of columns.", "Pair them one to one.")
    fields = step.names(params.fields, params.reference)
    defaults = {}
    for name, default in params.defaults.items():
        field = find_name(name, fields) or find_name(name.removeprefix(params.prefix or ""), fields)
        if field is None:
            raise step.error(
                f"'{name}' has a default, and is not in `fields`.", did_you_mean(name, fields), name
            )
        defaults[field] = default
    values = {}
    for name in fields:
        output = (params.prefix or "") + name
        if find_name(output, step.columns):
            raise step.error(
                f"There is already a column '{output}'.", "Give a `prefix`, or drop it first.", name
            )
        type_ = step.type(name, params.reference)
        values[output] = with_default(step, column(name, REFERENCE), type_, defaults.get(name))
    pairs = list(zip(params.on, params.key, strict=True))
    return join_reference(step, params.reference, pairs, values, side=params.type)
