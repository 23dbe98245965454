"""The field graph of one generation, as its ledger stores it. A table is decoded only when it is visited."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

from orchestration.core.ledger import Ledger
from orchestration.core.stored import DamagedError, StoredFormat, require_format
from orchestration.errors import WeirError, did_you_mean
from orchestration.lineage.edges import ROWS, Field, Traced
from orchestration.lineage.tables import CheckLineage, TableLineage

DOCUMENT = "lineage"
FORMAT = 1
_TABLE, _CHECK = StoredFormat(TableLineage, FORMAT), StoredFormat(CheckLineage, FORMAT)
_PLACE = "the ledger's lineage"

T = TypeVar("T")


class FieldGraph:
    def __init__(self, document: dict[str, Any], *, latest_only: bool = False) -> None:
        require_format(document["format"], FORMAT, _PLACE)
        self.document = document
        self._latest_only = latest_only
        self._tables: dict[str, TableLineage] = {}
        self._edges_by_reader: dict[str, dict[Field, list[tuple[Field, str]]]] = {}

    @classmethod
    def of(
        cls,
        tables: Iterable[TableLineage],
        checks: Sequence[CheckLineage] = (),
        consumers: Sequence[dict[str, Any]] = (),
    ) -> "FieldGraph":
        """Make a graph of tables in build order. A consumer has a `name`, and the tables that it `reads`."""
        tables = list(tables)
        document = {
            "format": FORMAT,
            "tables": {table.name: table.to_json() for table in tables},
            "checks": [check.to_json() for check in checks],
            "consumers": list(consumers),
            "read_by": {
                "tables": _index((table.name, table.inputs) for table in tables),
                "checks": _index(enumerate(check.reads for check in checks)),
                "consumers": _index(enumerate(consumer["reads"] for consumer in consumers)),
            },
        }
        return cls(document)

    @classmethod
    def stored_in(cls, ledger: Ledger) -> "FieldGraph | None":
        return cls(ledger.documents[DOCUMENT]) if DOCUMENT in ledger.documents else None

    def __contains__(self, table: str) -> bool:
        return table in self.document["tables"]

    def __iter__(self) -> Iterator[TableLineage]:
        return map(self.table, self.document["tables"])

    def table(self, name: str) -> TableLineage:
        """Decode a table's lineage. One that has gone since its reader was built counts as an empty source."""
        if name not in self._tables:
            stored = self.document["tables"].get(name, {"columns": {}, "is_source": True})
            self._tables[name] = self._load(_TABLE, {"name": name, **stored})
        return self._tables[name]

    def _load(self, stored_format: StoredFormat[T], part: dict[str, Any]) -> T:
        try:
            return stored_format.load({"format": self.document["format"], **part}, part.get("name"))
        except DamagedError as error:
            fix = "Go back to an earlier generation with `weir rollback`."
            raise WeirError(f"The stored lineage is damaged: {error}", place=_PLACE, fix=fix) from None

    def traced(self, name: str) -> Traced:
        return self.table(name).latest if self._latest_only else self.table(name).traced

    def readers(self, table: str) -> list[str]:
        return self.document["read_by"]["tables"].get(table, [])

    def checks(self, tables: Iterable[str]) -> list[CheckLineage]:
        """List the checks that read any of these tables."""
        return [self._load(_CHECK, stored) for stored in self._reading("checks", tables)]

    def consumers(self, tables: Iterable[str]) -> list[dict[str, Any]]:
        return self._reading("consumers", tables)

    def _reading(self, kind: str, tables: Iterable[str]) -> list[dict[str, Any]]:
        index = self.document["read_by"][kind]
        return [self.document[kind][at] for at in sorted({at for t in tables for at in index.get(t, ())})]

    @cached_property
    def checks_by_name(self) -> dict[tuple[str, str], CheckLineage]:
        """Every check, by its model and its name."""
        return {
            (check["model"], check["name"]): self._load(_CHECK, check) for check in self.document["checks"]
        }

    def forward(self, source: Field) -> list[tuple[Field, str]]:
        """List the fields that this one has an edge to, each with the edge's subtype."""
        return [step for reader in self.readers(source[0]) for step in self._edges_of(reader).get(source, ())]

    def _edges_of(self, reader: str) -> dict[Field, list[tuple[Field, str]]]:
        if reader not in self._edges_by_reader:
            by_source = self._edges_by_reader[reader] = {}
            for name, edge in self.traced(reader).inputs():
                by_source.setdefault(edge.source, []).append(((reader, name), edge.subtype))
        return self._edges_by_reader[reader]

    def backward(self, output: Field) -> list[tuple[Field, str]]:
        """List the fields that have an edge to this one, each with the edge's subtype."""
        traced = self.traced(output[0])
        edges = traced.rows if output[1] == ROWS else traced.fields.get(output[1], [])
        return [((table, column), subtype) for table, column, subtype, _ in edges]

    def short_name(self, table: str) -> str:
        """Drop `landing.` from a table's name, unless a model has the name that is left."""
        short = table.removeprefix("landing.")
        return table if short in self.document["tables"] else short

    def label(self, field: Field) -> str:
        """Write a field as `model.column`, or `model.*` for the model's rows."""
        return f"{self.short_name(field[0])}.{field[1] or '*'}"

    def find_table(self, name: str) -> str | None:
        """Find a table by its name in any case. `source.table` may be just `table`, if only one matches."""
        tables, wanted = self.document["tables"], name.lower()
        found = (
            [table for table in (name, f"landing.{name}") if table in tables][:1]
            or [table for table in tables if table.lower() == wanted]
            or [table for table in tables if table.lower().endswith(f".{wanted}")]
        )
        return found[0] if len(found) == 1 else None

    def find_field(self, text: str) -> Field | None:
        return next((field for field, exists in self._splits(text) if exists), None)

    def field(self, text: str) -> Field:
        """Find the field that a user means by `TABLE.COLUMN`, or raise a WeirError that suggests one."""
        if found := self.find_field(text):
            return found
        for (table, column), _ in self._splits(text):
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

    def _splits(self, text: str) -> Iterator[tuple[Field, bool]]:
        """Yield each way to split the text into a known table and a column, and whether that column exists."""
        for at in reversed([at for at, character in enumerate(text) if character == "."]):
            if table := self.find_table(text[:at].strip().strip('"')):
                column = text[at + 1 :].strip().strip('"')
                found = ROWS if column == "*" else self.table(table).column_named(column)
                yield (table, column if found is None else found), found is not None


def _index(readers: Iterable[tuple[Any, Iterable[str]]]) -> dict[str, list[Any]]:
    index: dict[str, list[Any]] = {}
    for reader, tables in readers:
        for table in sorted(tables):
            index.setdefault(table, []).append(reader)
    return index
