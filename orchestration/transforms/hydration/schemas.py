"""The columns of a project's tables, worked out without building them.

This is a forecast. A run compares it with the real columns just before it builds a transform.
"""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import duckdb

from orchestration.core.ledger import Ledger
from orchestration.core.project import Node, Project
from orchestration.errors import WeirError
from orchestration.landing.read import folder_columns
from orchestration.landing.spec import BOOKKEEPING, TableSpec
from orchestration.sql import ident, literal
from orchestration.sql.binding import empty_query
from orchestration.sql.trees import Schema, find_name
from orchestration.transforms.execution import columns_of
from orchestration.transforms.hydration.store import TransformState, TransformStore

_SKIMMED_FILES = 20


@dataclass(frozen=True)
class LandingFolder:
    path: Path
    spec: TableSpec
    files: dict[str, str]
    """Content hashes by file name."""


class ColumnForecast:
    """`observed` has the columns that tables turned out to have, which count for more than any forecast."""

    def __init__(
        self,
        store: TransformStore,
        project: Project,
        published: Ledger,
        landing: Callable[[Node], LandingFolder],
        observed: Mapping[str, Schema],
    ) -> None:
        self._project, self._ledger, self._landing, self._observed = project, published, landing, observed
        self._store, self._as_stored = store, store.as_stored_types
        self._is_translated = store.engine.translation() is not None
        self._found: dict[str, Schema | None] = {}
        self._connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        catalog = ident(project.profile.catalog)
        self._connection.execute(f"attach if not exists ':memory:' as {catalog}; use {catalog}")
        self._connection.execute(f"set file_search_path = {literal(store.workspace.project_dir)}")

    def close(self) -> None:
        self._connection.close()

    def owner(self, table: str) -> TransformState | None:
        """The transform that builds a table."""
        return self._store.entries.get(self._project.nodes[table].settings.get("transform", ""))

    def known(self, table: str) -> Schema | None:
        """The columns that need no forecast: those that the table's artifact declares, or that it was built with."""
        owner = self.owner(table)
        artifact = self._store.artifact(owner) if owner else None
        observed, declared = self._observed.get(table), artifact.models.get(table) if artifact else None
        return declared if declared and observed in (None, self._as_stored(declared)) else observed

    def of(self, name: str) -> Schema | None:
        if name not in self._found:
            node = self._project.nodes[name]
            columns = self.known(name) or self._forecast(node) or self._published(name)
            if columns and self._is_translated and "transform" not in node.settings:
                columns = self._with_own_case(node, self._as_stored(columns))
            self._found[name] = columns
            # A source on another engine may be in another catalog, or have a type that DuckDB lacks.
            with contextlib.suppress(duckdb.Error):
                if columns:
                    self._connection.execute(f"create schema if not exists {ident(node.schema)}")
                    self._connection.execute(
                        f"create or replace view {node.relation} as {empty_query(columns)}"
                    )
        return self._found[name]

    def _with_own_case(self, node: Node, columns: Schema) -> Schema:
        """Restore the capitals that DuckDB would keep, since a name can become a value, as in `unpivot`."""
        names: Iterable[str] = ()
        for parent in node.parents:
            self.of(parent)
        with contextlib.suppress(duckdb.Error, WeirError):
            if node.origin == "landing":
                folder = self._landing(node)
                names = self._skim(folder, list(folder.files))
            else:
                names = self._bound(node) or ()
        return {find_name(name, names) or name: type_ for name, type_ in columns.items()}

    def _published(self, name: str) -> Schema | None:
        table = self._ledger.tables.get(name)
        return dict(table.columns) if table and table.columns else None

    def _forecast(self, node: Node) -> Schema | None:
        """The columns after the next run. None where the published ones still hold, or there is no telling."""
        changing = [parent for parent in node.parents if self._will_change(parent)]
        table = self._ledger.tables.get(node.name)
        with contextlib.suppress(duckdb.Error, WeirError):
            if node.origin == "landing":
                return self._landing_columns(node)
            if table and not changing and set(table.rules) == {node.rule}:
                return None
            return self._bound(node)
        return None

    def _will_change(self, name: str) -> bool:
        return self._as_stored(self.of(name) or {}) != (self._published(name) or {})

    def _bound(self, node: Node) -> Schema | None:
        if node.kind == "seed":
            return self._seed(node)
        if node.sql and node.kind == "model":
            return columns_of(self._connection, f"select * from (\n{node.sql}\n)")
        return None

    def _skim(self, folder: LandingFolder, files: list[str]) -> Schema:
        return folder_columns(self._connection, folder.path, files[-_SKIMMED_FILES:], folder.spec)

    def _landing_columns(self, node: Node) -> Schema | None:
        folder, records = self._landing(node), self._ledger.files.get(node.name, {})
        changed = [name for name, hash_ in folder.files.items() if records.get(name, {}).get("hash") != hash_]
        arriving = self._as_stored(self._skim(folder, changed))
        published = self._published(node.name) or {}
        landed = {name: type_ for name, type_ in published.items() if name not in BOOKKEEPING}
        declared = {name: type_ for name, type_ in arriving.items() if folder.spec.declared_type(name)}
        columns = landed | {name: type_ for name, type_ in arriving.items() if name not in landed} | declared
        return columns | BOOKKEEPING if columns else None

    def _seed(self, node: Node) -> Schema:
        """Read a seed as landing would, but with dbt's narrower integers and its `column_types`."""
        path, separator = self._store.workspace.root / node.path, node.config.get("delimiter") or ","
        # Only the types matter here, so any order of day and month will do.
        spec = TableSpec(node.name, separator=separator, header_row=1, decimal=".", date_order="dmy")
        found = folder_columns(self._connection, path.parent, [path.name], spec)
        chosen = node.config.get("column_types", {})
        columns = {
            name: chosen.get(name, type_.replace("BIGINT", "INTEGER")) for name, type_ in found.items()
        }
        return columns_of(self._connection, empty_query(columns))
