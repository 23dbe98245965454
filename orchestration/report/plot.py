"""A series as coordinates for SVG."""

import math
from dataclasses import dataclass

from orchestration.report.measures import Point, Series

WIDTH, HEIGHT = 340, 150
_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 8, 8, 22
_MOST_POINTS = 400


@dataclass(frozen=True)
class Mark:
    x: float
    top: float
    bottom: float
    is_outside: bool
    title: str


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    band: str
    line: str
    marks: list[Mark]
    y_ticks: list[tuple[float, str]]
    first: str
    last: str
    width: int = WIDTH
    height: int = HEIGHT
    left: int = _LEFT
    right: int = WIDTH - _RIGHT


def shown(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def draw(series: Series) -> Plot:
    points = series.points[-_MOST_POINTS:]
    values = [
        v for point in points for v in (point.least, point.most, point.low, point.high) if v is not None
    ]
    margin = (max(values) - min(values)) * 0.1 or abs(values[0]) * 0.1 or 1
    least, most = min(values) - margin, max(values) + margin
    step = (WIDTH - _LEFT - _RIGHT) / len(points)

    def y(value: float | None, otherwise: float = 0) -> float:
        share = (most - (otherwise if value is None else value)) / (most - least)
        return round(_TOP + share * (HEIGHT - _TOP - _BOTTOM), 1)

    marks = [
        Mark(
            round(_LEFT + (n + 0.5) * step, 1),
            y(point.most),
            y(point.least),
            point.is_outside,
            _describe(point),
        )
        for n, point in enumerate(points)
    ]
    edges = [
        (round(_LEFT + (n + side) * step, 1), point) for n, point in enumerate(points) for side in (0, 1)
    ]
    outline = [(x, y(point.high, most)) for x, point in edges] + [
        (x, y(p.low, least)) for x, p in edges[::-1]
    ]
    is_line = all(point.least == point.most for point in points)
    return Plot(
        series.title,
        series.caption,
        band=" ".join(f"{x},{height}" for x, height in outline),
        line=" ".join(f"{mark.x},{mark.top}" for mark in marks) if is_line else "",
        marks=marks,
        y_ticks=[(y(tick), label) for tick, label in _ticks(least, most)],
        first=points[0].period,
        last=points[-1].period if len(points) > 1 else "",
    )


def _describe(point: Point) -> str:
    value = (
        shown(point.least) if point.least == point.most else f"{shown(point.least)} to {shown(point.most)}"
    )
    limits = [
        f"{word} {shown(v)}" for word, v in (("from", point.low), ("up to", point.high)) if v is not None
    ]
    return f"{point.period}: {value}" + (f" (allowed {' '.join(limits)})" if limits else "")


def _ticks(least: float, most: float) -> list[tuple[float, str]]:
    """Choose two to five round values for the axis, with their labels."""
    power = 10 ** math.floor(math.log10((most - least) / 5))
    step = next(power * size for size in (1, 2, 5, 10) if (most - least) / (power * size) <= 5)
    ticks = [n * step for n in range(math.ceil(least / step), math.floor(most / step) + 1)]
    scale, unit = next(((s, u) for s, u in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if step * 10 >= s), (1, ""))
    return [(tick, f"{tick / scale:g}{unit if tick else ''}") for tick in ticks]
