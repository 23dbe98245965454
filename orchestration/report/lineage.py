"""Gives a generation's field graph in the form that `static/fields.js` draws and `static/impact.js` searches."""

from typing import Any

from orchestration.lineage.edges import DIRECT, ROWS, SUBTYPES, Field
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.impact import describe_unknown, unknown_fields
from orchestration.lineage.secret_names import SecretNames
from orchestration.report.graph import lay_out

_HEAD, _ROW = 32, 24
"""The heights of a card's parts, as in `static/diagram.css`."""
_MOST_UNFOLDED = 200
"""With more columns than this, the whole graph shows only the names of tables."""


def field_graph(graph: FieldGraph, secret: SecretNames) -> dict[str, Any]:
    """Tables and fields are known by their place in their lists, which keeps a large graph small."""
    names = list(dict.fromkeys([*(t.name for t in graph), *(n for t in graph for n in sorted(t.inputs))]))
    tables = [graph.table(name) for name in names]
    table_numbers = {name: number for number, name in enumerate(names)}
    numbers: dict[Field, int] = {}

    def numbered(field: Field) -> int:
        return numbers.setdefault(field, len(numbers))

    columns = [[numbered((table.name, name)) for name in (ROWS, *table.columns)] for table in tables]
    subtypes = [*SUBTYPES, ROWS]
    edges = [
        (
            numbered(edge.source),
            numbered((t.name, name)),
            subtypes.index(edge.subtype),
            int(t.is_declared(name)),
        )
        for t in tables
        for name, edge in t.traced.inputs()
    ]
    unknown = [
        (numbered(field), secret.text(describe_unknown(graph, field, field)["reason"]))
        for name in names
        for field in unknown_fields(graph, name)
    ]
    is_folded = sum(len(table.columns) for table in tables) > _MOST_UNFOLDED
    reads = [sorted(table_numbers[name] for name in table.inputs) for table in tables]
    return {
        "tables": [
            {
                "name": t.name,
                "label": graph.short_name(t.name),
                "owner": t.owner,
                "fields": own,
                "reads": read,
            }
            for t, own, read in zip(tables, columns, reads, strict=True)
        ],
        "fields": [(table_numbers[table], secret.column(table, column)) for table, column in numbers],
        "classes": [(numbers[t.name, c], t.classes[c]) for t in tables for c in t.columns if c in t.classes],
        "unknown": unknown,
        "edges": edges,
        "subtypes": subtypes,
        "direct": DIRECT,
        "exposures": [
            {key: each[key] for key in ("name", "type", "owner")}
            | {"reads": [table_numbers[name] for name in each["reads"] if name in table_numbers]}
            for each in graph.consumers(names)
        ],
        "isFolded": is_folded,
        "layout": lay_out(
            [_HEAD + (0 if is_folded else _ROW * len(table.columns)) for table in tables],
            ((start, end) for end, starts in enumerate(reads) for start in starts),
        ),
    }
