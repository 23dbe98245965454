"""Traces SQL against the tables, macros and files that one database can see."""

from collections.abc import Callable, Mapping
from contextlib import chdir, suppress
from functools import cached_property
from pathlib import Path

from orchestration.core.ledger import Ledger
from orchestration.core.project import Node, Project
from orchestration.core.storage import digest
from orchestration.engines.database import Database, DatabaseError
from orchestration.lineage.edges import Traced
from orchestration.lineage.extract.catalog import SqlCatalog, SqlTable, folded
from orchestration.lineage.extract.influences import Influence
from orchestration.lineage.extract.outputs import trace_sql
from orchestration.sql import ident, literal
from orchestration.sql.type_names import TEXT

EXTRACTOR = 2
"""Raise this when the extractor's answers change, and stored lineage is extracted again."""

UNDECLARED = "(undeclared)"
"""Stands for the other columns of a source that is known only by its declaration."""


class Tracer:
    def __init__(self, project: Project, ledger: Ledger, database: Database, project_dir: Path) -> None:
        self._project, self._database, self._project_dir = project, database, project_dir
        self.dialect = database.dialect.name
        self._tracing = database.engine.tracing()
        self._macros = self._tracing.macros(database) if self._tracing.has_macros else []
        self.macros_version = digest([vars(macro) for macro in self._macros])
        self._tables: dict[str, SqlTable] = {}
        aliases: dict[tuple[str, ...], str] = {
            (file,): alias for alias, file in project.profile.attached.items()
        }
        for name, node in project.nodes.items():
            stored = ledger.tables.get(name)
            if stored and stored.columns:
                catalog = [node.catalog or database.catalog] if node.has_table else []
                path = (*catalog, stored.schema, stored.identifier)
                self._tables[name] = SqlTable(name, path, dict(stored.columns))
            elif node.location and (alias := aliases.get(tuple(node.files))):
                self._add_external(node, (alias, node.schema, node.identifier))
            elif len(node.files) == 1 and node.is_source:
                self._file(node.files[0], literal(node.files[0]))
            elif node.location:
                # No read of several files is traced, but its outputs must inherit the source's classifications.
                self._add_external(node, (name,))
            if node.origin == "external" and name not in self._tables:
                self._add_as_declared(node)

    def _add_external(self, node: Node, path: tuple[str, ...]) -> None:
        attaching = self._database.attaching(self._project.profile.attached)
        with suppress(DatabaseError), chdir(self._project_dir), attaching:
            columns = dict(self._database.columns(str(node.location)))
            self._tables[node.name] = SqlTable(node.name, path, columns)

    def _add_as_declared(self, node: Node) -> None:
        """Add a source whose columns cannot be read, such as a remote file, so that its classifications hold."""
        names = [*node.columns, *([UNDECLARED] if "classification" in node.settings else [])]
        if names:
            self._tables[node.name] = SqlTable(node.name, (node.name,), dict.fromkeys(names, TEXT))

    def columns(self, table: str) -> dict[str, str]:
        return dict(self._tables[table].columns) if table in self._tables else {}

    def trace(
        self,
        sql: str,
        outputs: list[str] | None = None,
        influences: Mapping[str, Influence] | None = None,
        around: Callable[[str], str] = lambda sql: sql,
    ) -> Traced:
        return trace_sql(sql, self._catalog, outputs, around, influences)

    @cached_property
    def _catalog(self) -> SqlCatalog:
        """The project's tables, and any other in the database, such as one that a hook made."""
        tracing = self._tracing
        if tracing.searches_for_tables:
            declared = {folded(table.path) for table in self._tables.values()}
            for path, columns in tracing.tables_to_search(self._database).items():
                if folded(path) not in declared:
                    self._add_other(path, columns)
        home = (self._database.catalog, self._project.profile.schema)
        return SqlCatalog(self._tables.values(), tracing, self._macros, home, self._file, self._other_table)

    def _other_table(self, path: tuple[str, ...]) -> SqlTable | None:
        if path[0] != self._database.catalog or self._database.tables().get((path[1], path[2])) != "table":
            return None
        return self._add_other(path, dict(self._database.columns(ident(*path))))

    def _add_other(self, path: tuple[str, ...], columns: dict[str, str]) -> SqlTable:
        name = ".".join(path[1:])
        return self._tables.setdefault(name, SqlTable(name, path, columns))

    def _file(self, path: str, reader: str) -> SqlTable | None:
        """Add a local file as a table, named as the dbt source that declares it or else by its path."""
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
        self._tables[name] = SqlTable(name, (name,), {**(known.columns if known else {}), **columns})
        return SqlTable(name, (name,), columns)
