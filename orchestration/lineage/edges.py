"""Edges, typed as OpenLineage types them, and the lineage of one query."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

IDENTITY = "IDENTITY"
TRANSFORMATION = "TRANSFORMATION"
AGGREGATION = "AGGREGATION"
FILTER = "FILTER"
JOIN = "JOIN"
GROUP_BY = "GROUP_BY"
SORT = "SORT"
WINDOW = "WINDOW"
CONDITIONAL = "CONDITIONAL"

DIRECT = (IDENTITY, TRANSFORMATION, AGGREGATION)
"""The input's value flows into the output. Weakest first: a chain of steps takes its strongest."""

INDIRECT = (FILTER, JOIN, GROUP_BY, SORT, WINDOW, CONDITIONAL)
"""The input decides which rows there are, or which value is taken."""

SUBTYPES = DIRECT + INDIRECT

ROWS = ""
"""Stands, as a column, for which rows a table has; and, as a subtype, for an edge that passes that on.

`count(*)` reads no column, yet moves with every filter upstream of its table.
"""

UNNAMED = "*"
"""Stands for outputs whose names can't be told."""

Field = tuple[str, str]
"""A table, and a column or `ROWS`."""


class Edge(NamedTuple):
    """One input of an output, and the way in which it affects it."""

    table: str
    column: str
    subtype: str
    masking: bool = False
    """The value was hashed or counted on the way. This is a description, not a permission."""

    @property
    def source(self) -> Field:
        return self.table, self.column

    @property
    def type(self) -> str:
        return "DIRECT" if self.subtype in DIRECT else "INDIRECT"


@dataclass
class Traced:
    """The lineage of one query."""

    fields: dict[str, list[Edge]] = field(default_factory=dict)
    """The inputs of each output that could be traced."""
    rows: list[Edge] = field(default_factory=list)
    """The inputs that decide the rows, and so affect every output."""
    unknown: dict[str, str] = field(default_factory=dict)
    """For each other output, why it could not be traced."""
    rows_unknown: str | None = None
    """Why the inputs of the rows could not be traced. If this is set, every output is unknown."""
    named_by_data: list[str] = field(default_factory=list)
    """The outputs whose names are values of the data, as after a pivot."""

    @classmethod
    def opaque(cls, outputs: list[str], reason: str) -> "Traced":
        return cls(unknown=dict.fromkeys(outputs or [UNNAMED], reason), rows_unknown=reason)

    def merged(self, other: "Traced") -> "Traced":
        """Give the lineage of a table that both queries wrote to. What either can't tell is unknown."""
        unknown = other.unknown | self.unknown
        fields = {
            name: sorted({*self.fields.get(name, ()), *other.fields.get(name, ())})
            for name in self.fields | other.fields
            if name not in unknown
        }
        rows = sorted({*self.rows, *other.rows})
        named = sorted({*self.named_by_data, *other.named_by_data})
        return Traced(fields, rows, unknown, self.rows_unknown or other.rows_unknown, named)

    def within(self, columns: Container[str]) -> "Traced":
        """Leave out the outputs that the table no longer has."""
        return replace(
            self,
            fields={name: edges for name, edges in self.fields.items() if name in columns},
            unknown={name: reason for name, reason in self.unknown.items() if name in columns},
            named_by_data=[name for name in self.named_by_data if name in columns],
        )

    def with_tables_renamed(self, names: Mapping[str, str]) -> "Traced":
        def renamed(edges: list[Edge]) -> list[Edge]:
            return sorted({edge._replace(table=names.get(edge.table, edge.table)) for edge in edges})

        fields = {name: renamed(edges) for name, edges in self.fields.items()}
        return replace(self, fields=fields, rows=renamed(self.rows))

    def inputs(self) -> Iterator[tuple[str, Edge]]:
        """Yield every edge, with the column that it leads to, or `ROWS`."""
        for name, edges in (*self.fields.items(), (ROWS, self.rows)):
            for edge in edges:
                yield name, edge

    def to_json(self) -> dict[str, Any]:
        def stored(edges: list[Edge]) -> list[list[Any]]:
            return [list(edge if edge.masking else edge[:3]) for edge in edges]

        return {
            "fields": {name: stored(edges) for name, edges in self.fields.items()},
            "rows": stored(self.rows),
            "unknown": self.unknown,
            "rows_unknown": self.rows_unknown,
        } | ({"named_by_data": self.named_by_data} if self.named_by_data else {})
