from orchestration.transforms.authoring import (
    Field,
    Name,
    Node,
    Output,
    Parameters,
    Step,
    Value,
    case,
    pattern,
    sql,
    types,
)
from orchestration.transforms.library.values import common_type, typed_value


class Params(Parameters):
    field: Name = Field(description="The column to read.")
    mapping: dict[str, Value] = Field(description="New values, by old value.")
    default: Value = Field(None, description="For any other value, and NULL. Without it, the value is kept.")
    output: Name | None = Field(None, description="The column to write. Default: `field`.")


@pattern(version=1, output=Output("Adds or replaces `output`, or else `field`."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Replace values from a list of pairs."""
    value, own = step.column(params.field), step.type(params.field)
    keeps = params.default is None
    type_ = common_type([*params.mapping.values(), params.default], *([own] if keeps else []))
    branches = [
        (sql("$x = $old", x=value, old=step.literal(old, own)), typed_value(step, new, type_))
        for old, new in params.mapping.items()
    ]
    otherwise = types.convert(value, own, type_) if keeps else typed_value(step, params.default, type_)
    return step.with_columns({params.output or params.field: case(branches, otherwise)})
