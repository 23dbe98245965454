"""Finds what a field can affect, and what it came from."""

from collections.abc import Iterable
from typing import Any

from orchestration.core.ledger import Ledger
from orchestration.lineage.edges import FILTER, ROWS, SUBTYPES, Edge, Field
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.tables import CheckLineage
from orchestration.lineage.traversal import EdgesOf, FieldSearch, subtypes

PATH_STEPS = 12
"""Paths are cut to their last steps, or a deep project's answer would grow with the square of its depth."""

Answer = dict[str, Any]


def downstream(graph: FieldGraph, start: Field, path_steps: int | None = PATH_STEPS) -> Answer:
    """Find the fields, checks and consumers that this field affects, or may affect through an unknown output."""
    known = FieldSearch(graph.forward, [start])
    possible = _beyond_unknowns(graph, known)
    certain = dict.fromkeys(table for table, _ in known.via)
    entries, fields = _entries(graph, known, path_steps), []
    for table in certain:
        # What affects a table's rows affects every one of its columns.
        rows, rows_via = entries.get((table, ROWS)), known.via.get((table, ROWS), 0)
        for field in ((table, column) for column in graph.table(table).columns):
            if field in entries and field != start:
                fields.append(entries[field] | {"via": subtypes(known.via[field] | rows_via)})
            elif rows and field != start:
                fields.append(rows | {"field": graph.label(field)})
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


def deciding_edges(check: CheckLineage) -> list[Edge] | None:
    """List the inputs that decide whether a check passes, or give None if they are not known."""
    if check.traced is None or check.traced.rows_unknown:
        return None
    # A test fails by returning rows, whatever they hold; but one that filters nothing goes by its values.
    if any(edge.subtype == FILTER for edge in check.traced.rows):
        return check.traced.rows
    return None if check.traced.unknown else [edge for _, edge in check.traced.inputs()]


def _check(check: CheckLineage, known: FieldSearch, possible: FieldSearch) -> Answer | None:
    """Say how the field affects a check, or give None if it certainly does not."""
    found: Answer = {"name": check.name, "model": check.model, "via": [], "certain": False}
    if (edges := deciding_edges(check)) is None:
        return found
    if reached := [edge for edge in edges if edge.source in known.via]:
        via = {subtype for edge in reached for subtype in (edge.subtype, *subtypes(known.via[edge.source]))}
        return found | {"via": [subtype for subtype in SUBTYPES if subtype in via], "certain": True}
    return found if any(edge.source in possible.via for edge in edges) else None


def search_inputs(backward: EdgesOf, start: Field) -> FieldSearch:
    """Search backward from a field, and from its table's rows, which affect it too."""
    rows = [((start[0], ROWS), ROWS)]
    return FieldSearch(lambda field: backward(field) + rows if field == start else backward(field), [start])


def upstream(graph: FieldGraph, start: Field, ledger: Ledger, path_steps: int | None = PATH_STEPS) -> Answer:
    """Find the fields that this one is made from, and the runs that wrote their tables."""
    search = search_inputs(graph.backward, start)
    reached = list(search.via)
    entries = _entries(graph, search, path_steps)
    fields = [entries[f] | {"source": graph.table(f[0]).is_source} for f in reached[1:] if f[1] != ROWS]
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


def _entries(graph: FieldGraph, search: FieldSearch, path_steps: int | None) -> dict[Field, Answer]:
    """Describe each field that a search reached, with its shortest path. Each path extends a nearer field's."""
    entries: dict[Field, Answer] = {}
    for field, via in search.via.items():
        label, declared = graph.label(field), graph.table(field[0]).is_declared(field[1])
        entry: Answer = {"field": label, "via": subtypes(via), "path": [label], "edges": [], "depth": 0}
        if field in search.previous:
            previous, subtype = search.previous[field]
            before = entries[previous]
            cut = int(len(before["edges"]) == path_steps)
            entry["path"] = [*before["path"][cut:], label]
            entry["edges"] = [*before["edges"][cut:], subtype or "ROWS"]
            entry["depth"] = before["depth"] + 1
            declared |= before["declared"]
        entry["declared"] = declared
        entries[field] = entry
    return entries
