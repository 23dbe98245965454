"""Follows one dbt invocation, and enters in the ledger what each model, check and hook reads and writes."""

import re
import threading
from collections.abc import Callable, Mapping
from functools import partial

from orchestration.engines.database import DatabaseError
from orchestration.engines.period_column import measure
from orchestration.project.guards import TableNames
from orchestration.project.invocation import Event, EventKind, Invocation, NodeOutcome, OnEvent
from orchestration.project.jinja.explain import Explainer
from orchestration.project.jinja.rendered import Rendered, TaintedSql
from orchestration.runs.candidate import Candidate
from orchestration.runs.read_marks import ReadMarks, Subject
from orchestration.sql import ident, statements
from orchestration.sql.reads import find_reads
from orchestration.sql.statements import TableRead

START_HOOKS, END_HOOKS = "on-run-start", "on-run-end"
_DBTS_OWN = re.compile(r"__dbt_|\bduckdb_(?:constraints|indexes)\(\)")
"""dbt's staging tables, and its look at what it must drop before it can replace a table."""


class Observer:
    """`subjects` are keyed by unique id. `on_query` hears each query that a subject's Jinja asks as it compiles."""

    def __init__(
        self,
        candidate: Candidate,
        invocation: Invocation,
        subjects: Mapping[str, Subject],
        on_query: Callable[[Subject, str], None] = lambda *_: None,
    ) -> None:
        self._candidate, self._invocation, self._on_query = candidate, invocation, on_query
        self.names = TableNames(candidate.project.nodes, candidate.project.profile)
        self.readings = {id_: ReadMarks(candidate, self.names, subject) for id_, subject in subjects.items()}
        self.lock = threading.RLock()
        """dbt's threads share weir's connection and the ledger."""
        self._explainer = Explainer(invocation.dbt, candidate.builder.logical)
        self._asked: dict[str, list[Callable[[ReadMarks], object]]] = {}
        self._hooks = {
            kind: ReadMarks(candidate, self.names, Subject(kind, definition))
            for kind, definition in candidate.project.hooks.items()
            if kind != START_HOOKS or not candidate.has_run_hooks
        }

    def run(self, command: str, on_event: OnEvent = lambda _: None) -> dict[str, NodeOutcome]:
        """Run the invocation on the candidate, listening to it."""
        self._invocation.listen(self)
        with self._explainer.recording():
            return self._candidate.builder.run_dbt(self._invocation, command, on_event)

    def keep_sql(self, unique_id: str, sql: str) -> None:
        """Keep for lineage the SQL that a node has just compiled to, with what its Jinja asked in order to write it."""
        rendered = self._explainer.explain(unique_id, sql)
        plain = rendered or Rendered(TaintedSql(self._candidate.builder.logical(sql)))
        self._candidate.rendered.setdefault(unique_id, []).append(plain)

    def note_batches(self, unique_id: str) -> None:
        """dbt compiles a microbatch model again for each batch, and announces none of those."""
        if self._explainer.has_queried(unique_id):
            reason = "Its Jinja runs a query for each batch, and the batches' SQL is not seen."
            self._candidate.rendered[unique_id] = [Rendered(TaintedSql(""), unknown=reason)]

    def begin_execution(self, unique_id: str) -> None:
        """dbt compiles an ephemeral model once, for its first reader, so its other readers are told what that asked."""
        dbt, reading = self._invocation.dbt, self.readings[unique_id]

        def ephemerals(id_: str) -> set[str]:
            return {entry.unique_id for entry in dbt.with_ephemerals(dbt.node(id_))[1:]}

        if own := ephemerals(unique_id):
            for other in [other for other in self._asked if other != unique_id and own & ephemerals(other)]:
                for tell in self._asked[other]:
                    tell(reading)
        reading.is_executing = True

    def _tell(self, unique_id: str, reading: ReadMarks, tell: Callable[[ReadMarks], object]) -> None:
        tell(reading)
        if unique_id in self.readings and not reading.is_executing:
            self._asked.setdefault(unique_id, []).append(tell)

    def statement(self, unique_id: str, sql: str) -> None:
        reading = self._reading(unique_id)
        if reading is None or (reading.is_executing and not reading.subject.definition.own_statements):
            return
        with self.lock:
            sql = self._candidate.builder.logical(sql)
            if not reading.is_executing:
                self._on_query(reading.subject, sql)
            for text in statements.split(sql, self._candidate.database.dialect.name):
                if not (reading.is_executing and self._is_dbts_own(reading, text)):
                    self._tell(unique_id, reading, partial(ReadMarks.sql, sql=text))

    def lookup(self, unique_id: str, schema: str, name: str) -> None:
        reading = self._reading(unique_id)
        if reading and (not reading.is_executing or reading.subject.definition.own_statements):
            with self.lock:
                node = reading.subject.node
                if node and name.lower() == node.identifier.lower():
                    reading.lookup(schema, name)
                else:
                    self._tell(unique_id, reading, partial(ReadMarks.lookup, schema=schema, name=name))

    def variable(self, unique_id: str, name: str) -> None:
        if (reading := self._reading(unique_id)) and not name.startswith("WEIR_RUN_"):
            with self.lock:
                self._tell(unique_id, reading, partial(ReadMarks.add, key=f"variable {name}"))

    def on_event(self, event: Event) -> None:
        if event.kind in (EventKind.FINISHED, EventKind.HOOK_FINISHED) and (
            reading := self._reading(event.unique_id)
        ):
            with self.lock:
                self._explainer.forget(event.unique_id)
                self._enter_writes(reading)
                if event.kind == EventKind.HOOK_FINISHED:
                    self._candidate.ledger.seen[reading.subject.name] = reading.seen()

    def _reading(self, unique_id: str) -> ReadMarks | None:
        if unique_id.startswith("operation."):
            return self._hooks.get(START_HOOKS if f"-{START_HOOKS}-" in unique_id else END_HOOKS)
        return self.readings.get(unique_id)

    def _is_dbts_own(self, reading: ReadMarks, text: str) -> bool:
        """A statement by which dbt stages the node's rows, stamps a snapshot's or loads a seed's."""
        node = reading.subject.node
        if (is_marked := bool(_DBTS_OWN.search(text))) or node is None:
            return is_marked
        if node.kind == "snapshot":
            return "dbt_scd_id" in text or "dbt_updated_at" in text
        tokens = (
            statements.tokenize(text, self._candidate.database.dialect.name) if node.kind == "seed" else None
        )
        write = statements.written_by(tokens) if tokens else None
        return bool(
            write and write.table.name.lower() == node.identifier.lower() and "select" not in text.lower()
        )

    def _enter_writes(self, reading: ReadMarks) -> None:
        """Measure the other tables that it wrote, so that whatever reads them is stale if they changed."""
        ledger, tables = self._candidate.ledger, {}
        for write in reading.writes:
            tables[self.names.schema_of(write.table), write.table.name.lower()] = write.table
        replaced = {write.table.name.lower() for write in reading.writes if write.kind == "replaces"}
        for (schema, name), table in tables.items():
            if node := self.names.find(table):
                self._candidate.measure_again(node)
            elif schema is not None and self._measure_other(schema, table):
                ledger.hook_tables[f"{schema.lower()}.{name}"] = "replaces" if name in replaced else "changes"
        if reading.drops_many and self._candidate.database.engine.capabilities.holds_every_table:
            self._enter_missing_tables()
        node = reading.subject.node
        if reading.defines_functions or (node and not node.has_table):
            self._candidate.functions.refresh()
        reading.writes, reading.defines_functions, reading.drops_many = [], False, False

    def _enter_missing_tables(self) -> None:
        candidate, ledger = self._candidate, self._candidate.ledger
        held = {".".join(name) for name in candidate.database.tables()}
        for node in candidate.project.nodes.values():
            if node.name in ledger.tables and ledger.tables[node.name].stored and node.table_key not in held:
                candidate.measure_again(node)
        ledger.other_tables = {name: mark for name, mark in ledger.other_tables.items() if name in held}

    def _measure_other(self, schema: str, table: TableRead) -> bool:
        """Returns whether it is there."""
        database, ledger = self._candidate.database, self._candidate.ledger
        name, relation = f"{schema}.{table.name}".lower(), ident(database.catalog, schema, table.name)
        try:
            [found] = measure(database, relation, database.columns(relation)).values()
            ledger.other_tables[name] = found.checksum
        except DatabaseError:
            # It was dropped, or was a temporary table of dbt's connection.
            ledger.other_tables.pop(name, None)
            ledger.hook_tables.pop(name, None)
        return name in ledger.other_tables


def refuse_hidden_reads(names: TableNames, subject: Subject, sql: str, dialect: str) -> None:
    if subject.node:
        for read in find_reads(sql, dialect).tables:
            names.refuse_hidden_read(subject.node, read)
