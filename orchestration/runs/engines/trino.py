"""A run on Trino, where each of dbt's nodes is pointed at the schema that holds its table for the candidate."""

import re
from typing import TYPE_CHECKING, Any

from orchestration.errors import BuildError
from orchestration.landing.records import Records
from orchestration.landing.sync import Synced
from orchestration.project.model import Node
from orchestration.project.reads import find_reads
from orchestration.runs.engines.base import Callback, Engine
from orchestration.runs.engines.trino_checks import with_summaries_inline
from orchestration.runs.engines.trino_landing import land_files
from orchestration.runs.plan import Work
from orchestration.sql import ident
from orchestration.warehouse.database import DatabaseError
from orchestration.warehouse.slices import PeriodColumn
from orchestration.warehouse.trino.candidate import TrinoCandidate
from orchestration.warehouse.trino.client import failure, plain
from orchestration.warehouse.trino.names import Key
from orchestration.warehouse.trino.views import EARLIER
from orchestration.warehouse.trino.warehouse import TrinoWarehouse

if TYPE_CHECKING:
    from orchestration.project.runner import Dbt, Outcome
    from orchestration.runs.candidate import Candidate


class TrinoEngine(Engine):
    def __init__(self, candidate: "Candidate") -> None:
        super().__init__(candidate)
        assert isinstance(candidate.database, TrinoCandidate)
        assert isinstance(candidate.session.warehouse, TrinoWarehouse)
        self._database, self._warehouse = candidate.database, candidate.session.warehouse
        self._entries: dict[Key, list[Any]] = {}
        """While dbt runs: the manifest's entries for each table."""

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
        self._open_hooks_tables({self._key(node).schema for node in nodes if _has_hooks(node)})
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
                    and not _has_hooks(node),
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
        return is_dbts and node.materialized in ("incremental", "snapshot") and not _has_hooks(node)

    def before_model(self, node: Node, entry: Any, work: Work) -> None:
        key, database = self._key(node), self._database
        if node.language == "python":
            from orchestration.runs.engines.trino_python import run_python_model

            entry.compiled_code = run_python_model(
                database, self._candidate.session, node, entry.compiled_code
            )
            self._dbt.change(entry, language="sql")
        is_window = entry.config.materialized == "weir_window"
        if _starts_empty(node, entry):
            database.open_table(
                key, keep_rows=is_window, in_place=True, fixed=not node.keeps_history and not _has_hooks(node)
            )
            self._point(key)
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

    def logical(self, sql: str) -> str:
        return self._database.logical(sql)

    def run_dbt(self, command: str, callback: Callback = lambda _: None) -> dict[str, "Outcome"]:
        dbt, database = self._dbt, self._database
        started: set[str] = set()
        written: dict[str, str] = {}

        def on_event(event: Any) -> None:
            callback(event)
            if event.info.name == "SQLQuery" and event.data.node_info.unique_id not in started:
                self._refuse_read_by_name(event.data.node_info.unique_id, event.data.sql)
            if event.info.name == "NodeExecuting":
                started.add(event.data.node_info.unique_id)
                entry = dbt.manifest.nodes.get(event.data.node_info.unique_id)
                if sql := getattr(entry, "compiled_code", None):
                    written[entry.unique_id] = sql
                    # A table that the SQL names without ref() must be the candidate's too.
                    sql = database.physical(self._qualified(entry, sql))
                    entry.compiled_code = with_summaries_inline(database, sql)

        self._point_everything()
        try:
            outcomes = dbt.execute(command, None, self._candidate.run_context, on_event)
        except BuildError as error:
            error.cause = self._worded(error.cause)
            raise
        finally:
            self._entries = {}
        if command == "test" and self._candidate.errors:
            raise self._candidate.errors[0]
        for unique_id, outcome in outcomes.items():
            if outcome.status == "error":
                outcome.message = self._worded(outcome.message, dbt.node(unique_id).name)
            outcome.sql = outcome.sql and database.logical(written.get(unique_id, outcome.sql))
        database.note_tables()
        return outcomes

    def _worded(self, message: str, name: str = "") -> str:
        """dbt's message in the project's names. One that tells of the server's trouble is raised."""
        server = self._database.client.server
        if error := failure(server, message):
            error.place = f"{name}, on {error.place}" if name and "query" in str(error.place) else error.place
            raise error
        return server.scrub(self._database.layout.unowned(plain(message)))

    def _refuse_read_by_name(self, unique_id: str, sql: str) -> None:
        """A query that a node's Jinja asks cannot be rewritten, and by name it would find the published rows."""
        entry = self._dbt.manifest.nodes.get(unique_id)
        if (
            entry
            and entry.resource_type != "operation"
            and self._database.physical(self._qualified(entry, sql)) != sql
        ):
            error = BuildError(
                f"The Jinja of {entry.name} runs a query that names a table of the project without ref() or source().",
                place=self._dbt.shadow.original(entry.original_file_path),
                fix="Write ref() or source() in place of the table's name.",
            )
            self._candidate.errors.append(error)
            raise error

    def _qualified(self, entry: Any, sql: str) -> str:
        """With the target's schema before each bare name of a table of the project."""
        layout = self._database.layout
        bare = [
            read
            for read in find_reads(sql, "trino").tables
            if not read.schema and self._database.place_of(layout.key(layout.schema, read.name))
        ]
        if unplaced := [read.name for read in bare if not read.span]:
            raise BuildError(
                f"It reads {unplaced[0]} by a bare name, which would find the published rows and not the candidate's.",
                place=self._dbt.shadow.original(entry.original_file_path),
                fix="Write ref() in place of the table's name.",
            )
        for start in sorted((read.span[0] for read in bare if read.span), reverse=True):
            sql = f"{sql[:start]}{ident(layout.schema)}.{sql[start:]}"
        return sql

    def _point_everything(self) -> None:
        dbt, database = self._dbt, self._database
        ours = {self._key(node) for node in self._candidate.project.nodes.values() if node.has_table}
        ours -= {
            self._key(n) for n in self._candidate.project.sources if n.origin == "stored"
        } - database.places.keys()
        for entry in (*dbt.manifest.nodes.values(), *dbt.manifest.sources.values()):
            key = Key.of(entry.database or "", entry.schema, entry.identifier)
            is_stored_test = entry.resource_type == "test" and entry.config.store_failures
            if is_stored_test and dbt.is_selected(entry):
                database.open_table(key, keep_rows=False)
                dbt.configure(entry, store_failures_as="table")
            elif key in ours and entry.resource_type != "source" and dbt.is_selected(entry):
                database.own_schema(key)
            if key in ours or (is_stored_test and dbt.is_selected(entry)):
                self._entries.setdefault(key, []).append(entry)
            elif entry.resource_type != "source":
                # dbt makes the schema of whatever it runs.
                dbt.change(entry, schema=database.layout.home(database.owner, key))
        for test in filter(dbt.is_selected, dbt.manifest.unit_tests.values()):
            # dbt makes a unit test's temporary table beside the tested model's, and a generation never changes.
            tested = dbt.node(test.depends_on.nodes[0])
            database.bring_home(Key.of(tested.database, tested.schema, tested.identifier))
        for key in self._entries:
            self._point(key)

    def _point(self, key: Key) -> None:
        catalog, schema = self._database.catalog, self._database.locate(key)
        for entry in self._entries.get(key, ()):
            name = ident(catalog, schema, entry.identifier)
            self._dbt.change(entry, database=catalog, schema=schema, relation_name=name)


def _starts_empty(node: Node, entry: Any) -> bool:
    """Whether dbt builds it with no regard to the table that is there."""
    is_refreshed = node.materialized == "incremental" and entry.config.full_refresh
    return node.materialized in ("table", "view", "seed") or bool(is_refreshed)


def _has_hooks(node: Node) -> bool:
    return bool({"pre-hook", "post-hook"} & node.config.keys())
