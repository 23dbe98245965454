from typing import Literal

from sqlglot import exp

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
    sql,
)
from orchestration.transforms.library.verdicts import number

_THRESHOLDS = {"mad": 3.5, "zscore": 3.0, "iqr": 1.5}


class Params(Parameters):
    field: Name = Field(description="The number to judge.")
    method: Literal["mad", "zscore", "iqr"] = Field("mad", description="How the usual range is measured.")
    threshold: float | None = Field(
        None,
        gt=0,
        allow_inf_nan=False,
        description="Scores beyond it are flagged. Default: 3.5, 3 or 1.5, by method.",
    )
    partition_by: Names = Field(default_factory=list, description="Judge each group of these by itself.")
    min_rows: int = Field(5, ge=2, description="A group with fewer values is not judged.")
    output: Name = Field("is_anomaly", description="The column for the flag.")
    score: Name | None = Field(None, description="A column for the score, which is negative for a low value.")


@pattern(version=1, output=Output("Adds `output`, and `score` if it is named."))
def build(step: Step, params: Params) -> Node:
    """Flag values that lie far from the others of their group. It removes no row.

    `mad` is the modified z-score: the distance from the median, over 1.4826 times the median of such
    distances (or 1.2533 times their mean, where that median is 0). `zscore` is the distance from the mean in
    sample standard deviations; an outlier inflates those, so that among 10 values none can reach 3.
    `iqr` is the distance beyond the nearer quartile, in interquartile ranges.

    The flag is NULL for a NULL and in a group that is too small. NaN and infinity are always flagged.
    """
    value = number(step, params.field)
    layers = _Layers(step, params.partition_by)
    (x,) = layers.add(x=sql("case when isfinite($x) then $x end", x=value))
    (count,) = layers.over(n=sql("count($x)", x=x))
    away, spread = {"mad": _mad, "zscore": _zscore, "iqr": _iqr}[params.method](layers, x)
    # Sums of floats depend on the order of the rows, in digits that rounding removes.
    scaled = sql(
        "case when $away = 0 then 0.0 else round($away / nullif($by, 0), 6) end", away=away, by=spread
    )
    (score,) = layers.add(
        score=sql("case when $n >= $least then $x end", n=count, least=params.min_rows, x=scaled)
    )
    flag = sql(
        "case when not isfinite($value) then true when $x is not null and $n >= $least "
        "then coalesce(abs($score) > $threshold, true) end",
        value=value,
        x=x,
        n=count,
        least=params.min_rows,
        score=score,
        threshold=params.threshold or _THRESHOLDS[params.method],
    )
    columns: dict[str, Node] = {name: column(name) for name in step.columns}
    for name, node in ((params.output, flag), (params.score, score)):
        columns |= {find_name(name, columns) or name: node} if name else {}
    return select(columns, layers.query)


class _Layers:
    """Nested selects, each of which adds values that the next may put in a window function."""

    def __init__(self, step: Step, partition_by: list[str]) -> None:
        self._keys = step.names(partition_by)
        self._added = 0
        self.query = select(step.columns)

    def add(self, **values: Node) -> list[Node]:
        self._added += 1
        names = {f"_weir_{name}_{self._added}": node for name, node in values.items()}
        self.query = select(names, self.query)
        self.query.set("expressions", [exp.Star(), *self.query.expressions])
        return [*map(column, names)]

    def over(self, **calls: Node) -> list[Node]:
        """Add aggregates of each row's group."""
        keys = [*map(column, self._keys)]
        return self.add(
            **{
                name: exp.Window(this=call, partition_by=[key.copy() for key in keys], over="OVER")
                for name, call in calls.items()
            }
        )


def _zscore(layers: _Layers, x: Node) -> tuple[Node, Node]:
    calls = {"mean": "avg($x)", "spread": "stddev_samp($x)", "low": "min($x)", "high": "max($x)"}
    mean, spread, low, high = layers.over(**{name: sql(call, x=x) for name, call in calls.items()})
    # The mean of equal floats need not equal them.
    centre = sql("case when $low = $high then $low else $mean end", low=low, high=high, mean=mean)
    return sql("$x - $centre", x=x, centre=centre), spread


def _mad(layers: _Layers, x: Node) -> tuple[Node, Node]:
    away = sql("$x - $median", x=x, median=layers.over(median=sql("median($x)", x=x))[0])
    median, mean = layers.over(median=sql("median(abs($x))", x=away), mean=sql("avg(abs($x))", x=away))
    return away, sql("coalesce(1.4826 * nullif($median, 0), 1.2533 * $mean)", median=median, mean=mean)


def _iqr(layers: _Layers, x: Node) -> tuple[Node, Node]:
    low, high = layers.over(low=sql("quantile_cont($x, 0.25)", x=x), high=sql("quantile_cont($x, 0.75)", x=x))
    away = sql("$x - least(greatest($x, $low), $high)", x=x, low=low, high=high)
    return away, sql("$high - $low", low=low, high=high)
