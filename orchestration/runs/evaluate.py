"""Evaluates a candidate's checks: landing's, dbt's, lineage's and weir's own."""

from dataclasses import replace
from functools import partial

from orchestration.core.checks import CheckResult, Failure
from orchestration.core.periods import WHOLE
from orchestration.core.project import Check
from orchestration.core.storage import digest
from orchestration.engines.period_column import PeriodColumn
from orchestration.landing.checks import input_checks
from orchestration.landing.freshness import FRESHNESS, check_freshness
from orchestration.lineage.field_graph import DOCUMENT, FieldGraph
from orchestration.lineage.masking import mask_results
from orchestration.project.invocation import Event, EventKind
from orchestration.project.meta import nested
from orchestration.runs import findings
from orchestration.runs.batches import check_batches
from orchestration.runs.candidate import Candidate
from orchestration.runs.drift import drift_checks
from orchestration.runs.due import check_version, waits, why_check_is_due
from orchestration.runs.gate import NOT_SELECTED, carry_over_waivers, rule_checks
from orchestration.runs.lineage import assess_lineage
from orchestration.runs.observer import END_HOOKS, Observer
from orchestration.runs.outline import record_outline
from orchestration.runs.read_marks import Subject
from orchestration.runs.session import Session
from orchestration.runs.transforms.input_schema_check import keep_tables
from orchestration.runs.transforms.python_steps import forget_removed_steps
from orchestration.runs.transforms.watermarks import record_watermarks
from orchestration.sql.reads import restrict_reads
from orchestration.sql.statements import TableRead


def evaluate(session: Session, candidate: Candidate, *, everything: bool) -> list[CheckResult]:
    project, ledger = candidate.project, candidate.ledger
    ledger.features = session.features_version
    record_outline(project, ledger)
    results = [*_input_checks(session, candidate, everything), *_dbt_checks(candidate, everything)]
    results += _stored_freshness(session, candidate)
    results += rule_checks(project, ledger)
    keep_tables(candidate, session.transforms)
    record_watermarks(candidate, session.transforms)
    forget_removed_steps(candidate)
    results += assess_lineage(session, candidate)
    results += drift_checks(session, candidate, everything)
    by_period = {(spec.model, spec.name) for spec in session.check_specs if spec.by_period}
    for result in results:
        result.by_period = (result.model, result.name) in by_period
    mask_results(FieldGraph(ledger.documents[DOCUMENT]), results, candidate.database.engine.tracing())
    return results


def _input_checks(session: Session, candidate: Candidate, everything: bool) -> list[CheckResult]:
    ledger = candidate.ledger
    tests = {(check.model, check.name) for check in candidate.project.checks}
    results = []
    for node in (node for node in session.landing_tables if node.name in ledger.files):
        previous = [
            c for c in candidate.base.checks if c.model == node.name and (c.model, c.name) not in tests
        ]
        # A source's key or a check's severity may have changed with the project.
        afresh = everything or candidate.base.features != ledger.features
        touched = None if afresh else candidate.touched.get(node.name, set())
        spec, relation = session.landing_spec(node), ledger.tables[node.name].relation
        found = input_checks(
            candidate.database.fetch,
            spec,
            ledger.files[node.name],
            relation,
            touched,
            previous,
            session.started_at,
        )
        held = candidate.held.get(node.name, set())
        results += [replace(c, failures=[f for f in c.failures if f.period not in held]) for c in found]
    return results


def _stored_freshness(session: Session, candidate: Candidate) -> list[CheckResult]:
    """It only warns, since freshness does not stop `dbt build` either, and weir did not load the table."""
    results = []
    for node, spec in session.freshness_rules:
        if (table := candidate.ledger.tables.get(node.name)) and table.stored:
            result = CheckResult(FRESHNESS, node.name, "warn", "input")
            check_freshness(candidate.database.fetch, spec, table.relation, session.started_at, result)
            failures = [replace(failure, severity=None) for failure in result.failures]
            results.append(replace(result, severity="warn", failures=failures))
    return results


def _dbt_checks(candidate: Candidate, everything: bool) -> list[CheckResult]:
    project, ledger = candidate.project, candidate.ledger
    previous = {(result.model, result.name): result for result in candidate.ledger.checks}
    earlier = {check.unique_id: previous.pop((check.model, check.name), None) for check in project.checks}
    for gone in previous.values():
        findings.discard(candidate.database, gone)
    versions = {check.unique_id: check_version(check, project, ledger) for check in project.checks}
    results = {unique_id: earlier[unique_id] if version else None for unique_id, version in versions.items()}
    ready = [
        (check, version)
        for check in project.checks
        if (version := versions[check.unique_id]) and (everything or not waits(check, candidate.planner))
    ]
    due = {c.unique_id: (c, v) for c, v in ready if everything or _is_due(candidate, c, v)}
    for unique_id in due.keys() & candidate.scope.excluded_checks:
        check, _ = due.pop(unique_id)
        ledger.seen.pop(check.key, None)
        results[unique_id] = CheckResult(check.name, check.model, "warn", check.kind, unknown=NOT_SELECTED)
    if candidate.held_results is not None and not due:
        # dbt runs the end hooks only after it has run something.
        runnable = [
            (c, v)
            for c, v in ready
            if not c.unresolved and c.unique_id not in candidate.scope.excluded_checks
        ]
        due = {check.unique_id: (check, version) for check, version in runnable[:1]}
    if due:
        results |= _run_tests(candidate, due, windowed=not everything)
    for unique_id, (check, version) in due.items():
        result, table = results[unique_id], ledger.tables[check.model]
        if result and result.passed and check.kind != "unit" and table.stored and not table.rows:
            result = results[unique_id] = _over_no_rows(candidate, check, version)
        if (before := earlier[unique_id]) and not (result and result.rows_table == before.rows_table):
            findings.discard(candidate.database, before)
        if before and result and check.key not in candidate.base.seen:
            carry_over_waivers(ledger, check, before, result)
    return [result for result in results.values() if result is not None]


def _is_due(candidate: Candidate, check: Check, version: str) -> bool:
    end_hooks = candidate.project.hooks.get(END_HOOKS)
    is_selected = check.model in candidate.scope.selected
    return bool(
        check.model in candidate.scope.forced
        or (end_hooks and end_hooks.reads_results and is_selected)
        or why_check_is_due(check, version, candidate.ledger, candidate.outside)
    )


def _over_no_rows(candidate: Candidate, check: Check, version: str) -> CheckResult | None:
    """Report a check on an empty table as unknown. It blocks if it is an expectation, or the table had rows."""
    if nested(check.meta, "weir", "skip_when_empty"):
        return None
    before = candidate.base.tables.get(check.model)
    blocks = check.severity == "error" and (check.expectation or bool(before and before.rows))
    why = f"{check.model} has no rows"
    fix = "If it may be empty, give the test `config: {meta: {weir: {skip_when_empty: true}}}`."
    return CheckResult(
        check.name,
        check.model,
        "error" if blocks else "warn",
        check.kind,
        failures=[Failure(WHOLE, 0, digest(check.rule, "no rows"), fix)] if blocks else [],
        threshold=check.threshold,
        unknown=why,
        version=version,
    )


def _run_tests(
    candidate: Candidate, due: dict[str, tuple[Check, str]], windowed: bool
) -> dict[str, CheckResult]:
    candidate.progress(f"Evaluating {len(due)} check{'s' * (len(due) != 1)}")
    subjects = {id_: Subject(c.key, c.definition, tuple(c.parents)) for id_, (c, _) in due.items()}
    invocation = candidate.invocation(due)
    observer = Observer(candidate, invocation, subjects)
    windows = {id_: _window(candidate, check) for id_, (check, _) in due.items() if windowed}
    as_written: dict[str, str] = {}

    def on_event(event: Event) -> None:
        with observer.lock:
            if event.kind == EventKind.EXECUTING and event.unique_id in due:
                if sql := invocation.edits.entry(event.unique_id).code:
                    observer.readings[event.unique_id].sql(candidate.builder.logical(sql))
                    observer.keep_sql(event.unique_id, sql)
                    check, wanted = due[event.unique_id][0], windows.get(event.unique_id)
                    if batched := _in_batches(candidate, check, sql, wanted):
                        as_written[event.unique_id] = sql
                        invocation.edits.entry(event.unique_id).code = batched
                observer.begin_execution(event.unique_id)
            observer.on_event(event)

    stored_at = {}
    with invocation:
        if candidate.held_results:
            invocation.give_end_hooks(candidate.held_results)
        if candidate.has_run_hooks:
            invocation.edits.silence_start_hooks()
        for unique_id, (check, _) in due.items():
            test = invocation.edits.entry(unique_id)
            if check.kind != "unit" and test.config("store_failures") and not check.has_limit:
                stored_at[unique_id] = test.place[1:]
            column = PeriodColumn.of(candidate.ledger.tables[check.model])
            if column and (window := windows.get(unique_id)) is not None:
                test.configure(where=f"({test.config('where') or 'true'}) and {column.within(window)}")
        outcomes = observer.run("test", on_event)
    candidate.has_run_hooks, candidate.held_results = True, None
    candidate.check_sql |= {unique_id: outcome.sql for unique_id, outcome in outcomes.items() if outcome.sql}
    candidate.check_sql |= as_written
    results = {}
    for unique_id, (check, version) in due.items():
        outcome, reading = outcomes.get(unique_id), observer.readings[unique_id]
        results[unique_id] = findings.read(candidate, check, version, outcome, stored_at.get(unique_id))
        if check.kind == "unit" and outcome and outcome.sql:
            reading.sql(outcome.sql)
        candidate.ledger.seen[check.key] = replace(reading.seen(), parents=version)
    return results


def _in_batches(candidate: Candidate, check: Check, sql: str, wanted: set[str] | None) -> str | None:
    """Rewrite a search for repeated keys so that it groups a few periods at a time."""
    is_plain = not (check.config.get("where") or check.definition.own_statements)
    if not (check.period_local and check.expectation and check.test == "key_unique" and is_plain):
        return None
    node, table = candidate.project.nodes[check.model], candidate.ledger.tables[check.model]
    if (column := PeriodColumn.of(table)) is None:
        return None
    dialect = candidate.database.dialect.name
    parts = [
        restrict_reads(sql, dialect, partial(_only, column.within(batch)))
        for batch in check_batches(candidate, node, table.slices if wanted is None else wanted)
    ]
    return " union all ".join(f"(\n{part}\n)" for part in parts)


def _only(predicate: str, _: TableRead) -> str:
    return predicate


def _window(candidate: Candidate, check: Check) -> set[str] | None:
    """The only periods in which a check can be failing: those that changed, and those that failed before."""
    base = candidate.base
    earlier = next((c for c in base.checks if (c.model, c.name) == (check.model, check.name)), None)
    if (
        not check.period_local
        or earlier is None
        or (END_HOOKS in candidate.project.hooks and candidate.project.hooks[END_HOOKS].reads_results)
        or candidate.outside.why_due(check.key, check.definition)
        or earlier.version != check_version(check, candidate.project, base)
    ):
        return None
    before, table = base.tables[check.model], candidate.ledger.tables[check.model]
    column = PeriodColumn.of(table)
    failing = {failure.period for failure in earlier.failures}
    if column is None or earlier.unknown or WHOLE in failing or before.columns != table.columns:
        return None
    changed = {
        p
        for p, part in table.slices.items()
        if p not in before.slices or before.slices[p].checksum != part.checksum
    }
    return changed | failing
