"""A run on Trino: which table each source is read from, and each model written to."""

import json
import os
from typing import TYPE_CHECKING

from orchestration.core.project import Node
from orchestration.engines.builder import BuildContext, Builder
from orchestration.engines.database import DatabaseError
from orchestration.engines.period_column import PeriodColumn
from orchestration.engines.trino.bulk_loader import TrinoLoader
from orchestration.engines.trino.candidate import TrinoCandidate
from orchestration.engines.trino.inline_summaries import with_summaries_inline
from orchestration.engines.trino.names import Key
from orchestration.engines.trino.schema_redirector import SchemaRedirector
from orchestration.engines.trino.views import EARLIER
from orchestration.sql import ident

if TYPE_CHECKING:
    from orchestration.engines.trino.warehouse import TrinoWarehouse
    from orchestration.project.invocation import Invocation, NodeOutcome, OnEvent
    from orchestration.project.manifest import Entry


class TrinoBuilder(Builder):
    # Each one adds small files and delete files, which every reader of the table has to open.
    most_partial_writes = 50

    def __init__(self, warehouse: "TrinoWarehouse", database: TrinoCandidate, context: BuildContext) -> None:
        super().__init__(context)
        self._database, self._warehouse = database, warehouse
        self._redirector = SchemaRedirector(database, context)
        self.bulk_loader = TrinoLoader(database)

    def _key(self, node: Node) -> Key:
        return self._database.layout.key(node.schema, node.identifier, node.catalog)

    def take_stored(self, nodes: list[Node]) -> dict[str, bool]:
        """A source is not copied, but read at its present snapshot."""
        database = self._database
        taken = {}
        for node in nodes:
            if not node.is_source and self._exists(self._stored_at(node)):
                database.take_copy(self._key(node), self._key(node).name + EARLIER)
                taken[node.name] = True
            elif node.is_source and self._project.is_used(node) and self._exists(self._stored_at(node)):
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

    def require_free_names(self, nodes: list[Node]) -> None:
        self._warehouse.require_free(self._key(node)[1:] for node in nodes)

    def prepare_history(
        self, transforms: list[Node], watermark_schema: str, *, writes_watermarks: bool
    ) -> None:
        """The macros read from the environment in which schema each of those tables is."""
        database, key, places = self._database, self._database.layout.key, self._database.places
        history = {
            "models": {node.identifier: places.get(key(node.schema, node.identifier)) for node in transforms},
            "watermarks": {
                held.name: place for held, place in places.items() if held.schema == watermark_schema
            },
            "schema": database.own_schema(key(watermark_schema, "")) if writes_watermarks else None,
        }
        os.environ["WEIR_RUN_HISTORY"] = json.dumps(history)

    def before_dbt(self, invocation: "Invocation", nodes: list[Node]) -> None:
        """A model that reads its own table gets it now, as dbt looks for tables only once."""
        if "on-run-start" in self._project.hooks:
            # dbt makes the target's schema before its start hooks, which may write there.
            self._database.client.create_schema(self._database.layout.schema)
        self._open_hooks_tables({self._key(node).schema for node in nodes if node.has_hooks})
        for node in nodes:
            entry = invocation.edits.entry(node.unique_id)
            # Any other way of rebuilding a table drops it, and its snapshots with it.
            entry.configure(on_table_exists="replace")
            if not _starts_empty(node, entry) or node.microbatch:
                self._database.open_table(
                    self._key(node),
                    keep_rows=not _starts_empty(node, entry),
                    in_place=_only_adds_snapshots(invocation, node),
                    fixed=node.materialized == "incremental"
                    and entry.config("on_schema_change") in (None, "ignore", "fail")
                    and not node.has_hooks,
                )

    def _open_hooks_tables(self, schemas: set[str]) -> None:
        """A table that a hook made beside its model must be there for it again, with its rows."""
        ledger, database = self._ledger, self._database
        tables = (*ledger.tables.values(), *ledger.retained.values())
        known = {database.layout.key(t.schema, t.identifier, t.catalog) for t in tables}
        known |= set(map(self._key, self._project.nodes.values()))
        for key in database.places.keys() - known - database.views:
            if key.schema in schemas and key.catalog == database.catalog:
                database.open_table(key, keep_rows=True, fixed=False)

    def before_model(self, node: Node, entry: "Entry") -> None:
        key, database = self._key(node), self._database
        if node.language == "python":
            from orchestration.engines.trino.python_models import run_python_model

            folder = self.context.loader.workspace.project_dir
            entry.code = run_python_model(database, folder, node, entry.code or "")
            entry.treat_as_sql()
        is_window = entry.replaces_periods
        if _starts_empty(node, entry):
            if "transform" in node.settings:
                fixed = not entry.has_users_hooks
            else:
                fixed = not node.keeps_history and not node.has_hooks
            database.open_table(key, keep_rows=is_window or entry.writes_changes, in_place=True, fixed=fixed)
            self._redirector.point(key)
        if node.materialized in ("table", "incremental") and not is_window and not node.microbatch:
            self._partition(node, entry)

    def _partition(self, node: Node, entry: "Entry") -> None:
        properties = dict(entry.config("properties") or {})
        if (
            node.period
            and "partitioning" not in properties
            and (partitioning := self._partitioning(node, entry))
        ):
            entry.configure(properties=properties | {"partitioning": partitioning})

    def _partitioning(self, node: Node, entry: "Entry") -> str | None:
        try:
            columns = self._database.columns(f"(\n{entry.code}\n)")
        except DatabaseError:
            return None  # dbt is about to report it
        if (column := PeriodColumn.find(columns, node.period, node.grain)) is None:
            return None
        parents = (self._ledger.tables.get(name) for name in node.parents)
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

    def written_outside(self, statement: str) -> str | None:
        """A hook's SQL is not rewritten, so only what it names through dbt is the candidate's."""
        from orchestration.engines.trino.dbt_access import may_write
        from orchestration.sql.statements import tokenize, written_by

        database, tokens = self._database, tokenize(statement, "trino")
        if not tokens or not may_write(statement):
            return None
        if (write := written_by(tokens)) is None:
            # Such as a grant, a call or the dropping of a schema.
            return None if database.owner in statement else " ".join(statement[tokens[0].start :].split()[:6])
        schema = write.table.schema or database.layout.schema
        is_own = database.layout.owner(schema.lower()) == database.owner
        return None if is_own else f"{schema}.{write.table.name}"

    def logical(self, sql: str) -> str:
        return self._database.logical(sql)

    def run_dbt(
        self, invocation: "Invocation", command: str, on_event: "OnEvent"
    ) -> dict[str, "NodeOutcome"]:
        return self._redirector.run(invocation, command, on_event)


def _starts_empty(node: Node, entry: "Entry") -> bool:
    """Whether dbt builds it with no regard to the table that is there."""
    is_refreshed = node.materialized == "incremental" and entry.config("full_refresh")
    return node.materialized in ("table", "view", "seed") or bool(is_refreshed)


def _only_adds_snapshots(invocation: "Invocation", node: Node) -> bool:
    """A hook or a project's own materialization might drop the table, or expire a pinned snapshot."""
    is_plain = node.materialized in ("incremental", "snapshot") and not node.has_hooks
    return is_plain and not invocation.dbt.redefines_materialization(node.materialized)
