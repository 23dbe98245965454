"""A directed graph laid out left to right, in columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from orchestration.core.graph import depths

_ROW, _HEIGHT, _GAP, _CHARACTER, _SWEEPS = 42, 28, 44, 7.3, 4

Waypoint = str | tuple[str, str, int]
"""A node, or the point where a long edge crosses a column."""


@dataclass(frozen=True)
class Box:
    name: str
    x: float
    y: float
    width: float
    height: float = _HEIGHT


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    boxes: list[Box]
    paths: list[tuple[str, str, str]]
    """Each edge's ends, and its SVG path."""


def lay_out(nodes: Iterable[str], edges: Iterable[Sequence[str]]) -> Drawing:
    parents: dict[str, list[str]] = {name: [] for name in nodes}
    for start, end in edges:
        parents.setdefault(start, [])
        if start != end and start not in parents.setdefault(end, []):
            parents[end].append(start)
    depth = depths(parents)
    routes: list[list[Waypoint]] = [
        [start, *((start, end, column) for column in range(depth[start] + 1, depth[end])), end]
        for end, starts in parents.items()
        for start in starts
    ]
    columns: list[list[Waypoint]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
    for place in [*parents, *(place for route in routes for place in route[1:-1])]:
        columns[depth[place] if isinstance(place, str) else place[2]].append(place)
    row = _rows(columns, routes)

    spans: dict[Waypoint, tuple[float, float, float]] = {}
    x = 2.0
    for column in columns:
        width = round(max(len(place) for place in column if isinstance(place, str)) * _CHARACTER + 20)
        spans |= {place: (x, x + width, row[place] * _ROW + 2 + _HEIGHT / 2) for place in column}
        x += width + _GAP
    boxes = [
        Box(name, spans[name][0], spans[name][2] - _HEIGHT / 2, spans[name][1] - spans[name][0])
        for name in parents
    ]
    paths = [(str(route[0]), str(route[-1]), _path([spans[place] for place in route])) for route in routes]
    return Drawing(max(x - _GAP, 0) + 2, max(row.values(), default=0) * _ROW + _HEIGHT + 4, boxes, paths)


def _rows(columns: list[list[Waypoint]], routes: list[list[Waypoint]]) -> dict[Waypoint, int]:
    """Move each place towards its neighbours' mean row, sweeping right and left, which undoes crossings."""
    row = {place: number for column in columns for number, place in enumerate(column)}
    before: dict[Waypoint, list[Waypoint]] = {}
    after: dict[Waypoint, list[Waypoint]] = {}
    for left, right in (pair for route in routes for pair in pairwise(route)):
        before.setdefault(right, []).append(left)
        after.setdefault(left, []).append(right)
    for ordered, neighbours in [(columns, before), (columns[::-1], after)] * _SWEEPS + [(columns, before)]:
        for column in ordered:
            wanted = {
                place: fmean(row[other] for other in neighbours.get(place, [place])) for place in column
            }
            column.sort(key=wanted.__getitem__)
            row |= {place: number for number, place in enumerate(column)}
    return row


def _path(spans: list[tuple[float, float, float]]) -> str:
    parts = [f"M{spans[0][1]},{spans[0][2]}"]
    for (_, start, from_y), (end, _, to_y) in pairwise(spans):
        middle = (start + end) / 2
        parts.append(f"H{start} C{middle},{from_y} {middle},{to_y} {end},{to_y}")
    return " ".join(parts)
