from orchestration.transforms.authoring import (
    Field,
    Name,
    Node,
    Output,
    Parameters,
    Step,
    Value,
    all_of,
    case,
    literal,
    pattern,
    sql,
    types,
)
from orchestration.transforms.library.values import common_type

_TESTS = {"lt": "$x < $y", "lte": "$x <= $y", "gt": "$x > $y", "gte": "$x >= $y", "eq": "$x = $y"}


class Bin(Parameters):
    label: str
    lt: Value = None
    lte: Value = None
    gt: Value = None
    gte: Value = None
    eq: Value = None


class Params(Parameters):
    field: Name = Field(description="The column to write.")
    source: Name = Field(description="The column to read.")
    bins: list[Bin] = Field(
        default_factory=list, description="Each has a `label` and any of `lt`, `lte`, `gt`, `gte` and `eq`."
    )
    default: Value = Field(None, description="For NULL, and for a value in no bin.")


@pattern(version=1, output=Output("Adds or replaces `field`, as text."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Label each value with the first bin whose bounds all hold."""
    type_ = step.type(params.source)
    bounds = [bin_.model_dump(exclude={"label"}, exclude_none=True) for bin_ in params.bins]
    if type_ == types.TEXT and types.is_numeric(common_type(y for each in bounds for y in each.values())):
        type_ = "DOUBLE"
    value = step.converted(params.source, type_)
    branches = []
    for bin_, each in zip(params.bins, bounds, strict=True):
        tests = [sql(_TESTS[key], x=value, y=step.literal(bound, type_)) for key, bound in each.items()]
        branches.append((all_of(tests or [sql("$x is not null", x=value)]), literal(bin_.label)))
    return step.with_columns({params.field: case(branches, step.literal(params.default, types.TEXT))})
