"""Builds a candidate's stale models in one dbt invocation.

Whether a model has to be built is known only once its parents are, since a parent may come out
unchanged. So every model that might be stale is selected, and each is decided as dbt reaches it.
"""

import os
from dataclasses import replace
from datetime import UTC, datetime

from orchestration.core import graph, periods
from orchestration.core.ledger import Build
from orchestration.core.planner import Work
from orchestration.core.project import Node
from orchestration.core.storage import digest
from orchestration.engines.database import DatabaseError
from orchestration.engines.period_column import PeriodColumn
from orchestration.errors import BuildError, WeirError
from orchestration.project.invocation import Event, EventKind
from orchestration.project.manifest import Entry
from orchestration.project.rules import sql_logic
from orchestration.runs.batches import model_batches
from orchestration.runs.candidate import Candidate
from orchestration.runs.due import due_hooks
from orchestration.runs.observer import END_HOOKS, Observer, refuse_hidden_reads
from orchestration.runs.read_marks import Subject
from orchestration.runs.same_rows import parents_measures
from orchestration.runs.session import Session
from orchestration.runs.settle import builds_on_itself, settle
from orchestration.runs.sources import missing_source
from orchestration.runs.transforms.changed_rows import can_write_changes, note_write
from orchestration.runs.transforms.input_schema_check import ChangedInputs, check_inputs
from orchestration.runs.transforms.python_steps import prepare_python_step
from orchestration.runs.transforms.watermarks import prepare_history
from orchestration.runs.window import Windows


def build_models(session: Session, candidate: Candidate) -> ChangedInputs | None:
    project, scope = candidate.project, candidate.scope
    possible = _possibly_stale(candidate)
    nodes = [
        node
        for node in project.models
        if node.name in possible
        and (
            node.name in scope.selected
            or (node.materialized == "view" and node.name in candidate.ledger.tables)
        )
    ]
    return _Build(session, candidate, nodes).run() if nodes else None


def rebuild_from_nothing(session: Session, candidate: Candidate, node: Node) -> None:
    """Build one model whole, stale or not, with none of its earlier rows and nothing written outside the candidate."""
    candidate.database.drop(node.schema, node.identifier)
    if seen := candidate.ledger.seen.get(node.name):
        candidate.ledger.seen[node.name] = replace(seen, written="")
    # A model is forced only until it has been built once.
    candidate.scope.forced[node.name] = None
    candidate.planner.changes.built.pop(node.name, None)
    kind = "snapshot" if node.kind == "snapshot" else "table"
    _Build(session, candidate, [replace(node, materialized=kind, period=None, microbatch=False)]).run()


def _possibly_stale(candidate: Candidate) -> set[str]:
    project, outside = candidate.project, candidate.outside
    end_hooks = project.hooks.get(END_HOOKS)
    if due_hooks(project, outside) or (end_hooks and end_hooks.reads_results):
        # A start hook may change what any model reads, and an end hook expects a result for each.
        return set(project.nodes)
    stale = set(candidate.planner.forecast())
    watching = {node.name for node in project.models if stale and outside.may_move(node.name)}
    return graph.reach(project.children, stale | watching)


class _Build:
    def __init__(self, session: Session, candidate: Candidate, nodes: list[Node]) -> None:
        self._session, self._candidate = session, candidate
        self._planner = candidate.planner
        self._nodes = {node.unique_id: node for node in nodes}
        self._invocation = candidate.invocation(self._nodes)
        self._entries = {node.name: self._invocation.edits.entry(node.unique_id) for node in nodes}
        subjects = {n.unique_id: Subject(n.name, n.definition, tuple(n.parents), n) for n in nodes}
        self._observer = Observer(candidate, self._invocation, subjects, self._guard)
        self._windows = Windows(candidate.database, candidate.ledger, self._observer.names)
        self._work: dict[str, Work | None] = {}
        self._started: dict[str, str] = {}
        self._whole_because: dict[str, str | None] = {}
        self._changed_inputs: ChangedInputs | None = None
        self._on_itself = {node.name for node in nodes if builds_on_itself(node, self._entries[node.name])}

    def run(self) -> ChangedInputs | None:
        candidate, nodes = self._candidate, list(self._nodes.values())
        command = "run" if all(node.kind == "model" for node in nodes) else "build"
        with self._invocation:
            self._defer_end_hooks()
            for node in nodes:
                self._configure(node)
            prepare_history(candidate, self._session.transforms, nodes)
            if self._session.building:
                candidate.builder.require_free_names(
                    [n for n in nodes if n.name not in candidate.ledger.tables]
                )
            candidate.builder.before_dbt(self._invocation, nodes)
            outcomes = self._observer.run(command, self._on_event)
        candidate.has_run_hooks = True
        if self._changed_inputs:
            return self._changed_inputs
        if self._candidate.errors:
            raise self._candidate.errors[0]
        unbuilt = [(n, outcomes.get(id_)) for id_, n in self._nodes.items()]
        failed = [
            (node, outcome) for node, outcome in unbuilt if outcome is None or outcome.status != "success"
        ]
        errors = [
            (node, outcome.message) for node, outcome in failed if outcome and outcome.status != "skipped"
        ]
        if failed:
            node, message = errors[0] if errors else (failed[0][0], "dbt did not reach it.")
            others = (
                f"\n  also failed: {', '.join(other.name for other, _ in errors[1:])}" if errors[1:] else ""
            )
            error = self._missing_source(node, message) or model_error(node, message + others)
            error.tables = [each.name for each, _ in errors] or [node.name]
            raise error
        settle(candidate, [node for node in self._nodes.values() if self._work.get(node.name)])
        return None

    def _defer_end_hooks(self) -> None:
        """Have the end hooks wait for the tests, as in `dbt build`, if there will be any."""
        candidate, scope = self._candidate, self._candidate.scope
        will_test = any(
            not check.unresolved and check.unique_id not in scope.excluded_checks
            for check in candidate.project.checks
            if {check.model, *check.parents} <= scope.selected
        )
        if END_HOOKS in candidate.project.hooks and will_test:
            candidate.held_results = []
            self._invocation.defer_end_hooks(candidate.held_results)

    def _missing_source(self, node: Node, message: str) -> WeirError | None:
        """A source may be absent so long as no model reads it."""
        candidate = self._candidate
        for source in (candidate.project.nodes[name] for name in node.parents):
            table = candidate.ledger.tables.get(source.name)
            is_absent = source.origin == "stored" and not source.optional and table and not table.stored
            if is_absent and (
                source.identifier.lower() in message.lower() or source.schema.lower() in message.lower()
            ):
                return missing_source(source, candidate.builder.not_stored(source))
        return None

    def _configure(self, node: Node) -> None:
        entry = self._entries[node.name]
        if node.kind == "function":
            return
        entry.configure(materialized=node.materialized)
        if node.kind == "seed":
            entry.configure(full_refresh=True)
            return
        if self._candidate.full_refresh and entry.config("full_refresh") is None:
            # The flag is for the selected models, and not for those that they read.
            entry.configure(full_refresh=node.name in self._candidate.scope.forced)
        # A source over a seed's table is an edge that dbt does not know, and so is one that is chosen at run time.
        before = [self._candidate.project.nodes[name].unique_id for name in node.parents]
        before += [id_ for id_, n in self._nodes.items() if n.kind == "seed" and node.may_read_any_source]
        entry.run_after(id_ for id_ in before if id_ in self._nodes)

    def _on_event(self, event: Event) -> None:
        if event.kind == EventKind.QUERY:
            return
        node = self._nodes.get(event.unique_id)
        with self._observer.lock:
            try:
                if node is None:
                    pass
                elif event.kind == EventKind.EXECUTING:
                    self._before(node)
                elif event.kind == EventKind.BATCH_FAILED:
                    # A microbatch model's result only counts its failed batches.
                    if node.microbatch:
                        self._candidate.errors.append(model_error(node, event.text))
                elif event.text == "success" and (work := self._work.get(node.name)):
                    self._after(node, work)
                self._observer.on_event(event)
            except DatabaseError as error:
                self._candidate.errors.append(model_error(node, str(error)) if node else error)
                raise
            except Exception as error:
                self._candidate.errors.append(error)
                raise

    def _before(self, node: Node) -> None:
        if node.name in self._work:
            return
        candidate, entry = self._candidate, self._entries[node.name]
        reading = self._observer.readings[node.unique_id]
        compiled = entry.code if node.language == "sql" else None
        sql = candidate.builder.logical(compiled) if compiled else None
        work = None if self._changed_inputs else self._decide(node, sql)
        if work and not candidate.errors and (changed := check_inputs(self._session, candidate, node)):
            work, self._changed_inputs = None, changed
        self._work[node.name] = work
        if work is None:
            reading.is_executing = True
            entry.skip()
            return
        if compiled and sql:
            candidate.compiled[node.name] = sql
            self._observer.keep_sql(node.unique_id, compiled)
            if node.sql is None or node.keeps_history:
                self._guard(reading.subject, sql)
            is_live = reading.sql(sql)
            if (
                is_live
                and node.materialized == "view"
                and candidate.database.engine.capabilities.holds_every_table
            ):
                # What it reads could change after the checks, which only its SQL of today shows.
                entry.configure(materialized="table")
            self._narrow(node, entry, sql, work)
            self._split(node, entry, sql, work)
            if can_write_changes(candidate, self._session.transforms, node, entry):
                entry.write_changes()
        self._note_state(node, entry)
        self._observer.begin_execution(node.unique_id)
        shown = "" if work.whole else periods.describe(work.periods)
        candidate.progress(f"Building {node.name} {shown}".strip())
        self._started[node.name] = _now()
        prepare_python_step(self._session, candidate, node, self._observer.readings[node.unique_id])
        candidate.builder.before_model(node, entry)

    def _decide(self, node: Node, sql: str | None) -> Work | None:
        work, seen = self._planner.decide(node), self._candidate.ledger.seen.get(node.name)
        # A query's answer may stand in the SQL as a literal, where it bears on every period.
        is_rewritten = (
            seen and seen.sql != self._sql_version(node, sql) and node.name in self._candidate.scope.selected
        )
        # dbt has chosen how to run a function or batches by now, and they cannot be skipped.
        if is_rewritten or (work is None and (node.microbatch or node.kind == "function")):
            return self._whole(node, work or Work(set(), whole=True))
        return work

    def _whole(self, node: Node, work: Work) -> Work:
        inputs = self._planner.inputs(node)
        work.periods, work.whole = work.periods | inputs.listed() | inputs.reached(), True
        return work

    def _sql_version(self, node: Node, sql: str | None) -> str:
        is_dynamic = sql and node.sql is None and not node.keeps_history
        return digest(sql_logic(sql, self._candidate.database.dialect.name)) if sql and is_dynamic else ""

    def _note_state(self, node: Node, entry: Entry) -> None:
        """What dbt itself reads to build the node: a seed's file, the time of a batch, the table so far."""
        reading, workspace = self._observer.readings[node.unique_id], self._session.workspace
        if node.kind == "seed" and (path := workspace.root / node.path).is_file():
            reading.file(os.path.relpath(path, workspace.project_dir))
        if node.microbatch:
            reading.add(f"batch {entry.config('batch_size')}")
        if node.name in self._on_itself:
            reading.add(f"node {node.name}")

    def _guard(self, subject: Subject, sql: str) -> None:
        try:
            refuse_hidden_reads(self._observer.names, subject, sql, self._candidate.database.dialect.name)
        except WeirError as error:
            self._candidate.errors.append(error)
            raise

    def _narrow(self, node: Node, entry: Entry, sql: str, work: Work) -> None:
        """Have dbt build only the stale periods; or, where that could give wrong rows, make `work` whole."""
        table, inputs = self._planner.table_of(node), self._planner.inputs(node)
        if inputs.by_period and not node.whole_because:
            self._whole_because[node.name] = self._windows.why_whole(node, sql)
        if self._whole_because.get(node.name):
            self._whole(node, work)
        if work.whole:
            return
        columns = self._windows.columns(sql)
        column = PeriodColumn.find(columns or [], node.period, node.grain)
        kept = {
            p: part
            for p, part in (table.slices if table else {}).items()
            if p not in work.periods and part.rows
        }
        if (
            table
            and columns
            and columns != table.columns
            and any(part.rule != node.rule for part in kept.values())
        ):
            raise BuildError(
                f"The columns of {node.name} have changed, so its periods cannot be under two rules.",
                place=node.path,
                fix="Rebuild all of its periods: run `weir run` with no period.",
            )
        if column is None or (table and columns != table.columns):
            self._whole(node, work)
        elif node.materialized == "table":
            entry.code = self._windows.query(node, sql, column, work.periods)
            if table:
                entry.replace_periods(column.within(work.periods))

    def _split(self, node: Node, entry: Entry, sql: str, work: Work) -> None:
        """Have dbt build a large model a few periods at a time, if it is proved to keep to its lookback."""
        if self._whole_because.get(node.name, "not proved") is not None:
            return
        wanted = work.periods | (self._planner.inputs(node).reached() if work.whole else set())
        if not (batches := model_batches(self._candidate, node, entry, sql, wanted)):
            return
        columns = self._windows.columns(sql)
        if column := PeriodColumn.find(columns or [], node.period, node.grain):
            first, *rest = (self._windows.query(node, sql, column, batch) for batch in batches)
            # A column with no alias is named after its SQL, which the filters may have changed.
            if self._windows.columns(first) == columns:
                entry.code = first
                entry.insert_afterwards(rest)

    def _after(self, node: Node, work: Work) -> None:
        candidate, entry, finished_at = self._candidate, self._entries[node.name], _now()
        before = candidate.ledger.seen.get(node.name)
        seen = candidate.ledger.seen[node.name] = self._observer.readings[node.unique_id].seen()
        seen.sql = self._sql_version(node, candidate.compiled.get(node.name))
        seen.build = Build(candidate.ledger.run_id, self._started[node.name], finished_at)
        if node.microbatch:
            self._observer.note_batches(node.unique_id)
        is_refreshed = entry.config("full_refresh")
        is_new = self._planner.table_of(node) is None
        if (is_refreshed or is_new) and node.name in self._on_itself:
            # Equal rows from a fresh start say nothing of what the next incremental run would do.
            seen.marks[f"node {node.name}"] = ""
        candidate.outside.just_read.add(node.name)
        table = candidate.measure(node, work, parents_measures(candidate, self._observer.names, node, work))
        note_write(node, entry, table, seen, before)
        if node.keeps_history:
            is_afresh = is_new or (is_refreshed and node.materialized == "incremental")
        else:
            is_afresh = work.whole or all(p in work.periods for p, part in table.slices.items() if part.rows)
        candidate.built_afresh |= {node.name} if is_afresh else set()
        candidate.ledger.retained.pop(node.name, None)
        if is_refreshed:
            table.first_rule = node.rule
        inputs, reason = self._planner.inputs(node), self._whole_because.get(node.name)
        is_proved = work.whole and node.name in self._whole_because
        if is_proved and not set(table.periods) <= inputs.listed() | inputs.reached():
            reason = reason or "it has rows in periods that its parents have not"
        if reason and reason != table.whole_because:
            candidate.notices.append(f"{node.name} is rebuilt whole, and not by period, because {reason}.")
        table.whole_because = reason


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def model_error(node: Node, message: str) -> WeirError:
    return BuildError(
        f"{node.name} could not be built: {message.strip()}",
        place=node.path,
        fix="Correct the model and run again. Nothing was published.",
    )
