"""The measures of a profile that are followed from period to period, and how far each may move."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from orchestration.drift.profiles import QUANTILES, ColumnProfile, Profile

Key = tuple[str, str, str]
"""A measure's kind, its column, and a second column if it compares two."""


@dataclass(frozen=True)
class Rule:
    """A move counts if it is larger than the floor, and than so many of the forecast's usual errors."""

    down: float | None
    up: float | None
    """The floors: a factor for a size, and a difference for a share. None where a move that way is no fault."""
    errors: float = 5
    is_size: bool = False


_SHARE = Rule(None, 0.12)
_FORM = Rule(0.3, 0.12)
_MEDIAN = Rule(1.35, 1.35, is_size=True)
_TAIL = Rule(2.2, 2.2, is_size=True)
RULES = {
    "repeated rows": Rule(None, 1.15, is_size=True),
    "few rows": Rule(1.65, None, 2.4, is_size=True),
    "many rows": Rule(None, 1.8, 4.5, is_size=True),
    "null": Rule(0.5, 0.12, 4),
    "blank": _SHARE,
    "zero": _SHARE,
    "negative": Rule(0.3, 0.12),
    "upper": _FORM,
    "lower": _FORM,
    "padded": _FORM,
    "leading zero": _FORM,
    "number": Rule(0.12, 0.3),
    "median": _MEDIAN,
    "high": _TAIL,
    "low": _TAIL,
    "negative median": Rule(2, 2, is_size=True),
    "negative high": Rule(2, 2, is_size=True),
    "whole": Rule(0.4, 0.4),
    "length": Rule(1.35, 1.35, is_size=True),
    "commonest": Rule(None, 0.3),
    "repeated values": Rule(None, 1.15, is_size=True),
    "rows a value": Rule(1.65, None, 3, is_size=True),
    "reach": Rule(0.2, None, 3.5),
}
"""In the order in which a column's findings are told."""

_RANKS = {"median": (0.5, 0.1), "high": (0.92, 0.03), "low": (0.08, 0.06)}
"""Each with its least doubt. Rows come in clusters, such as an order's lines, so many rows do not make it exact."""
_FEWEST_FOR_A_TAIL = 25
_FEWEST_FOR_WHOLE = 8
_CONFIDENCE = 3


class Observed(NamedTuple):
    """A measure, with the range in which chance alone could have put it in so few rows."""

    value: float
    low: float
    high: float


def observe(profile: Profile, *, is_roster: bool = False) -> dict[Key, Observed]:
    """`is_roster` says that each period has a row for each of the same things, which leaves little to chance."""
    confidence = 1 if is_roster else _CONFIDENCE
    rows, spread = max(profile.rows, 0.5), 0 if is_roster else math.sqrt(profile.rows)
    count = Observed(rows, max(rows - 2 * spread, 0.5), rows + spread + (not is_roster))
    found = {("few rows", "", ""): count, ("many rows", "", ""): count}
    if profile.sampled:
        found["repeated rows", "", ""] = _repeats(profile.sampled, profile.distinct, confidence)
    if profile.reach is not None and profile.rows >= _FEWEST_FOR_A_TAIL:
        found["reach", "", ""] = _exact(profile.reach)
    dates = {name for name, column in profile.columns.items() if column.is_calendar}
    for name, column in profile.columns.items():
        found["null", name, ""] = share(profile.sampled - column.values, profile.sampled, confidence)
        if not column.is_calendar:
            found |= {(kind, name, ""): each for kind, each in _of_column(profile, column, confidence)}
            for other in (other for other in column.above if other not in dates):
                found["above", name, other] = share(*column.above[other], confidence)
    return found


def _of_column(profile: Profile, column: ColumnProfile, confidence: float) -> Iterator[tuple[str, Observed]]:
    def among(trait: str, total: int) -> tuple[str, Observed]:
        return trait, share(column.counts.get(trait, 0), total, confidence)

    numbers, letters = column.counts.get("number", 0), column.counts.get("letters", 0)
    if column.family in ("number", "text"):
        yield among("number", column.values)
    if numbers >= 0.9 * column.values:
        yield from (among("zero", numbers), among("negative", numbers))
        negative = column.counts.get("negative", 0)
        positive = numbers - negative - column.counts.get("zero", 0)
        if column.distinct >= _FEWEST_FOR_WHOLE:
            yield "whole", share(negative + positive - column.counts.get("fraction", 0), negative + positive)
        yield from _sizes("", column.positive, positive, positive / numbers, confidence)
        yield from _sizes("negative ", column.negative, negative, negative / numbers, confidence)
    if column.length or "blank" in column.counts:
        yield from (among(trait, column.values) for trait in ("blank", "padded", "leading zero"))
        yield from (among(trait, letters) for trait in ("upper", "lower") if letters)
        if column.values >= _FEWEST_FOR_A_TAIL or column.distinct == 1:
            yield "length", _exact(max(column.length, 1))
    if column.distinct:
        yield "commonest", share(column.commonest, column.values, confidence)
        yield "repeated values", _repeats(column.values, column.distinct, confidence)
        if profile.sampled == profile.rows and column.distinct >= max(
            _FEWEST_FOR_A_TAIL, column.values / 200
        ):
            yield "rows a value", _exact(column.values / column.distinct)


def _sizes(
    prefix: str, quantiles: list[float], count: int, part: float, confidence: float
) -> Iterator[tuple[str, Observed]]:
    """Measure the values on one side of zero, unless they are a few odd ones."""
    if not quantiles or part < 0.1 or (count < _FEWEST_FOR_A_TAIL and part < 0.5):
        return
    for name, (rank, least_doubt) in _RANKS.items():
        if prefix + name in RULES and (name == "median" or count >= _FEWEST_FOR_A_TAIL):
            doubt = max(confidence * math.sqrt(rank * (1 - rank) / count), least_doubt)
            ranks = (rank, rank - doubt, rank + doubt)
            yield prefix + name, Observed(*(_quantile(quantiles, each) for each in ranks))


def _quantile(quantiles: list[float], rank: float) -> float:
    after = min(max(bisect_left(QUANTILES, rank), 1), len(QUANTILES) - 1)
    along = min(max((rank - QUANTILES[after - 1]) / (QUANTILES[after] - QUANTILES[after - 1]), 0), 1)
    return quantiles[after - 1] ** (1 - along) * quantiles[after] ** along


def _exact(value: float) -> Observed:
    return Observed(value, value, value)


def _repeats(rows: int, distinct: int, confidence: float) -> Observed:
    return Observed(*(1 / (1 - each) for each in share(rows - distinct, rows, confidence)))


def share(count: int, total: int, confidence: float = _CONFIDENCE) -> Observed:
    """A share, with its Wilson interval."""
    part, pull = count / total, confidence**2 / total
    middle = (part + pull / 2) / (1 + pull)
    half = math.sqrt(part * (1 - part) * pull + pull**2 / 4) / (1 + pull)
    return Observed(part, middle - half, middle + half)
