"""Runs dbt on a Trino candidate, with each node pointed at the schema that holds its table there."""

from typing import TYPE_CHECKING, Any

from orchestration.engines.builder import Callback
from orchestration.engines.trino.candidate import TrinoCandidate
from orchestration.engines.trino.client import failure, plain
from orchestration.engines.trino.inline_summaries import with_summaries_inline
from orchestration.engines.trino.names import Key
from orchestration.errors import BuildError
from orchestration.sql import ident
from orchestration.sql.reads import find_reads

if TYPE_CHECKING:
    from orchestration.project.runner import Dbt, NodeOutcome
    from orchestration.runs.candidate import Candidate


class SchemaRedirector:
    def __init__(self, candidate: "Candidate", database: TrinoCandidate) -> None:
        self._candidate, self._database = candidate, database
        self._entries: dict[Key, list[Any]] = {}
        """While dbt runs: the manifest's entries for each table."""

    @property
    def _dbt(self) -> "Dbt":
        return self._candidate.session.loader.runner()

    def run(self, command: str, callback: Callback) -> dict[str, "NodeOutcome"]:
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
                    # A table that the SQL names without ref() must be the candidate's too.
                    written[entry.unique_id] = sql = self._qualified(entry, sql)
                    sql = database.physical(sql)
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
        nodes = self._candidate.project.nodes.values()
        keys = {database.layout.key(node.schema, node.identifier, node.catalog): node for node in nodes}
        # A source that the candidate has not taken in is read where it is.
        ours = {key for key, node in keys.items() if node.origin != "stored" or key in database.places}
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
            self.point(key)

    def point(self, key: Key) -> None:
        catalog, schema = self._database.catalog, self._database.locate(key)
        for entry in self._entries.get(key, ()):
            name = ident(catalog, schema, entry.identifier)
            self._dbt.change(entry, database=catalog, schema=schema, relation_name=name)
