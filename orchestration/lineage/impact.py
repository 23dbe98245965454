"""Finds what a field can affect, and what it came from."""

from collections.abc import Callable, Iterable
from functools import cache, reduce
from operator import or_
from typing import Any

from orchestration.core.ledger import Ledger
from orchestration.lineage.edges import FILTER, ROWS, Field
from orchestration.lineage.graph import FieldGraph
from orchestration.lineage.tables import CheckLineage
from orchestration.lineage.traversal import FieldSearch, subtypes, with_subtype

PATH_STEPS = 12
"""Paths are cut to their last steps, or a deep project's answer would grow with the square of its depth."""

Answer = dict[str, Any]


def downstream(graph: FieldGraph, start: Field, path_steps: int | None = PATH_STEPS) -> Answer:
    """Find the fields, checks and consumers that this field affects, or may affect through an unknown output."""
    known = FieldSearch(graph.forward, [start])
    possible = _beyond_unknowns(graph, known)
    describe = _Describer(graph, known, path_steps)
    certain = dict.fromkeys(table for table, _ in known.via)
    fields = [entry for table in certain for entry in describe.affected(table, start)]
    tables = {*certain, *(table for table, _ in possible.via)}
    checks = [found for check in graph.checks(tables) if (found := _check(check, known, possible))]
    consumers = [
        {**consumer, "certain": not certain.keys().isdisjoint(consumer["reads"])}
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


def _beyond_unknowns(graph: FieldGraph, known: FieldSearch) -> FieldSearch:
    """Search on from each unknown output that reads a table which the field may reach."""
    possible = FieldSearch(graph.forward)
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


def _possibly_affected(graph: FieldGraph, known: FieldSearch, possible: FieldSearch) -> list[Answer]:
    origins = {field: origin for field, origin in possible.origin.items() if field[1] != ROWS}
    for (table, column), origin in possible.origin.items():
        if column == ROWS and (table, ROWS) not in known.via:
            for name in graph.table(table).columns:
                if (table, name) not in known.via:
                    origins.setdefault((table, name), origin)
    return [describe_unknown(graph, field, origin) for field, origin in origins.items()]


def describe_unknown(graph: FieldGraph, field: Field, origin: Field) -> Answer:
    """Say why a field is unknown. `origin` could not be traced, and is the field itself or one of its inputs."""
    traced = graph.traced(origin[0])
    return {
        "field": graph.label(field),
        "owner": graph.table(origin[0]).owner,
        "reason": traced.unknown.get(origin[1]) or traced.rows_unknown,
        "origin": graph.label(origin),
    }


def _check(check: CheckLineage, known: FieldSearch, possible: FieldSearch) -> Answer | None:
    """Say how the field affects a check, or give None if it certainly does not."""
    found: Answer = {"name": check.name, "model": check.model, "via": [], "certain": False}
    if check.traced is None or check.traced.rows_unknown:
        return found
    # A test fails by returning rows, whatever they hold; but one that filters nothing goes by its values.
    edges = check.traced.rows
    if not any(edge.subtype == FILTER for edge in edges):
        if check.traced.unknown:
            return found
        edges = [edge for _, edge in check.traced.inputs()]
    if reached := [with_subtype(known.via[e.source], e.subtype) for e in edges if e.source in known.via]:
        return found | {"via": subtypes(reduce(or_, reached)), "certain": True}
    return found if any(edge.source in possible.via for edge in edges) else None


def search_inputs(
    graph: FieldGraph, start: Field, may_enter: Callable[[Field], bool] = lambda field: True
) -> FieldSearch:
    """Search backward from a field and from its table's rows, through the fields that `may_enter` accepts."""

    def inputs(field: Field) -> list[tuple[Field, str]]:
        rows = [((start[0], ROWS), ROWS)] if field == start else []
        return [step for step in graph.backward(field) if may_enter(step[0])] + rows

    return FieldSearch(inputs, [start])


def upstream(graph: FieldGraph, ledger: Ledger, start: Field, path_steps: int | None = PATH_STEPS) -> Answer:
    """Find the fields that this one is made from, and the runs that wrote their tables."""
    search = search_inputs(graph, start)
    reached = list(search.via)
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
        "made_by": list(_provenance(graph, ledger, dict.fromkeys(table for table, _ in reached))),
    }


def _provenance(graph: FieldGraph, ledger: Ledger, tables: Iterable[str]) -> Iterable[Answer]:
    """Yield the runs that wrote each table's rows, with their generation and rule version."""
    for name in (table for table in tables if table in ledger.tables):
        stored = ledger.tables[name]
        periods: dict[tuple[int, str, str], list[str]] = {}
        for period, part in sorted(stored.slices.items()):
            if part.listed:
                rule = "" if stored.kind == "source" else part.rule
                periods.setdefault((part.generation, part.run_id, rule), []).append(period)
        for (generation, run_id, rule), made in sorted(periods.items()):
            yield {
                "table": graph.short_name(name),
                "run_id": run_id,
                "generation": generation,
                "rule_version": rule or None,
                "periods": [period for period in made if period],
                "files": sorted(ledger.files.get(name, ())),
            }


class _Describer:
    """Describes the fields that a search reached, each with its shortest path."""

    def __init__(self, graph: FieldGraph, search: FieldSearch, path_steps: int | None) -> None:
        self._graph, self._search, self._steps = graph, search, path_steps
        self._label = cache(graph.label)
        self._paths: dict[Field, tuple[list[str], list[str], int, bool]] = {}

    def affected(self, table: str, start: Field) -> list[Answer]:
        """Describe a table's affected columns: those that an edge leads to, or all, if one leads to its rows."""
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
        """Give a path's fields, subtypes and length, and whether it is declared. Each extends a cached one."""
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
