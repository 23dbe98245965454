from sqlglot import exp

from orchestration.transforms.authoring import (
    SOURCE,
    Field,
    Ignored,
    Name,
    Names,
    Node,
    Output,
    Parameters,
    Schema,
    Step,
    any_of,
    case,
    column,
    find_name,
    literal,
    ordered,
    pattern,
    select,
    sql,
    types,
    union_all,
)
from orchestration.transforms.compiler.plan import RUN_STARTED_AT, STORED, ByKey, run_value
from orchestration.transforms.library.dimensions import (
    HashOnly,
    UnknownMember,
    known_members,
    promise_by_key,
    require_keys,
    surrogate_key,
    with_unknown_member,
)

FIRST_SEEN, LAST_SEEN = "_first_seen_at", "_last_seen_at"
_AT, _NEW, _OPENS, _VERSION = "weir_at", "weir_new", "weir_opens", "weir_version"


class Params(Parameters):
    key: Names = Field(min_length=1, description="The columns that identify a member.")
    track_columns: Names = Field(
        default_factory=list,
        description="A change in these opens a version. Default: all but the key and the time.",
    )
    timestamp_field: Name | None = Field(
        None, description="The column with the time of the change. Default: the run's start."
    )
    change_date_field: Name | None = Field(None, description="Another spelling of `timestamp_field`.")
    default_effective_from: str | None = Field(
        None, description="A fixed time to use instead of the run's start."
    )
    effective_from_field: Name = Field("effective_from", description="For the version's start.")
    effective_to_field: Name = Field(
        "effective_to", description="For its end, which is the next one's start."
    )
    current_flag_field: Name = Field("is_current", description="True for a member's last version.")
    version_column: Name = Field("_version", description="Counts from 1.")
    change_reason_column: Name = Field(
        "_change_reason", description="`initial_load`, or the columns that changed."
    )
    surrogate_key: Name = Field("_sk", description="For a hash of the key and the version's start.")
    surrogate_key_strategy: HashOnly = None
    effective_from_default: str | None = Field(
        "1900-01-01", description="The start of a first version. With null, its own time."
    )
    effective_to_default: str | None = Field(
        "9999-12-31", description="The end of a current version. May be null."
    )
    start_date_default: str | None = Field(None, description="Another spelling of `effective_from_default`.")
    end_date_default: str | None = Field(None, description="Another spelling of `effective_to_default`.")
    merge_dedup_guard: Ignored = None
    unknown_member: UnknownMember | None = Field(None, description="As for `scd1`.")

    @property
    def generated(self) -> list[str]:
        return [
            self.surrogate_key,
            self.effective_from_field,
            self.effective_to_field,
            self.current_flag_field,
            self.version_column,
            self.change_reason_column,
            FIRST_SEEN,
            LAST_SEEN,
        ]

    def spelt(self, name: str, other: str) -> str | None:
        return getattr(self, other if other in self.model_fields_set else name)


@pattern(
    version=1,
    output=Output(
        "The same columns, the six that describe a version, `_first_seen_at` and `_last_seen_at`.", rows="any"
    ),
    history=True,
)
def build(step: Step, params: Params) -> Node:
    """Keep a type 2 dimension: a row for each version of each member. This is `strategy: scd2`.

    One run may bring several versions of a member, in any order, and a late one takes its place in the
    history. A row for a time that is already known corrects it. Two different rows for one key and time
    stop the run. Untracked columns keep the values with which their version opened.
    """
    written = params.timestamp_field or params.change_date_field
    time = step.name(written) if written else find_name(params.effective_from_field, step.columns)
    data = [name for name in step.columns if not find_name(name, params.generated)]
    for name in step.columns:
        if name not in data and name != time:
            raise step.error(f"There is already a column '{name}', which scd2 writes.", "Drop or rename it.")
    keys = require_keys(step, params.key)
    tracked = step.names(params.track_columns) or [
        name for name in data if name not in (*keys, time) and not find_name(name, step.setting.stamps)
    ]
    schema = {name: step.columns[name] for name in data} | _generated_types(step, params)
    events = _events(step, params, schema, data, keys, time)
    versions = _versions(events, data, keys, tracked, has_time=time is not None)
    rows = _described(step, params, versions, schema, keys, tracked)
    promise = ByKey(keys, data, _is_known(step, params, time), [FIRST_SEEN])
    promise_by_key(step, promise, params.surrogate_key, params.unknown_member)
    member = {params.current_flag_field: True, params.version_column: 0}
    return with_unknown_member(step, rows, schema, params.surrogate_key, params.unknown_member, member)


def _generated_types(step: Step, params: Params) -> Schema:
    own = [types.TEXT, "TIMESTAMP", "TIMESTAMP", "BOOLEAN", "BIGINT", types.TEXT, "TIMESTAMP", "TIMESTAMP"]
    declared = {name.lower(): type_ for name, type_ in step.setting.declared.items() if type_ != "ANY"}
    if len({name.lower() for name in params.generated}) < len(own):
        raise step.error("Two of the columns that scd2 writes have one name.", "Give each its own.")
    if declared.get(params.surrogate_key.lower(), types.TEXT) != types.TEXT:
        raise step.error(f"The surrogate key '{params.surrogate_key}' is text.", "Declare it as `string`.")
    return {
        name: declared.get(name.lower(), type_) for name, type_ in zip(params.generated, own, strict=True)
    }


def _arrives_at(step: Step, params: Params, time: str | None, table: str | None = None) -> Node:
    if time:
        return types.convert(column(time, table), step.type(time), "TIMESTAMP")
    fixed = params.default_effective_from
    return step.literal(fixed, "TIMESTAMP") if fixed else run_value(RUN_STARTED_AT)


def _is_known(step: Step, params: Params, time: str | None) -> Node:
    """Whether a row with a stored version's values is the one that opened it, or else goes on the current one."""
    at, opened = _arrives_at(step, params, time, SOURCE), column(FIRST_SEEN, STORED)
    if time:
        return sql("$opened = $at", opened=opened, at=at)
    is_current = types.cast(column(params.current_flag_field, STORED), "BOOLEAN")
    return sql("$is_current and $opened <= $at", is_current=is_current, opened=opened, at=at)


def _events(
    step: Step, params: Params, schema: Schema, data: list[str], keys: list[str], time: str | None
) -> exp.Select:
    """Every known sighting of a member: each stored version's first and last, and the rows that arrive."""
    at = _arrives_at(step, params, time)
    if time:
        step.reject(f"{time}_is_time", sql("$at is not null", at=at), f"{time} is a date or a time.")
    values = {name: column(name) for name in data}
    arriving = select(values | {_AT: at, _NEW: literal(1)}).distinct()
    identity = select(
        {**{key: column(key) for key in keys}, **({time: column(_AT)} if time else {})}, arriving
    )
    step.guard_unique(
        identity, [*keys, *filter(None, [time])], "scd2 got different rows with", "Add a `deduplicate` step."
    )
    stored = [
        known_members(
            step, schema, values | {_AT: _or_long_ago(seen), _NEW: literal(0)}, params.surrogate_key
        )
        for seen in (FIRST_SEEN, LAST_SEEN)
    ]
    newest = sql(
        "row_number() over (partition by $keys order by $new desc) = 1",
        keys=[*map(column, [*keys, _AT])],
        new=column(_NEW),
    )
    return select([*data, _AT], union_all([*stored, arriving])).qualify(newest)


def _or_long_ago(seen: str) -> Node:
    """A table that was not yet of type 2 has no times. Its rows become first versions."""
    return sql("coalesce($seen, timestamp '1900-01-01')", seen=column(seen))


def _in_time(value: Node, keys: list[str]) -> Node:
    order = exp.Order(expressions=[ordered(column(_AT))])
    return exp.Window(this=value, partition_by=[*map(column, keys)], order=order)


def _changed(name: str, keys: list[str]) -> Node:
    return sql(
        "$x is distinct from $before", x=column(name), before=_in_time(sql("lag($x)", x=column(name)), keys)
    )


def _versions(
    events: exp.Select, data: list[str], keys: list[str], tracked: list[str], *, has_time: bool
) -> exp.Select:
    """The first sighting of each unbroken run of equal tracked values, and the time of its last."""
    kept = {name: column(name) for name in (*data, _AT)}
    first = sql("$number = 1", number=_in_time(sql("row_number()"), keys))
    opens = case([(any_of([first, *(_changed(name, keys) for name in tracked)]), literal(1))], literal(0))
    marked = select(kept | {_OPENS: opens}, events)
    count = _in_time(sql("sum($x)", x=column(_OPENS)), keys)
    numbered = select(kept | {_OPENS: column(_OPENS), _VERSION: count}, marked)
    last = sql(
        "max($at) over (partition by $version)", at=column(_AT), version=[*map(column, [*keys, _VERSION])]
    )
    # A run's own time is not recorded as a sighting, or every run would change the table.
    spans = select(
        kept
        | {_OPENS: column(_OPENS), _VERSION: column(_VERSION), LAST_SEEN: last if has_time else column(_AT)},
        numbered,
    )
    return select([*kept, _VERSION, LAST_SEEN], spans).where(sql("$x = 1", x=column(_OPENS)))


def _described(
    step: Step, params: Params, versions: exp.Select, schema: Schema, keys: list[str], tracked: list[str]
) -> exp.Select:
    is_first, following = sql("$x = 1", x=column(_VERSION)), _in_time(sql("lead($x)", x=column(_AT)), keys)
    earliest = step.literal(params.spelt("effective_from_default", "start_date_default"), "TIMESTAMP")
    latest = step.literal(params.spelt("effective_to_default", "end_date_default"), "TIMESTAMP")
    start = sql(
        "case when $first then least(coalesce($earliest, $at), $at) else $at end",
        first=is_first,
        earliest=earliest,
        at=column(_AT),
    )
    changes = [case([(_changed(name, keys), literal(name))]) for name in tracked] or [literal("")]
    generated = {
        params.surrogate_key: surrogate_key([*map(column, keys), start]),
        params.effective_from_field: _as_declared(start, schema[params.effective_from_field]),
        params.effective_to_field: _as_declared(
            sql("coalesce($a, $b)", a=following, b=latest), schema[params.effective_to_field]
        ),
        params.current_flag_field: types.cast(
            sql("$x is null", x=following), schema[params.current_flag_field]
        ),
        params.version_column: types.cast(column(_VERSION), schema[params.version_column]),
        params.change_reason_column: case(
            [(is_first, literal("initial_load"))], sql("concat_ws(',', $changes)", changes=changes)
        ),
        FIRST_SEEN: column(_AT),
    }
    return select({name: generated.get(name, column(name)) for name in schema}, versions)


def _as_declared(moment: Node, type_: str) -> Node:
    if type_ != types.TEXT:
        return types.convert(moment, "TIMESTAMP", type_)
    return sql("regexp_replace(cast($x as varchar), ' 00:00:00$', '')", x=moment)
