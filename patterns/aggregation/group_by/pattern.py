from sqlglot import exp

from orchestration.transforms.authoring import (
    Field,
    Name,
    Names,
    Node,
    Output,
    Parameters,
    Step,
    find_name,
    named,
    pattern,
    select,
    sql,
    types,
)
from orchestration.transforms.library.values import duration, interval
from orchestration.transforms.library.verdicts import require_time

_PER_LARGER_UNIT = {"second": 60, "minute": 60, "hour": 24, "day": 1, "month": 12}


class Period(Parameters):
    field: Name = Field(description="A date or time.")
    every: str = Field(description="Such as 15m, 1h, 1d, 1w, 1mo, 1q or 1y.")
    output: Name = Field("period_start", description="The column for the period's start.")


class Params(Parameters):
    by: Names = Field(default_factory=list, description="The columns to group by.")
    period: Period | None = Field(
        None, description="Also group by time: `field`, `every` (15m, 1h, 1d, 1w, 1mo, 1q, 1y) and `output`."
    )
    aggregations: dict[str, str] = Field(
        default_factory=dict, description="An aggregate expression, by column."
    )
    having: str | None = Field(None, description="A condition on the result's columns.")


@pattern(
    version=1, output=Output("`by`, the period's start and the aggregations.", "any", keeps_columns=False)
)
def build(step: Step, params: Params) -> Node:
    """Aggregate, with one row for each group or period.

    NULL is a group of its own. Periods follow the calendar, in UTC, and a week starts on Monday.
    """
    if not (params.by or params.period or params.aggregations):
        raise step.error("`group_by` has nothing to do.", "Give `by`, `period` or `aggregations`.")
    aggregations = params.aggregations
    if params.period:
        if find_name(name := params.period.output, [*params.by, *aggregations]):
            raise step.error(f"This gives two columns named '{name}'.", "Give the period another `output`.")
        # The rollup's own columns come first, so it needs one even where there is only the period.
        aggregations = aggregations or ({} if params.by else {name: "count(*)"})
    query = step.reuse("rollup", group_by=params.by, aggregations=aggregations, upstream_run_ids_column=None)
    if params.period:
        start, keys = _start(step, params.period), len(step.names(params.by))
        measures = query.expressions[keys:] if params.aggregations else []
        query.set("expressions", [*query.expressions[:keys], named(params.period.output, start), *measures])
        query = query.group_by(start)
    if params.having:
        having = params.having
        step.afterwards = lambda after: select(after.columns).where(after.condition(having))
    return query


def _start(step: Step, period: Period) -> Node:
    require_time(step, period.field)
    time, (count, unit) = step.converted(period.field, "TIMESTAMP"), duration(step, period.every)
    count, unit = (1, "week") if (count, unit) == (7, "day") else (count, unit)
    if _PER_LARGER_UNIT.get(unit, 1) % count:
        fix = "Use one that divides a minute, an hour, a day or a year evenly; or 1w."
        raise step.error(f"Periods of {period.every} do not follow the calendar.", fix, period.every)
    start: Node = exp.TimestampTrunc(this=time.copy(), unit=exp.var(unit.upper()))
    if count > 1:
        position = exp.Extract(this=exp.var(unit.upper()), expression=time)
        passed = sql("$x - 1", x=position) if unit == "month" else position
        start = sql(
            "$start - $one * ($passed % $count)",
            start=start,
            one=interval(1, unit),
            passed=passed,
            count=count,
        )
    return types.cast(start, "DATE") if unit in ("day", "week", "month") else start
