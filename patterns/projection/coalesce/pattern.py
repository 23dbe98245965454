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
    pattern,
    sql,
    types,
)
from orchestration.transforms.library.values import common_type, with_default


class Params(Parameters):
    field: Name = Field(description="The column to add or replace.")
    sources: Names = Field(
        default_factory=list, description="The columns to try, in order. Default: `field`."
    )
    default: Value = Field(None, description="Used where all are NULL.")
    output: Name | None = Field(None, description="Written instead of `field`, if given.")


@pattern(version=1, output=Output("Adds or replaces `output`, or else `field`."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Take the first value that is not NULL."""
    sources = step.names(params.sources or [params.field])
    numbers = [params.default] if type(params.default) is float else []
    type_ = common_type(numbers, *map(step.type, sources))
    values = [types.convert(column(name), step.type(name), type_) for name in sources]
    first = sql("coalesce($values)", values=values) if len(values) > 1 else values[0]
    return step.with_columns(
        {params.output or params.field: with_default(step, first, type_, params.default)}
    )
