"""The extractor, over the tables, macros and files that a candidate can see."""

from collections.abc import Callable, Mapping
from contextlib import chdir
from functools import cached_property
from pathlib import Path

from orchestration.core.ledger import Ledger
from orchestration.core.project import Project
from orchestration.core.storage import digest
from orchestration.engines.database import Database, DatabaseError
from orchestration.lineage.edges import Traced
from orchestration.lineage.extract.catalog import (
    MACROS_QUERY,
    Catalog,
    Macro,
    Table,
    TrinoCatalog,
    macros_from,
)
from orchestration.lineage.extract.outputs import trace_sql
from orchestration.sql import ident, literal

EXTRACTOR = 1
"""Raise this when the extractor's answers change, and stored lineage is extracted again."""


class Tracer:
    def __init__(self, project: Project, ledger: Ledger, database: Database, project_dir: Path) -> None:
        self._project, self._database, self._project_dir = project, database, project_dir
        self._tables: dict[str, Table] = {}
        for name, node in project.nodes.items():
            stored = ledger.tables.get(name)
            if stored and stored.columns:
                path = (stored.schema, stored.identifier)
                self._tables[name] = Table(
                    name,
                    (node.catalog or database.catalog, *path) if node.has_table else path,
                    dict(stored.columns),
                )
            elif len(node.files) == 1 and node.is_source:
                self._file(node.files[0], literal(node.files[0]))

    def columns(self, table: str) -> Mapping[str, str]:
        return self._tables[table].columns if table in self._tables else {}

    def trace(
        self, sql: str, outputs: list[str] | None = None, around: Callable[[str], str] = lambda sql: sql
    ) -> Traced:
        return trace_sql(sql, self._catalog, outputs, around)

    @cached_property
    def macros_version(self) -> str:
        return digest([vars(macro) for macro in self._macros])

    @cached_property
    def _macros(self) -> list[Macro]:
        return (
            macros_from(self._database.fetch(MACROS_QUERY)) if self._database.dialect.name == "duckdb" else []
        )

    @cached_property
    def _catalog(self) -> Catalog:
        """The project's tables, and any other in the database, such as one that a hook made."""
        return self._trino_catalog() if self._database.dialect.name == "trino" else self._duckdb_catalog()

    def _trino_catalog(self) -> Catalog:
        home = (self._database.catalog, self._project.profile.schema)
        return TrinoCatalog(self._tables.values(), home, self._other_table)

    def _other_table(self, path: tuple[str, ...]) -> Table | None:
        if path[0] != self._database.catalog or self._database.tables().get((path[1], path[2])) != "table":
            return None
        name = ".".join(path[1:])
        return self._tables.setdefault(name, Table(name, path, dict(self._database.columns(ident(*path)))))

    def _duckdb_catalog(self) -> Catalog:
        taken = {tuple(part.lower() for part in table.path) for table in self._tables.values()}
        others: dict[tuple[str, ...], dict[str, str]] = {}
        listing = (
            "select database_name, schema_name, table_name, column_name, data_type from duckdb_columns() "
            "join duckdb_tables() using (database_name, schema_name, table_name) order by column_index"
        )
        for *path, column, data_type in self._database.fetch(listing):
            if tuple(part.lower() for part in path) not in taken:
                others.setdefault(tuple(path), {})[column] = data_type
        for where, columns in others.items():
            self._tables.setdefault(".".join(where[1:]), Table(".".join(where[1:]), where, columns))
        return Catalog(self._tables.values(), self._macros, read_file=self._file)

    def _file(self, path: str, reader: str) -> Table | None:
        """A local file as a source: the dbt source that names it, or else one named by its path."""
        if "://" in path:
            return None
        try:
            with chdir(self._project_dir):
                columns = dict(self._database.columns(reader))
        except DatabaseError:
            return None
        sources = (node.name for node in self._project.sources if node.files == [path])
        name = next(sources, path if "/" in path else f"./{path}")
        known = self._tables.get(name)
        self._tables[name] = Table(name, (name,), {**(known.columns if known else {}), **columns})
        return Table(name, (name,), columns)
