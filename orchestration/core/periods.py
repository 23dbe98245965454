"""Periods: a month (`2026-07`) or a day (`2026-07-14`), as text that sorts in time order."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Literal

from orchestration.errors import UsageError

Grain = Literal["month", "day"]

WHOLE = ""
"""Stands for the period of a table, or of a check's failure, that has none."""

UNDATED = "undated"
"""Stands for the rows of a period table whose period column is NULL."""

WIDTH = {"month": len("2026-07"), "day": len("2026-07-14")}
"""The length of a period's text, by grain."""

_FORM = re.compile(r"[0-9]{4}-[0-9]{2}(-[0-9]{2})?")


def is_period(text: str) -> bool:
    if not _FORM.fullmatch(text):
        return False
    try:
        first_day(text)
    except ValueError:
        return False
    return True


def grain_of(period: str) -> Grain:
    return "month" if len(period) == WIDTH["month"] else "day"


def of(day: date, grain: Grain) -> str:
    return day.isoformat()[: WIDTH[grain]]


def first_day(period: str) -> date:
    return date(int(period[:4]), int(period[5:7]), int(period[8:10] or 1))


def last_day(period: str) -> date:
    if grain_of(period) == "day":
        return first_day(period)
    return date.max if period == "9999-12" else first_day(shift(period, 1)) - timedelta(days=1)


def shift(period: str, steps: int) -> str:
    """The period `steps` later, held within the calendar: 9999-12-31 is a common sentinel in data."""
    start = first_day(period)
    if grain_of(period) == "day":
        return date.fromordinal(min(max(start.toordinal() + steps, 1), date.max.toordinal())).isoformat()
    year, month = divmod(min(max(start.year * 12 + start.month - 1 + steps, 12), 9999 * 12 + 11), 12)
    return f"{year:04d}-{month + 1:02d}"


def between(first: str, last: str, grain: Grain) -> list[str]:
    """Every period of `grain` that overlaps `first` to `last`, both included."""
    current, end = of(first_day(first), grain), of(last_day(last), grain)
    found = [current] if current <= end else []
    while current < end:
        current = shift(current, 1)
        found.append(current)
    return found


def regrain(periods: Iterable[str], grain: Grain) -> set[str]:
    """The periods of `grain` that overlap any of these."""
    return {p for period in periods if is_period(period) for p in between(period, period, grain)}


def ranges(periods: Iterable[str]) -> list[tuple[str, str]]:
    """Consecutive periods, as first and last."""
    found: list[tuple[str, str]] = []
    for period in sorted(set(periods)):
        if found and is_period(period) and is_period(found[-1][1]) and shift(found[-1][1], 1) == period:
            found[-1] = (found[-1][0], period)
        else:
            found.append((period, period))
    return found


def describe(periods: Iterable[str], separator: str = ", ") -> str:
    """Periods as a user types them: `2026-01..2026-03, 2026-07`."""
    return separator.join(a if a == b else f"{a}..{b}" for a, b in ranges(periods))


def parse(text: str) -> list[tuple[str, str]]:
    """The ranges in `P`, `P..Q` or several of those joined by commas."""
    found = []
    for part in text.split(","):
        ends = [end.strip() for end in part.split("..")]
        if len(ends) > 2 or not all(map(is_period, ends)):
            raise UsageError(
                f"'{part.strip()}' is not a period or a range of periods.",
                fix="Write a month as 2026-07, a day as 2026-07-14 and a range as 2026-01..2026-06.",
            )
        first, last = ends[0], ends[-1]
        if first_day(first) > last_day(last):
            raise UsageError(f"The range {first}..{last} is reversed.", fix=f"Write {last}..{first}.")
        found.append((first, last))
    return found
