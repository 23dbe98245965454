from orchestration.transforms.authoring import (
    Field,
    Name,
    Names,
    Node,
    Output,
    Parameters,
    Step,
    column,
    find_name,
    pattern,
    select,
    types,
)
from orchestration.transforms.compiler.plan import ByKey
from orchestration.transforms.library.dimensions import (
    HashOnly,
    UnknownMember,
    known_members,
    latest_by_key,
    promise_by_key,
    surrogate_key,
    with_unknown_member,
)


class Params(Parameters):
    key: Names = Field(min_length=1, description="The columns that identify a member.")
    order_by: Names = Field(default_factory=list, description="As for `upsert`.")
    surrogate_key: Name | None = Field(
        None, description="A column for a hash of the key, the same in every run."
    )
    surrogate_key_strategy: HashOnly = None
    unknown_member: UnknownMember | None = Field(
        None,
        description="A row for facts that match no member: `surrogate_key_value` (-1) and `default_values`.",
    )

    @property
    def generated(self) -> list[str]:
        return [self.surrogate_key] if self.surrogate_key else []


@pattern(version=1, output=Output("`surrogate_key`, then the same columns.", rows="any"), history=True)
def build(step: Step, params: Params) -> Node:
    """Keep a type 1 dimension: one row for each key, overwritten in place.

    The surrogate key is the first 16 hex digits of the SHA-256 of the key's values, joined with `|`.
    """
    promise = ByKey(step.names(params.key), list(step.columns))
    promise_by_key(step, promise, params.surrogate_key, params.unknown_member)
    if params.surrogate_key is None:
        if params.unknown_member and params.unknown_member.enabled:
            raise step.error("An unknown member needs a surrogate key.", "Give `surrogate_key`.")
        return step.reuse("upsert", key=params.key, order_by=params.order_by)
    if find_name(params.surrogate_key, step.columns):
        raise step.error(
            f"There is already a column '{params.surrogate_key}'.", "Drop it, or choose another name."
        )
    schema = {params.surrogate_key: types.TEXT} | step.columns
    members = known_members(step, schema, step.columns, params.surrogate_key)
    hashed = surrogate_key([column(name) for name in step.names(params.key)])
    columns = {params.surrogate_key: hashed} | {name: column(name) for name in step.columns}
    rows = select(columns, latest_by_key(step, members, params.key, params.order_by))
    return with_unknown_member(step, rows, schema, params.surrogate_key, params.unknown_member)
