"""The tables and macros that a query may name."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from orchestration.engines.tracing import SqlMacro, Tracing, Untraceable
from orchestration.lineage.edges import IDENTITY, ROWS, TRANSFORMATION, Edge
from orchestration.lineage.extract import parser
from orchestration.lineage.extract.flow import Flow, ResultColumn, ResultSet
from orchestration.sql import literal

NameParts = tuple[str, ...]

_DEFAULT_SCHEMA = "main"


@dataclass(frozen=True)
class SqlTable:
    name: str
    """What edges call it."""
    path: NameParts
    """What SQL calls it: up to database, schema and table."""
    columns: Mapping[str, str]

    def relation(self) -> ResultSet:
        columns = []
        for name, data_type in self.columns.items():
            value = Flow(frozenset((Edge(self.name, name, IDENTITY),)))
            if "[" in data_type or "struct" in data_type.lower():
                value = shaped(value, parser.data_type(data_type))
            columns.append(ResultColumn(name, value))
        return ResultSet(columns, Flow(frozenset((Edge(self.name, ROWS, ROWS),))))


class SqlCatalog:
    """Finds the table or the macros that a name means, by the engine's rules.

    `read_file` gives the table in a file, from its path and the SQL that reads it. Where the engine does not search
    for tables, `home` is the catalog and schema of a bare name, and `find_other` gives a table not among `tables`.
    """

    def __init__(
        self,
        tables: Iterable[SqlTable],
        tracing: Tracing,
        macros: Iterable[SqlMacro] = (),
        home: NameParts = (),
        read_file: Callable[[str, str], SqlTable | None] = lambda path, reader: None,
        find_other: Callable[[NameParts], SqlTable | None] = lambda path: None,
    ) -> None:
        self.tracing, self.read_file = tracing, read_file
        self._home, self._find_other = home, find_other
        self.read: dict[NameParts, SqlTable] = {}
        """The tables that have been found, by the names that the SQL gave them."""
        self._tables: dict[str, list[SqlTable]] = {}
        for table in tables:
            self._tables.setdefault(table.path[-1].lower(), []).append(table)
        self._macros: dict[tuple[str, bool], list[SqlMacro]] = {}
        for macro in macros:
            self._macros.setdefault((macro.name, macro.is_table), []).append(macro)

    def table(self, path: NameParts) -> SqlTable:
        found = self._search(path) if self.tracing.searches_for_tables else self._at_home(path)
        if len(found) != 1:
            problem = "could be one of several tables" if found else "is not a table whose columns are known"
            raise Untraceable(f"The SQL reads {'.'.join(path)}, which {problem}.")
        self.read[path] = found[0]
        return found[0]

    def macros(self, name: str, *, is_table: bool) -> list[SqlMacro]:
        return self._macros.get((name, is_table), [])

    def _search(self, path: NameParts) -> list[SqlTable]:
        wanted = folded(path)
        named = self._tables.get(wanted[-1], [])
        found = [table for table in named if _agree(table.path, wanted)]
        if not found and len(wanted) == 2:  # database.table
            found = [t for t in named if _agree(t.path, (wanted[0], _DEFAULT_SCHEMA, wanted[1]))]
        if len(found) > 1:
            full = wanted if len(wanted) > 1 else (_DEFAULT_SCHEMA, *wanted)
            agreeing = [table for table in found if _agree(table.path, full)]
            found = [table for table in agreeing if len(table.path) >= len(full)] or agreeing or found
        may_be_file = not found and len(path) == 1 and "." in path[0]
        return [file] if may_be_file and (file := self.read_file(path[0], literal(path[0]))) else found

    def _at_home(self, path: NameParts) -> list[SqlTable]:
        full = folded(path, self._home)
        declared = [table for table in self._tables.get(full[-1], []) if folded(table.path) == full]
        found = declared[-1] if declared else self._find_other(full)
        return [found] if found else []


def folded(path: NameParts, home: NameParts = ()) -> NameParts:
    """Put a name in lower case, and complete it with a catalog and a schema from `home`."""
    return tuple(part.lower() for part in (*home[: max(3 - len(path), 0)], *path))


def _agree(path: NameParts, wanted: NameParts) -> bool:
    return all(a.lower() == b for a, b in zip(reversed(path), reversed(wanted), strict=False))


def shaped(value: Flow, data_type: Any) -> Flow:
    """Give a flow the struct fields or list elements of its type, each made from the whole."""
    kind = None if data_type is None else data_type.id
    part = value.through(TRANSFORMATION)
    if kind == "struct":
        return replace(value, members={name: shaped(part, child) for name, child in data_type.children})
    if kind in ("list", "array"):
        return replace(value, element=shaped(part, data_type.children[0][1]))
    return value
