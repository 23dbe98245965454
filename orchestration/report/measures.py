"""Each checked measure by period, with the band that its check allows.

The bands of `row_ratio` and `volatility` follow their macros. The verdicts are the ledger's, never these.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from orchestration.core import periods
from orchestration.core.ledger import Table
from orchestration.core.project import Check
from orchestration.engines.database import Database
from orchestration.engines.period_column import PeriodColumn
from orchestration.sql import ident
from orchestration.sql.dialect import is_finite

MOST_GROUPS = 12


@dataclass(frozen=True)
class Point:
    period: str
    least: float
    most: float
    """Equal to `least` unless the point stands for many rows."""
    low: float | None
    high: float | None
    is_judged: bool = True
    """False for a point that is there only to be compared with."""

    @property
    def is_outside(self) -> bool:
        if not self.is_judged:
            return False
        slack = 1e-9 * max(abs(self.least), abs(self.most))
        below = self.low is not None and self.least < self.low - slack
        return below or (self.high is not None and self.most > self.high + slack)


@dataclass
class Series:
    title: str
    caption: str
    checks: tuple[str, ...]
    points: list[Point] = field(default_factory=list)


def _number(check: Check, name: str, default: float | None) -> float:
    """Read a check's numeric argument. Raise ValueError for one that only dbt can work out, such as a `var()`."""
    return float(str(check.arguments.get(name, default)))


def _names(value: Any) -> list[str]:
    return [name.strip('"') for name in ([value] if isinstance(value, str) else value or [])]


def _column(table: Table, check: Check) -> PeriodColumn | None:
    return PeriodColumn.find(table.columns, check.period_column or "period", check.grain)


def bounded(database: Database, table: Table, checks: list[Check]) -> Iterator[Series]:
    """Give each period's range of values, for one column's `no_negative` and `ceiling` checks."""
    (name,), column = _names(checks[0].arguments["column_name"]), _column(table, checks[0])
    low = 0.0 if any(check.test == "no_negative" for check in checks) else None
    high = min(
        (_number(check, "max_value", None) for check in checks if check.test == "ceiling"), default=None
    )
    value = f"cast({ident(name)} as double)"
    rows = database.fetch(
        f"select {column.key() if column else repr('all rows')}, min({value}), max({value}) "
        f"from {table.relation} where {is_finite(value)} group by 1 order by 1"
    )
    caption = "; ".join(f"{check.name}: {check.threshold}" for check in checks)
    points = [Point(period or periods.UNDATED, least, most, low, high) for period, least, most in rows]
    yield Series(name, caption, tuple(check.name for check in checks), points)


def counted(database: Database, table: Table, check: Check) -> Iterator[Series]:
    column = _column(table, check)
    if column is None:
        return
    rows = f"from {table.relation} where {ident(column.name)} is not null group by 1"
    counts = dict(database.fetch(f"select {column.key()}, count(*) {rows}"))
    calendar = _calendar([*counts, *filter(periods.is_period, table.periods[-1:])], check)
    values = {index: counts[period] for index, period in enumerate(calendar) if period in counts}
    tolerance, limit = _number(check, "tolerance", 0.02), _number(check, "max_growth", 0.05)
    series = Series("Rows", f"{check.name}: {check.threshold}", (check.name,))
    for index, period in enumerate(calendar):
        window = _window(index, len(calendar), _number(check, "window", 7))
        steps = [
            values[i] / values[i - 1]
            for i in range(window.start - 2, window.stop + 3)
            if {i, i - 1} <= values.keys()
        ]
        rate = min(max(median(steps), 1 - limit), 1 + limit) if len(steps) >= 3 else 1
        near = [values[i] * rate ** (index - i) for i in window if i in values]
        series.points.append(_around(period, values.get(index, 0), near, tolerance))
    yield series


def totalled(database: Database, table: Table, check: Check) -> Iterator[Series]:
    """Give a `volatility` check's totals, as a series for each group. Of many, those outside the band are kept."""
    (name,), column = _names(check.arguments["column_name"]), _column(table, check)
    if column is None:
        return
    groups = [
        f"coalesce(cast({ident(g)} as varchar), 'NULL')" for g in _names(check.arguments.get("group_column"))
    ]
    label = " || ', ' || ".join(groups) or "''"
    totals: dict[str, dict[str, float]] = {}
    for group, period, total in database.fetch(
        f"select {label}, {column.key()}, cast(sum({ident(name)}) as double) "
        f"from {table.relation} where {ident(column.name)} is not null group by 1, 2 order by 1, 2"
    ):
        if total is not None and math.isfinite(total):
            totals.setdefault(group, {})[period] = total
    calendar = _calendar([period for held in totals.values() for period in held], check)
    place = {period: index for index, period in enumerate(calendar)}
    tolerance, size = _number(check, "tolerance", 0.3), _number(check, "window", 13)
    found = []
    for group, held in totals.items():
        series = Series(
            f"{name}{f': {group}' if group else ''}", f"{check.name}: {check.threshold}", (check.name,)
        )
        for period, total in held.items():
            near = [
                held[calendar[i]] for i in _window(place[period], len(calendar), size) if calendar[i] in held
            ]
            series.points.append(_around(period, total, near, tolerance))
        found.append(series)
    if len(found) > MOST_GROUPS:
        found.sort(key=lambda series: not any(point.is_outside for point in series.points))
        found[0].caption += f" ({MOST_GROUPS} of {len(found):,} groups are shown)"
    yield from found[:MOST_GROUPS]


def _calendar(seen: list[str], check: Check) -> list[str]:
    return periods.between(min(seen), max(seen), check.grain) if seen else []


def _window(index: int, length: int, size: float) -> range:
    """Find the `size` places nearest `index`."""
    reach = (int(size) - 1) // 2
    start = max(0, min(index - reach, length - 1 - 2 * reach))
    return range(start, min(length, start + 2 * reach + 1))


def _around(period: str, value: float, near: list[float], tolerance: float) -> Point:
    if not near:
        return Point(period, value, value, None, None)
    centre = median(near)
    return Point(period, value, value, centre - tolerance * abs(centre), centre + tolerance * abs(centre))
