from sqlglot import exp

from orchestration.transforms.authoring import (
    Field,
    Name,
    Node,
    Output,
    Parameters,
    Step,
    pattern,
    sql,
    types,
)
from orchestration.transforms.library.values import duration, interval


class Params(Parameters):
    output: Name = Field(description="The column to write.")
    start_col: Name = Field(description="The first date or time.")
    end_col: Name | None = Field(None, description="The last. Where NULL or left out, the run's date in UTC.")
    interval: str = Field("1d", description="A count and a unit, as 15m, 12h, 1d, 1w, 1mo or 1y.")


@pattern(
    version=1, output=Output("Adds `output`: dates, or timestamps for an interval under a day.", rows="more")
)
def build(step: Step, params: Params) -> Node:
    """Give one row for each step from a start to an end, both included.

    Steps are counted from the start, so monthly from 31 January gives 28 February and then 31 March.
    A NULL start, or an end before the start, gives one row with NULL.
    """
    count, unit = duration(step, params.interval)
    type_ = "DATE" if unit in ("day", "month") else "TIMESTAMP"
    start, end = step.converted(params.start_col, type_), types.cast(step.today(), type_)
    if params.end_col:
        end = sql("coalesce($end, $today)", end=step.converted(params.end_col, type_), today=end)
    span = exp.DateDiff(this=end.copy(), expression=start.copy(), unit=exp.var(unit.upper()))
    moment = types.cast(sql("$start + weir_n * $step", start=start, step=interval(count, unit)), type_)
    moments = sql(
        "list_filter(list_transform(generate_series(0, $span // $count), lambda weir_n: $moment), "
        "lambda weir_at: weir_at <= $end)",
        span=span,
        count=count,
        moment=moment,
        end=end,
    )
    each = sql(
        "unnest(case when $start <= $end then $moments else [null] end)",
        start=start,
        end=end,
        moments=moments,
    )
    return step.with_columns({params.output: each})
