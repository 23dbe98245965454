"""What a field can affect, and what it came from."""

from functools import cache, reduce
from operator import or_
from typing import Any

from orchestration.lineage.edges import FILTER, ROWS
from orchestration.lineage.graph import Field, FieldGraph
from orchestration.lineage.tables import CheckLineage
from orchestration.lineage.traversal import Search, subtypes, with_subtype

PATH_STEPS = 12
"""Paths are cut to their last steps, or a deep project's answer would grow with the square of its depth."""

Answer = dict[str, Any]


def downstream(graph: FieldGraph, start: Field, path_steps: int | None = PATH_STEPS) -> Answer:
    known = Search(graph.forward)
    known.start([start])
    possible = _beyond_unknowns(graph, known)
    describe = _Describer(graph, known, path_steps)
    fields = []
    for table in dict.fromkeys(table for table, _ in known.via):
        fields += describe.affected(table, start)
    tables = {table for table, _ in (*known.via, *possible.via)}
    certain = {table for table, _ in known.via}
    checks = [found for check in graph.checks(tables) if (found := _check(check, known, possible))]
    consumers = [
        {**consumer, "certain": not certain.isdisjoint(consumer["reads"])}
        for consumer in graph.consumers(tables)
    ]
    return {
        "field": graph.label(start),
        "direction": "downstream",
        "fields": fields,
        "unknown": _possibly_affected(graph, known, possible),
        "checks": checks,
        "consumers": consumers,
    }


def _beyond_unknowns(graph: FieldGraph, known: Search) -> Search:
    """Everything at or after an unknown output that reads a table which the field may reach."""
    possible = Search(graph.forward)
    seen: set[str] = set()
    reached = list(known.via)
    while reached:
        tables = [table for table in dict.fromkeys(table for table, _ in reached) if table not in seen]
        seen.update(tables)
        readers = dict.fromkeys(reader for table in tables for reader in graph.readers(table))
        reached = possible.start(field for reader in readers for field in unknown_fields(graph, reader))
    return possible


def unknown_fields(graph: FieldGraph, table: str) -> list[Field]:
    traced = graph.traced(table)
    return [(table, name) for name in (*traced.unknown, *([ROWS] if traced.rows_unknown else []))]


def _possibly_affected(graph: FieldGraph, known: Search, possible: Search) -> list[Answer]:
    origins = {field: origin for field, origin in possible.origin.items() if field[1] != ROWS}
    for (table, column), origin in possible.origin.items():
        if column == ROWS and (table, ROWS) not in known.via:
            for name in graph.table(table).columns:
                if (table, name) not in known.via:
                    origins.setdefault((table, name), origin)
    return [describe_unknown(graph, field, origin) for field, origin in origins.items()]


def describe_unknown(graph: FieldGraph, field: Field, origin: Field) -> Answer:
    """`origin` is the output that could not be traced: the field itself, or one that it is made from."""
    traced = graph.traced(origin[0])
    return {
        "field": graph.label(field),
        "owner": graph.table(origin[0]).owner,
        "reason": traced.unknown.get(origin[1]) or traced.rows_unknown,
        "origin": graph.label(origin),
    }


def _check(check: CheckLineage, known: Search, possible: Search) -> Answer | None:
    found: Answer = {"name": check.name, "model": check.model, "via": [], "certain": False}
    if check.traced is None or check.traced.rows_unknown:
        return found
    # A test fails by returning rows, whatever they hold; but one that filters nothing goes by its values.
    edges = check.traced.rows
    if not any(edge.subtype == FILTER for edge in edges):
        if check.traced.unknown:
            return found
        edges = [edge for _, edge in check.traced.inputs()]
    inputs = [((edge.table, edge.column), edge.subtype) for edge in edges]
    if reached := [
        with_subtype(known.via[field], subtype) for field, subtype in inputs if field in known.via
    ]:
        return found | {"via": subtypes(reduce(or_, reached)), "certain": True}
    return found if any(field in possible.via for field, _ in inputs) else None


def upstream(graph: FieldGraph, start: Field, path_steps: int | None = PATH_STEPS) -> Answer:
    rows = (start[0], ROWS)
    search = Search(lambda field: graph.backward(field) + ([(rows, ROWS)] if field == start else []))
    reached = search.start([start])
    describe = _Describer(graph, search, path_steps)
    fields = [
        describe.entry(field) | {"source": graph.table(field[0]).is_source}
        for field in reached[1:]
        if field[1] != ROWS
    ]
    columns = [field for field in reached if field[1] in graph.traced(field[0]).unknown]
    named = {table for table, _ in columns}
    only_rows = [f for f in reached if f[1] == ROWS and graph.traced(f[0]).rows_unknown and f[0] not in named]
    unknown = [
        describe_unknown(graph, field, field)
        | {"reads": list(map(graph.short_name, graph.table(field[0]).reads))}
        for field in columns + only_rows
    ]
    return {
        "field": graph.label(start),
        "direction": "upstream",
        "fields": fields,
        "unknown": unknown,
        "tables": list(dict.fromkeys(table for table, _ in reached)),
    }


class _Describer:
    def __init__(self, graph: FieldGraph, search: Search, path_steps: int | None) -> None:
        self._graph, self._search, self._steps = graph, search, path_steps
        self._label = cache(graph.label)
        self._paths: dict[Field, tuple[list[str], list[str], int, bool]] = {}

    def affected(self, table: str, start: Field) -> list[Answer]:
        """A table's affected columns: those that an edge leads to, or all, if one leads to its rows."""
        via, rows = self._search.via, (table, ROWS)
        by_rows = self.entry(rows) if rows in via else None
        prefix = f"{self._graph.short_name(table)}."
        entries = []
        for column in self._graph.table(table).columns:
            field = (table, column)
            if field in via and field != start:
                entries.append(self.entry(field) | {"via": subtypes(via[field] | via.get(rows, 0))})
            elif by_rows and field != start:
                entries.append(by_rows | {"field": prefix + column})
        return entries

    def entry(self, field: Field) -> Answer:
        path, edges, depth, declared = self._path(field)
        return {
            "field": self._label(field),
            "via": subtypes(self._search.via[field]),
            "path": path,
            "edges": edges,
            "depth": depth,
            "declared": declared,
        }

    def _path(self, field: Field) -> tuple[list[str], list[str], int, bool]:
        """Each path extends the one before it."""
        missing, current = [], field
        while current not in self._paths and current in self._search.previous:
            missing.append(current)
            current = self._search.previous[current][0]
        self._paths.setdefault(current, ([self._label(current)], [], 0, self._is_declared(current)))
        for step in reversed(missing):
            before, subtype = self._search.previous[step]
            path, edges, depth, declared = self._paths[before]
            cut = int(len(edges) == self._steps)
            self._paths[step] = (
                [*path[cut:], self._label(step)],
                [*edges[cut:], subtype or "ROWS"],
                depth + 1,
                declared or self._is_declared(step),
            )
        return self._paths[field]

    def _is_declared(self, field: Field) -> bool:
        return self._graph.table(field[0]).is_declared(field[1])
