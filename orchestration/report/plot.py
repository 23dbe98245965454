"""Draws a series as SVG. leather makes the scales and the axes, and `static/plots.css` gives the colours."""

import math
import xml.etree.ElementTree as ET
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import leather
from markupsafe import Markup

from orchestration.report.formats import number
from orchestration.report.measures import Point, Series

_WIDTH, _HEIGHT = 400, 180
_MOST_POINTS = 400
_MOST_MARKS = 60
"""Beyond this many points, only those outside the band have a mark and a tooltip."""
_UNITS = {3: "k", 6: "M", 9: "B", 12: "T"}
_STYLED_BY_CSS = ("fill", "stroke", "stroke-width", "font-family", "font-size")


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    checks: tuple[str, ...]
    has_outliers: bool
    svg: Markup


def draw(series: Series) -> Plot:
    points = [replace(p, low=_finite(p.low), high=_finite(p.high)) for p in series.points[-_MOST_POINTS:]]
    values = [v for p in points for v in (p.least, p.most, p.low, p.high) if v is not None]
    # The axis counts in thousands, millions and so on, which keeps its labels short.
    largest = max(map(abs, values))
    exponent = 0 if largest < 1e-300 or 0.01 <= largest < 1e4 else 3 * math.floor(math.log10(largest) / 3)
    scale, unit = 10.0**exponent, _UNITS.get(exponent, f"e{exponent}" if exponent else "")
    least, most = min(values) / scale, max(values) / scale
    margin = max((most - least) * 0.05, largest / scale * 0.005, 0 if largest >= 1e-300 else 1)
    least, most = least - margin if least else 0, most + margin

    names = [point.period for point in points]
    chart = leather.Chart()
    chart.add_y_scale(least, most)
    chart.add_y_axis(tick_formatter=lambda tick, *_: f"{float(tick):,g}{unit if tick else ''}")
    step = math.ceil(len(names) / (4 if len(names[0]) <= len("2026-07") else 3))
    chart.add_x_axis(ticks=names[step // 2 :: step])
    chart.add_series(leather.Series([(name, most) for name in names]), _BandedPoints(points, scale))
    root = ET.Element("svg", {"class": "plot", "role": "img", "viewBox": f"0 12 {_WIDTH} {_HEIGHT - 22}"})
    root.set("aria-label", f"{series.title} by period")
    root.append(_compact(chart.to_svg_group(_WIDTH, _HEIGHT)))
    svg = Markup(ET.tostring(root, encoding="unicode"))
    return Plot(series.title, series.caption, series.checks, any(p.is_outside for p in points), svg)


class _BandedPoints(leather.Shape):
    """The band that a check allows, and over it a line of values or a bar for each range of values."""

    def __init__(self, points: list[Point], scale: float) -> None:
        self._points, self._scale = points, scale

    def validate_series(self, series: leather.Series) -> None:
        """Accept it: the series only names the periods."""

    def to_svg(self, width: float, height: float, x_scale: Any, y_scale: Any, *_: Any) -> ET.Element:
        def y(value: float | None, edge: float = 0) -> str:
            return _short(edge if value is None else y_scale.project(value / self._scale, height, 0))

        points, group = self._points, ET.Element("g")
        sides = [_short(width * n / len(points)) for n in range(len(points) + 1)]
        above, below = [y(p.high) for p in points], [y(p.low, height) for p in points]
        outline = f"M0,{above[0]}{_steps(above, sides[1:])}{_steps(below[::-1], sides[-2::-1])}Z"
        ET.SubElement(group, "path", {"class": "band", "d": outline})

        places = [f"{_short(x_scale.project(p.period, 0, width))},{y(p.most)}" for p in points]
        bars = [f"M{place}V{y(point.least)}" for place, point in zip(places, points, strict=True)]
        is_dense = len(points) > _MOST_MARKS
        if all(point.least == point.most for point in points):
            ET.SubElement(group, "path", {"class": "line", "d": "M" + " ".join(places)})
        elif is_dense:
            ET.SubElement(group, "path", {"class": "line", "d": "".join(bars)})
        marks = ET.SubElement(group, "g", {"class": "marks"})
        for bar, point in zip(bars, points, strict=True):
            if point.is_outside or not is_dense:
                mark = ET.SubElement(marks, "path", {"class": "outside"} if point.is_outside else {}, d=bar)
                ET.SubElement(mark, "title").text = _describe(point)
        return group


def _steps(heights: list[str], ends: list[str]) -> str:
    """Trace a staircase. Neighbours of one height are one step."""
    following: Iterable[str | None] = [*heights[1:], None]
    return "".join(f"V{y}H{x}" for y, x, after in zip(heights, ends, following, strict=True) if y != after)


def _compact(group: ET.Element) -> ET.Element:
    """Drop leather's background and inline styles, and round its 28-digit coordinates."""
    group.remove(group[0])
    for element in group.iter():
        for name in _STYLED_BY_CSS:
            element.attrib.pop(name, None)
        for name in element.attrib.keys() & {"x", "y", "x1", "x2", "y1", "y2"}:
            element.set(name, _short(element.attrib[name]))
    return group


def _short(coordinate: Any) -> str:
    return f"{round(float(coordinate), 1):g}"


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _describe(point: Point) -> str:
    value = number(point.least) + ("" if point.least == point.most else f" to {number(point.most)}")
    limits = [
        f"{word} {number(v)}" for word, v in (("from", point.low), ("up to", point.high)) if v is not None
    ]
    return f"{point.period}: {value}" + (f" (allowed {' '.join(limits)})" if point.is_outside else "")
