"""Lays a directed graph out from left to right, with Graphviz's `dot`."""

from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np
import pygraphviz

_POINTS_PER_INCH = 72
_GAP = 16


class Layout(TypedDict):
    """What `static/diagram.js` draws. Widths are left to the browser, which knows its fonts."""

    nodes: list[tuple[int, int]]
    """Each node's column, and the height of its middle in pixels from the top."""
    edges: list[tuple[int, int, list[int]]]
    """Each edge's ends, and the height at which it crosses each column between them."""


def lay_out(heights: Sequence[int], edges: Iterable[tuple[int, int]]) -> Layout:
    """Place nodes of these heights. Nodes are known by number, so no user's text reaches Graphviz."""
    if not heights:
        return {"nodes": [], "edges": []}
    pairs = sorted({(start, end) for start, end in edges if start != end})
    # `nslimit` bounds the search for straighter edges, which can take minutes on a dense graph.
    graph = pygraphviz.AGraph(directed=True, rankdir="LR", nodesep=_GAP / _POINTS_PER_INCH, nslimit=5)
    graph.graph_attr.update(splines="polyline")
    graph.node_attr.update(label="", shape="box", fixedsize=True, width=2)
    graph.edge_attr.update(arrowhead="none")
    for number, height in enumerate(heights):
        graph.add_node(number, height=height / _POINTS_PER_INCH)
    graph.add_edges_from(pairs)
    graph.layout("dot")

    top = float(graph.graph_attr["bb"].split(",")[3])
    middles = [_points(graph.get_node(number).attr["pos"])[0] for number in range(len(heights))]
    columns = sorted({round(x) for x, _ in middles})
    nodes = [(columns.index(round(x)), round(top - y)) for x, y in middles]
    routes = []
    for start, end in pairs:
        xs, ys = zip(*sorted(_points(graph.get_edge(start, end).attr["pos"])), strict=True)
        crossed = columns[nodes[start][0] + 1 : nodes[end][0]]
        routes.append((start, end, [round(top - float(y)) for y in np.interp(crossed, xs, ys)]))
    return {"nodes": nodes, "edges": routes}


def _points(text: str) -> list[tuple[float, float]]:
    return [(float(x), float(y)) for x, y in (point.split(",") for point in text.split())]
