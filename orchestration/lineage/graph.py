"""The field graph of one generation, as its ledger stores it. A table is decoded only when it is visited."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from orchestration.errors import WeirError, did_you_mean
from orchestration.lineage.edges import ROWS, Traced
from orchestration.storage import require_format

DOCUMENT = "lineage"
FORMAT = 1

Field = tuple[str, str]
"""A table, and a column or `ROWS`."""

_TRACED_PARTS = ("extracted", "declared")


@dataclass
class TableLineage:
    name: str
    columns: dict[str, str]
    """Types by name."""
    is_source: bool = False
    """Its values come from outside the project: a source, a seed or a file."""
    extracted: Traced = field(default_factory=Traced)
    declared: Traced = field(default_factory=Traced)
    """What its owner says of outputs that could not be extracted."""
    earlier: dict[str, Traced] = field(default_factory=dict)
    """By rule version: the lineage of rows that an earlier rule wrote, and that may still be there."""
    reads: list[str] = field(default_factory=list)
    owner: str | None = None
    rule: str = ""
    code: str = ""
    """The version that a review of its unknown outputs is tied to."""
    key: str = ""
    """A hash of all that `extracted` was worked out from."""
    classes: dict[str, str] = field(default_factory=dict)
    """Each column's classification, where it is not public."""

    @cached_property
    def latest(self) -> Traced:
        """Under the latest rule alone."""
        return self._with_declared(self.extracted)

    @cached_property
    def traced(self) -> Traced:
        """Under every rule that wrote its rows."""
        traced = self.latest
        for older in self.earlier.values():
            fields = {name: edges for name, edges in older.fields.items() if name in self.columns}
            unknown = {name: reason for name, reason in older.unknown.items() if name in self.columns}
            traced = traced.merged(
                self._with_declared(Traced(fields, older.rows, unknown, older.rows_unknown))
            )
        return traced

    def _with_declared(self, traced: Traced) -> Traced:
        given = {name: edges for name, edges in self.declared.fields.items() if name in traced.unknown}
        if not given:
            return traced
        unknown = {name: reason for name, reason in traced.unknown.items() if name not in given}
        return Traced(traced.fields | given, sorted({*traced.rows, *self.declared.rows}), unknown)

    def is_declared(self, column: str) -> bool:
        if column == ROWS:
            return bool(self.extracted.rows_unknown) and not self.latest.rows_unknown
        return column in self.declared.fields and column in self.extracted.unknown

    @property
    def inputs(self) -> set[str]:
        return {*self.reads, *(edge.table for _, edge in self.traced.inputs())}

    def to_json(self) -> dict[str, Any]:
        plain = ("columns", "is_source", "reads", "owner", "rule", "code", "key", "classes")
        stored = {name: getattr(self, name) for name in plain}
        stored |= {
            part: getattr(self, part).to_json() for part in _TRACED_PARTS if getattr(self, part) != Traced()
        }
        stored["earlier"] = {rule: traced.to_json() for rule, traced in self.earlier.items()}
        return {name: value for name, value in stored.items() if value or name == "columns"}

    @classmethod
    def from_json(cls, name: str, stored: dict[str, Any]) -> "TableLineage":
        parts: dict[str, Any] = {
            part: Traced.from_json(stored[part]) for part in _TRACED_PARTS if part in stored
        }
        parts["earlier"] = {rule: Traced.from_json(t) for rule, t in stored.get("earlier", {}).items()}
        return cls(name, **(stored | parts))


@dataclass
class CheckLineage:
    name: str
    model: str
    reads: list[str]
    traced: Traced | None = None
    """None where it is only known which tables the check reads."""
    key: str = ""

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "traced": self.traced and self.traced.to_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "CheckLineage":
        return cls(**(stored | {"traced": stored["traced"] and Traced.from_json(stored["traced"])}))


class Graph:
    def __init__(self, document: dict[str, Any], *, latest_only: bool = False) -> None:
        require_format(document["format"], FORMAT, "the ledger's lineage")
        self.document = document
        self._latest_only = latest_only
        self._tables: dict[str, TableLineage] = {}
        self._edges_from: dict[str, dict[str, list[tuple[Field, str]]]] = {}
        self._edges_into: dict[str, dict[str, list[tuple[str, str, Field]]]] = {}

    @classmethod
    def of(
        cls,
        tables: Iterable[TableLineage],
        checks: Iterable[CheckLineage] = (),
        consumers: Iterable[dict[str, Any]] = (),
    ) -> "Graph":
        """`tables` are in build order. A consumer has a `name`, and the tables that it `reads`."""
        tables, checks, consumers = list(tables), list(checks), list(consumers)
        return cls(
            {
                "format": FORMAT,
                "tables": {table.name: table.to_json() for table in tables},
                "checks": [check.to_json() for check in checks],
                "consumers": consumers,
                "read_by": {
                    "tables": _index((table.name, table.inputs) for table in tables),
                    "checks": _index(enumerate(check.reads for check in checks)),
                    "consumers": _index(enumerate(consumer["reads"] for consumer in consumers)),
                },
            }
        )

    def __contains__(self, table: str) -> bool:
        return table in self.document["tables"]

    def __iter__(self) -> Iterator[TableLineage]:
        return map(self.table, self.document["tables"])

    def table(self, name: str) -> TableLineage:
        """A table that has gone since its reader was built is an empty source."""
        if name not in self._tables:
            stored = self.document["tables"].get(name, {"columns": {}, "is_source": True})
            self._tables[name] = TableLineage.from_json(name, stored)
        return self._tables[name]

    def traced(self, name: str) -> Traced:
        return self.table(name).latest if self._latest_only else self.table(name).traced

    def readers(self, table: str) -> list[str]:
        return self.document["read_by"]["tables"].get(table, [])

    def checks(self, tables: Iterable[str] | None = None) -> list[CheckLineage]:
        """All of them, or those that read any of these tables."""
        return [CheckLineage.from_json(stored) for stored in self._reading("checks", tables)]

    def consumers(self, tables: Iterable[str] | None = None) -> list[dict[str, Any]]:
        return self._reading("consumers", tables)

    def _reading(self, kind: str, tables: Iterable[str] | None) -> list[dict[str, Any]]:
        if tables is None:
            return self.document[kind]
        index = self.document["read_by"][kind]
        return [self.document[kind][at] for at in sorted({at for t in tables for at in index.get(t, ())})]

    def forward(self, source: Field) -> list[tuple[Field, str]]:
        """What each edge from this field leads to, and its subtype."""
        table, column = source
        if table not in self._edges_from:
            self._edges_from[table] = {}
            self._index_readers(table)
        return self._edges_from[table].get(column, [])

    def _index_readers(self, table: str) -> None:
        for reader in self.readers(table):
            for column, subtype, output in self._by_input(reader).get(table, ()):
                self._edges_from[table].setdefault(column, []).append((output, subtype))

    def _by_input(self, reader: str) -> dict[str, list[tuple[str, str, Field]]]:
        if reader not in self._edges_into:
            grouped = self._edges_into[reader] = {}
            for name, edge in self.traced(reader).inputs():
                grouped.setdefault(edge.table, []).append((edge.column, edge.subtype, (reader, name)))
        return self._edges_into[reader]

    def backward(self, output: Field) -> list[tuple[Field, str]]:
        """Where each edge into this field comes from."""
        table, column = output
        traced = self.traced(table)
        edges = traced.rows if column == ROWS else traced.fields.get(column, [])
        return [((edge.table, edge.column), edge.subtype) for edge in edges]

    def short_name(self, table: str) -> str:
        """A landing table goes without its prefix, unless a model has that name."""
        short = table.removeprefix("landing.")
        return table if short in self.document["tables"] else short

    def label(self, field: Field) -> str:
        """`model.column`, or `model.*` for the model's rows."""
        return f"{self.short_name(field[0])}.{field[1] or '*'}"

    def find_table(self, name: str) -> str | None:
        """By its name in any case. A source's may lack the source, where that leaves one."""
        tables = self.document["tables"]
        for candidate in (name, f"landing.{name}"):
            if candidate in tables:
                return candidate
        wanted = name.lower()
        found = [t for t in tables if t.lower() == wanted] or [
            t for t in tables if t.lower().endswith(f".{wanted}")
        ]
        return found[0] if len(found) == 1 else None

    def find_field(self, text: str) -> Field | None:
        return next((field for field, exists in self._readings(text) if exists), None)

    def field(self, text: str) -> Field:
        """The field that a user means by `TABLE.COLUMN`."""
        if found := self.find_field(text):
            return found
        for (table, column), _ in self._readings(text):
            fix = did_you_mean(column, self.table(table).columns)
            raise WeirError(f"{self.short_name(table)} has no column '{column}'.", fix=fix)
        if (whole := self.find_table(text)) or "." not in text:
            example = self.label((whole, next(iter(self.table(whole).columns)))) if whole else "orders.status"
            raise WeirError(f"'{text}' is not a field.", fix=f"Write TABLE.COLUMN, such as {example}.")
        table = text.rpartition(".")[0]
        raise WeirError(
            f"There is no table '{table}' in this generation.",
            fix=did_you_mean(table, map(self.short_name, self.document["tables"])),
        )

    def _readings(self, text: str) -> Iterator[tuple[Field, bool]]:
        """Either name may hold a dot, so each dot is tried as the one between them."""
        for at in reversed([at for at, character in enumerate(text) if character == "."]):
            if table := self.find_table(text[:at].strip().strip('"')):
                column = text[at + 1 :].strip().strip('"')
                names = {name.lower(): name for name in self.table(table).columns} | {"*": ROWS}
                yield (table, names.get(column.lower(), column)), column.lower() in names


def _index(readers: Iterable[tuple[Any, Iterable[str]]]) -> dict[str, list[Any]]:
    index: dict[str, list[Any]] = {}
    for reader, tables in readers:
        for table in sorted(tables):
            index.setdefault(table, []).append(reader)
    return index
