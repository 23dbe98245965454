"""The tables and macros that a query may name."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from orchestration.lineage.edges import IDENTITY, ROWS, TRANSFORMATION, Edge
from orchestration.lineage.extract import engine
from orchestration.lineage.extract.flow import Column, Opaque, Relation, Value
from orchestration.sql import literal

Path = tuple[str, ...]

_DEFAULT_SCHEMA = "main"


@dataclass(frozen=True)
class Table:
    name: str
    """What edges call it."""
    path: Path
    """What SQL calls it: up to database, schema and table."""
    columns: Mapping[str, str]

    def relation(self) -> Relation:
        columns = []
        for name, data_type in self.columns.items():
            value = Value(frozenset((Edge(self.name, name, IDENTITY),)))
            if "[" in data_type or "struct" in data_type.lower():
                value = shaped(value, engine.data_type(data_type))
            columns.append(Column(name, value))
        return Relation(columns, Value(frozenset((Edge(self.name, ROWS, ROWS),))))


@dataclass(frozen=True)
class Macro:
    """One overload of a macro that a user created in the database."""

    name: str
    parameters: tuple[str, ...]
    definition: str
    is_table: bool


MACROS_QUERY = """
    select function_name, parameters, macro_definition, function_type = 'table_macro'
    from duckdb_functions() where not internal and function_type in ('macro', 'table_macro') order by all
"""


def macros_from(rows: Iterable[tuple[Any, ...]]) -> list[Macro]:
    """From the rows of `MACROS_QUERY`."""
    return [Macro(name.lower(), tuple(names), body, is_table) for name, names, body, is_table in rows]


class Catalog:
    """`read_file` gives the table in a file, from its path and the SQL that reads it."""

    dialect = "duckdb"

    def __init__(
        self,
        tables: Iterable[Table],
        macros: Iterable[Macro] = (),
        read_file: Callable[[str, str], Table | None] = lambda path, reader: None,
    ) -> None:
        self.read_file = read_file
        self._tables: dict[str, list[Table]] = {}
        for table in tables:
            self._tables.setdefault(table.path[-1].lower(), []).append(table)
        self._macros: dict[tuple[str, bool], list[Macro]] = {}
        for macro in macros:
            self._macros.setdefault((macro.name, macro.is_table), []).append(macro)

    def table(self, path: Path) -> Table:
        wanted = tuple(part.lower() for part in path)
        named = self._tables.get(wanted[-1], [])
        found = [table for table in named if _agree(table.path, wanted)]
        if not found and len(wanted) == 2:  # database.table
            found = [t for t in named if _agree(t.path, (wanted[0], _DEFAULT_SCHEMA, wanted[1]))]
        if len(found) > 1:
            full = wanted if len(wanted) > 1 else (_DEFAULT_SCHEMA, *wanted)
            agreeing = [table for table in found if _agree(table.path, full)]
            found = [table for table in agreeing if len(table.path) >= len(full)] or agreeing or found
        if (
            not found
            and len(path) == 1
            and "." in path[0]
            and (file := self.read_file(path[0], literal(path[0])))
        ):
            return file
        if len(found) != 1:
            problem = "could be one of several tables" if found else "is not a table whose columns are known"
            raise Opaque(f"The SQL reads {'.'.join(path)}, which {problem}.")
        return found[0]

    def macros(self, name: str, *, is_table: bool) -> list[Macro]:
        return self._macros.get((name, is_table), [])

    def readable(self, sql: str) -> str:
        """A query of this engine, as DuckDB's parser must be given it."""
        return sql


class TrinoCatalog(Catalog):
    """`home` is the catalog and the schema of a bare name. `other` gives a table that is not among `tables`."""

    dialect = "trino"

    def __init__(
        self,
        tables: Iterable[Table],
        home: tuple[str, str],
        other: Callable[[Path], Table | None] = lambda path: None,
    ) -> None:
        super().__init__(())
        self._by_path = {tuple(part.lower() for part in table.path): table for table in tables}
        self._home, self._other = home, other

    def table(self, path: Path) -> Table:
        full = tuple(part.lower() for part in (*self._home[: max(3 - len(path), 0)], *path))
        if (found := self._by_path.get(full) or self._other(full)) is None:
            raise Opaque(f"The SQL reads {'.'.join(path)}, which is not a table whose columns are known.")
        return found

    def readable(self, sql: str) -> str:
        from orchestration.engines.trino.to_duckdb import restate

        return restate(sql)


def _agree(path: Path, wanted: Path) -> bool:
    return all(a.lower() == b for a, b in zip(reversed(path), reversed(wanted), strict=False))


def shaped(value: Value, data_type: Any) -> Value:
    """A value with the parts that its type has, each made from all of it."""
    kind = None if data_type is None else data_type.id
    part = value.through(TRANSFORMATION)
    if kind == "struct":
        return replace(value, members={name: shaped(part, child) for name, child in data_type.children})
    if kind in ("list", "array"):
        return replace(value, element=shaped(part, data_type.children[0][1]))
    return value
