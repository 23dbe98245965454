"""Forecasts a measure from its earlier values, in the way that would have forecast those best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median

from orchestration.drift.norm import WEEK

_LEVEL_PERIODS = 14
_TREND_PERIODS = 3


@dataclass(frozen=True)
class Forecast:
    expected: float
    errors: list[float]
    """By how much each earlier value missed its own forecast."""
    by_weekday: bool = False

    def limits(self, floor: float, multiple: float) -> tuple[float, float]:
        """Give how far below and above the forecast a value may lie. Rare, large errors do not widen that."""
        sizes = sorted(map(abs, self.errors))
        bound = max(7 * median(sizes), 2 * sizes[int(0.85 * (len(sizes) - 1))], floor)
        usual = [error for error in self.errors if abs(error) <= bound]
        # Few errors understate the next one.
        spread = math.sqrt(fmean(error**2 for error in usual)) * (1 + 4 / len(usual))
        least = max(floor, multiple * spread)
        # The margin over the largest error shrinks as the multiple does, for a measure that must be keen.
        margin = floor * multiple**2 / 35
        return max(least, margin - min(usual)), max(least, margin + max(usual))


def forecast(times: Sequence[int], values: Sequence[float], time: int, *, is_daily: bool) -> Forecast:
    """It tries the recent level and the trend, each with and without a weekly pattern. Times count periods."""
    options = _without_pattern(times, values, time)
    if is_daily and (effects := _weekday_effects(times, values)) and time % WEEK in effects:
        adjusted = [value - effects.get(at % WEEK, 0) for at, value in zip(times, values, strict=True)]
        # The pattern was fitted to these values, and so flatters their errors.
        weeks = len(values) / len(effects)
        penalty = math.sqrt((weeks + 1) / (weeks - 1))
        options += [
            Forecast(each.expected + effects[time % WEEK], [error * penalty for error in each.errors], True)
            for each in _without_pattern(times, adjusted, time)
        ]
    return min(options, key=lambda option: fmean(map(abs, option.errors)))


def _without_pattern(times: Sequence[int], values: Sequence[float], time: int) -> list[Forecast]:
    points = list(zip(times, values, strict=True))
    slope = median((y - x) / (b - a) for (a, x), (b, y) in pairwise(points))
    options = []
    for rate, span in ((0, _LEVEL_PERIODS), (slope, _TREND_PERIODS)):
        level = [value - rate * (at - time) for at, value in points]
        errors = [level[n] - median(level[max(0, n - span) : n]) for n in range(1, len(level))]
        options.append(Forecast(median(level[-span:]), errors))
    return options


def _weekday_effects(times: Sequence[int], values: Sequence[float]) -> dict[int, float]:
    by_weekday: dict[int, list[float]] = {}
    for at, value in zip(times, values, strict=True):
        by_weekday.setdefault(at % WEEK, []).append(value)
    if len(values) < 2 * len(by_weekday):
        return {}
    middle = median(values)
    return {weekday: median(own) - middle for weekday, own in by_weekday.items()}
