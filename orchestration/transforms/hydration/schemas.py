"""The columns of a project's tables, worked out without building them.

This is a forecast. A run compares it with the real columns just before it builds a transform.
"""

import contextlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import duckdb

from orchestration.core.project import Node, Project
from orchestration.errors import WeirError
from orchestration.landing.read import folder_columns
from orchestration.landing.spec import BOOKKEEPING
from orchestration.sql import ident, literal
from orchestration.sql.binding import empty_query
from orchestration.sql.trees import Schema, find_name
from orchestration.transforms.execution import columns_of

if TYPE_CHECKING:
    from orchestration.runs.session import Session

_SKIMMED_FILES = 20


class Schemas:
    """`known(name)` gives the columns of a table that need no forecast, or None. `held` is `Store.held`."""

    def __init__(
        self,
        session: "Session",
        project: Project,
        known: Callable[[str], Schema | None],
        held: Callable[[Schema], Schema],
    ) -> None:
        self._session, self._project, self._known, self._held = session, project, known, held
        self._found: dict[str, Schema | None] = {}
        self._connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        catalog = ident(project.profile.catalog)
        self._connection.execute(f"attach if not exists ':memory:' as {catalog}; use {catalog}")
        self._connection.execute(f"set file_search_path = {literal(session.workspace.project_dir)}")

    def close(self) -> None:
        self._connection.close()

    def of(self, name: str) -> Schema | None:
        if name not in self._found:
            node = self._project.nodes[name]
            columns = self._known(name) or self._forecast(node) or self._published(name)
            if (
                columns
                and self._session.warehouse.engine.name == "trino"
                and "transform" not in node.settings
            ):
                columns = self._respelt(node, self._held(columns))
            self._found[name] = columns
            # A source on Trino may be in another catalog, or have a type that DuckDB lacks.
            with contextlib.suppress(duckdb.Error):
                if columns:
                    self._connection.execute(f"create schema if not exists {ident(node.schema)}")
                    self._connection.execute(
                        f"create or replace view {node.relation} as {empty_query(columns)}"
                    )
        return self._found[name]

    def _respelt(self, node: Node, columns: Schema) -> Schema:
        """With the capitals that DuckDB would keep. A name can become a value, as in `unpivot`."""
        names: Iterable[str] = ()
        for parent in node.parents:
            self.of(parent)
        with contextlib.suppress(duckdb.Error, WeirError):
            if node.origin == "landing":
                names = self._skim(node, list(self._session.landing_files(node)))
            else:
                names = self._bound(node) or ()
        return {find_name(name, names) or name: type_ for name, type_ in columns.items()}

    def _published(self, name: str) -> Schema | None:
        table = self._session.ledger.tables.get(name)
        return dict(table.columns) if table and table.columns else None

    def _forecast(self, node: Node) -> Schema | None:
        """None where the published columns still hold, or where there is no telling."""
        moved = [parent for parent in node.parents if self._has_moved(parent)]
        table = self._session.ledger.tables.get(node.name)
        with contextlib.suppress(duckdb.Error, WeirError):
            if node.origin == "landing":
                return self._landing(node)
            if table and not moved and set(table.rules) == {node.rule}:
                return None
            return self._bound(node)
        return None

    def _has_moved(self, name: str) -> bool:
        return self._held(self.of(name) or {}) != (self._published(name) or {})

    def _bound(self, node: Node) -> Schema | None:
        if node.kind == "seed":
            return self._seed(node)
        if node.sql and node.kind == "model":
            return columns_of(self._connection, f"select * from (\n{node.sql}\n)")
        return None

    def _skim(self, node: Node, files: list[str]) -> Schema:
        folder, spec = self._session.landing_folder(node), self._session.landing_spec(node)
        return folder_columns(self._connection, folder, files[-_SKIMMED_FILES:], spec)

    def _landing(self, node: Node) -> Schema | None:
        session = self._session
        spec, records = session.landing_spec(node), session.ledger.files.get(node.name, {})
        files = session.landing_files(node)
        changed = [name for name, hash_ in files.items() if records.get(name, {}).get("hash") != hash_]
        arriving = self._held(self._skim(node, changed))
        landed = {
            name: type_
            for name, type_ in (self._published(node.name) or {}).items()
            if name not in BOOKKEEPING
        }
        declared = {name: type_ for name, type_ in arriving.items() if spec.declared_type(name)}
        columns = landed | {name: type_ for name, type_ in arriving.items() if name not in landed} | declared
        return columns | BOOKKEEPING if columns else None

    def _seed(self, node: Node) -> Schema:
        path = self._session.workspace.root / node.path
        sniffed = columns_of(self._connection, f"from read_csv({literal(path)}, header = true)")
        chosen = node.config.get("column_types", {})
        columns = {
            name: chosen.get(name, type_.replace("BIGINT", "INTEGER")) for name, type_ in sniffed.items()
        }
        return columns_of(self._connection, empty_query(columns))
