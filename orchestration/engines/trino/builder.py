"""A run on Trino: which table each source is read from, and each model written to."""

import re
from typing import TYPE_CHECKING, Any

from orchestration.core.planner import Work
from orchestration.core.project import Node
from orchestration.engines.builder import Builder, Callback
from orchestration.engines.database import DatabaseError
from orchestration.engines.period_column import PeriodColumn
from orchestration.engines.trino.candidate import TrinoCandidate
from orchestration.engines.trino.inline_summaries import with_summaries_inline
from orchestration.engines.trino.landing import land_files
from orchestration.engines.trino.names import Key
from orchestration.engines.trino.schema_redirector import SchemaRedirector
from orchestration.engines.trino.views import EARLIER
from orchestration.engines.trino.warehouse import TrinoWarehouse
from orchestration.landing.records import Records
from orchestration.landing.sync import Synced
from orchestration.sql import ident

if TYPE_CHECKING:
    from orchestration.project.runner import Dbt, NodeOutcome
    from orchestration.runs.candidate import Candidate


class TrinoBuilder(Builder):
    def __init__(self, candidate: "Candidate") -> None:
        super().__init__(candidate)
        assert isinstance(candidate.database, TrinoCandidate)
        assert isinstance(candidate.session.warehouse, TrinoWarehouse)
        self._database, self._warehouse = candidate.database, candidate.session.warehouse
        self._steering = SchemaRedirector(candidate, candidate.database)

    @property
    def _dbt(self) -> "Dbt":
        return self._candidate.session.loader.runner()

    def _key(self, node: Node) -> Key:
        return self._database.layout.key(node.schema, node.identifier, node.catalog)

    def land(self, node: Node, files: dict[str, str], previous: Records) -> Synced:
        return land_files(self._database, self._candidate.session, node, files, previous)

    def take_stored(self, nodes: list[Node]) -> dict[str, bool]:
        """A source is not copied, but read at its present snapshot."""
        candidate, database = self._candidate, self._database
        taken = {}
        for node in nodes:
            if not node.is_source and self._exists(self._stored_at(node)):
                database.take_copy(self._key(node), self._key(node).name + EARLIER)
                taken[node.name] = True
            elif node.is_source and candidate.project.is_used(node) and self._exists(self._stored_at(node)):
                # A start hook may be about to load it.
                snapshot = None if node.optional else self._warehouse.snapshot_of(self._key(node))
                database.take_source(self._key(node), snapshot)
                taken[node.name] = snapshot is not None
        return taken

    def _stored_at(self, node: Node) -> str:
        key = self._key(node)
        return ident(*key) if node.is_source else ident(key.catalog, key.schema, key.name + EARLIER)

    def _exists(self, relation: str) -> bool:
        return self._database.client.fetch_if_there(f"select * from {relation} where false") is not None

    def absent(self, sources: list[Node]) -> list[Node]:
        return [node for node in sources if not self._exists(self._stored_at(node))]

    def not_stored(self, node: Node) -> str:
        return f"the catalog {self._key(node).catalog} has no such table"

    def history_place(self, node: Node) -> str:
        return ".".join(self._key(node)) + EARLIER

    def before_dbt(self, nodes: list[Node]) -> None:
        """A model that reads its own table gets it now, as dbt looks for tables only once."""
        ledger = self._candidate.ledger
        if self._candidate.session.building:
            self._warehouse.require_free(self._key(n)[1:] for n in nodes if n.name not in ledger.tables)
        if any("on-run-start" in entry.tags for entry in self._dbt.manifest.nodes.values()):
            # dbt makes the target's schema before its start hooks, which may write there.
            self._database.client.create_schema(self._database.layout.schema)
        self._open_hooks_tables({self._key(node).schema for node in nodes if node.has_hooks})
        for node in nodes:
            entry = self._dbt.node(node.unique_id)
            # Any other way of rebuilding a table drops it, and its snapshots with it.
            self._dbt.configure(entry, on_table_exists="replace")
            if not _starts_empty(node, entry) or node.microbatch:
                self._database.open_table(
                    self._key(node),
                    keep_rows=not _starts_empty(node, entry),
                    in_place=self._only_adds_snapshots(node),
                    fixed=node.materialized == "incremental"
                    and entry.config.get("on_schema_change") in (None, "ignore", "fail")
                    and not node.has_hooks,
                )

    def _open_hooks_tables(self, schemas: set[str]) -> None:
        """A table that a hook made beside its model must be there for it again, with its rows."""
        ledger, database = self._candidate.ledger, self._database
        tables = (*ledger.tables.values(), *ledger.retained.values())
        known = {database.layout.key(t.schema, t.identifier, t.catalog) for t in tables}
        known |= set(map(self._key, self._candidate.project.nodes.values()))
        for key in database.places.keys() - known - database.views:
            if key.schema in schemas and key.catalog == database.catalog:
                database.open_table(key, keep_rows=True, fixed=False)

    def _only_adds_snapshots(self, node: Node) -> bool:
        """A hook or a project's own materialization might drop the table, or expire a pinned snapshot."""
        own = re.compile(rf"materialization_{re.escape(node.materialized)}_")
        macros = self._dbt.manifest.macros.values()
        is_dbts = all(m.package_name in ("dbt", "dbt_trino") for m in macros if own.match(m.name))
        return is_dbts and node.materialized in ("incremental", "snapshot") and not node.has_hooks

    def before_model(self, node: Node, entry: Any, work: Work) -> None:
        key, database = self._key(node), self._database
        if node.language == "python":
            from orchestration.engines.trino.python_models import run_python_model

            entry.compiled_code = run_python_model(
                database, self._candidate.session, node, entry.compiled_code
            )
            self._dbt.change(entry, language="sql")
        is_window = entry.config.materialized == "weir_window"
        if _starts_empty(node, entry):
            database.open_table(
                key, keep_rows=is_window, in_place=True, fixed=not node.keeps_history and not node.has_hooks
            )
            self._steering.point(key)
        if node.materialized in ("table", "incremental") and not is_window and not node.microbatch:
            self._partition(node, entry)

    def _partition(self, node: Node, entry: Any) -> None:
        properties = dict(entry.config.get("properties") or {})
        if (
            node.period
            and "partitioning" not in properties
            and (partitioning := self._partitioning(node, entry))
        ):
            self._dbt.configure(entry, properties=properties | {"partitioning": partitioning})

    def _partitioning(self, node: Node, entry: Any) -> str | None:
        try:
            columns = self._database.columns(f"(\n{entry.compiled_code}\n)")
        except DatabaseError:
            return None  # dbt is about to report it
        if (column := PeriodColumn.find(columns, node.period, node.grain)) is None:
            return None
        parents = (self._candidate.ledger.tables.get(name) for name in node.parents)
        samples = (
            f"select {ident(found.name)} from {table.relation}"
            for table in parents
            if table
            and (found := PeriodColumn.of(table))
            and (found.type, found.grain) == (column.type, column.grain)
        )
        return self._database.partitioning(column, next(samples, None))

    def store_rows(self, schema: str, name: str, sql: str) -> None:
        """Iceberg needs each column to have a name of its own, and one of its own types."""
        database, query = self._database, f"(\n{with_summaries_inline(self._database, sql)}\n)"
        values, taken = [], set()
        for position, (column, type_) in enumerate(database.columns(query)):
            value, stored = f"c{position}", database.type(type_)
            value = (
                database.dialect.as_text(value, type_)
                if stored == "varchar"
                else f"cast({value} as {stored})"
            )
            column = f"{column}_{position}" if column.lower() in taken else column
            taken.add(column.lower())
            values.append(f"{value} as {ident(column)}")
        numbered = ", ".join(f"c{position}" for position in range(len(values)))
        database.create(schema, name, f"select {', '.join(values)} from {query} as failing ({numbered})")

    def logical(self, sql: str) -> str:
        return self._database.logical(sql)

    def run_dbt(self, command: str, callback: Callback = lambda _: None) -> dict[str, "NodeOutcome"]:
        return self._steering.run(command, callback)


def _starts_empty(node: Node, entry: Any) -> bool:
    """Whether dbt builds it with no regard to the table that is there."""
    is_refreshed = node.materialized == "incremental" and entry.config.full_refresh
    return node.materialized in ("table", "view", "seed") or bool(is_refreshed)
