"""Runs dbt on a Trino candidate, with each node pointed at the schema that holds its table there."""

from typing import TYPE_CHECKING

from orchestration.engines.builder import BuildContext
from orchestration.engines.trino.candidate import TrinoCandidate
from orchestration.engines.trino.client import failure, plain
from orchestration.engines.trino.inline_summaries import with_summaries_inline
from orchestration.engines.trino.names import Key
from orchestration.errors import BuildError
from orchestration.sql import ident
from orchestration.sql.reads import find_reads

if TYPE_CHECKING:
    from orchestration.project.invocation import Event, Invocation, NodeOutcome, OnEvent
    from orchestration.project.manifest import Entry


class SchemaRedirector:
    def __init__(self, database: TrinoCandidate, context: BuildContext) -> None:
        self._database, self._context = database, context
        self._entries: dict[Key, list[Entry]] = {}
        """While dbt runs: the manifest's entries for each table."""

    def run(self, invocation: "Invocation", command: str, on_event: "OnEvent") -> dict[str, "NodeOutcome"]:
        from orchestration.project.invocation import EventKind

        database = self._database
        entries = {entry.unique_id: entry for entry in invocation.edits.entries()}
        started: set[str] = set()
        written: dict[str, str] = {}

        def redirect(event: "Event") -> None:
            on_event(event)
            if (entry := entries.get(event.unique_id)) is None:
                return
            if event.kind == EventKind.QUERY and entry.unique_id not in started:
                self._refuse_read_by_name(entry, event.text)
            elif event.kind == EventKind.EXECUTING:
                started.add(entry.unique_id)
                if entry.code:
                    # A table that the SQL names without ref() must be the candidate's too.
                    written[entry.unique_id] = sql = self._qualified(entry, entry.code)
                    entry.code = with_summaries_inline(database, database.physical(sql))

        self._point_everything(invocation, entries)
        try:
            outcomes = invocation.run(command, None, redirect)
        except BuildError as error:
            error.cause = self._worded(error.cause)
            raise
        finally:
            self._entries = {}
        if command == "test" and self._context.errors:
            raise self._context.errors[0]
        for unique_id, outcome in outcomes.items():
            if outcome.status == "error":
                outcome.message = self._worded(outcome.message, invocation.edits.entry(unique_id).name)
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

    def _refuse_read_by_name(self, entry: "Entry", sql: str) -> None:
        """A query that a node's Jinja asks cannot be rewritten, and by name it would find the published rows."""
        if entry.kind != "operation" and self._database.physical(self._qualified(entry, sql)) != sql:
            error = BuildError(
                f"The Jinja of {entry.name} runs a query that names a table of the project without ref() or source().",
                place=self._context.loader.dbt.shadow.original(entry.path),
                fix="Write ref() or source() in place of the table's name.",
            )
            self._context.errors.append(error)
            raise error

    def _qualified(self, entry: "Entry", sql: str) -> str:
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
                place=self._context.loader.dbt.shadow.original(entry.path),
                fix="Write ref() in place of the table's name.",
            )
        for start in sorted((read.span[0] for read in bare if read.span), reverse=True):
            sql = f"{sql[:start]}{ident(layout.schema)}.{sql[start:]}"
        return sql

    def _point_everything(self, invocation: "Invocation", entries: dict[str, "Entry"]) -> None:
        database, selected = self._database, set(invocation.selected)
        nodes = self._context.loader.project.nodes.values()
        keys = {database.layout.key(node.schema, node.identifier, node.catalog): node for node in nodes}
        # A source that the candidate has not taken in is read where it is.
        ours = {key for key, node in keys.items() if node.origin != "stored" or key in database.places}
        for entry in entries.values():
            key, is_selected = Key.of(*entry.place), entry.unique_id in selected
            stores_failures = is_selected and entry.kind == "test" and entry.config("store_failures")
            if stores_failures:
                database.open_table(key, keep_rows=False)
                entry.configure(store_failures_as="table")
            elif key in ours and is_selected:
                database.own_schema(key)
            if key in ours or stores_failures:
                self._entries.setdefault(key, []).append(entry)
            elif entry.kind != "source":
                # dbt makes the schema of whatever it runs.
                entry.move(schema=database.layout.home(database.owner, key))
        for entry in map(invocation.edits.entry, invocation.selected):
            if entry.kind == "unit_test":
                # dbt makes a unit test's temporary table beside the tested model's, which may be a generation's.
                database.read_through_view(Key.of(*entries[entry.depends_on[0]].place))
        for key in self._entries:
            self.point(key)

    def point(self, key: Key) -> None:
        """Point the entries of a table at the schema in which the candidate now has it."""
        catalog, schema = self._database.catalog, self._database.locate(key)
        for entry in self._entries.get(key, ()):
            entry.move(database=catalog, schema=schema, relation_name=ident(catalog, schema, entry.place[2]))
