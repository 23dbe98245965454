"""Evaluates a candidate's checks: landing's, dbt's, the features' and weir's own."""

from dataclasses import replace
from typing import TYPE_CHECKING

from orchestration.checks import CheckResult, Failure
from orchestration.landing.checks import input_checks
from orchestration.landing.freshness import FRESHNESS, check_freshness
from orchestration.periods import WHOLE
from orchestration.project.model import Check, Project
from orchestration.project.settings import nested
from orchestration.runs import findings
from orchestration.runs.features import FEATURES
from orchestration.runs.gate import rule_checks
from orchestration.storage import digest
from orchestration.warehouse.ledger import Ledger
from orchestration.warehouse.slices import PeriodColumn

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate


def evaluate(candidate: "Candidate", *, everything: bool) -> list[CheckResult]:
    project, ledger = candidate.project, candidate.ledger
    ledger.features = candidate.session.features_version
    results = [*_input_checks(candidate, everything), *_dbt_checks(candidate, everything)]
    results += _stored_freshness(candidate)
    results += rule_checks(project, ledger)
    results += [result for feature in FEATURES for result in feature.after_build(candidate)]
    by_period = {(spec.model, spec.name) for spec in candidate.session.check_specs if spec.by_period}
    for result in results:
        result.by_period = (result.model, result.name) in by_period
    for feature in FEATURES:
        feature.mask(project, ledger, results)
    return results


def _input_checks(candidate: "Candidate", everything: bool) -> list[CheckResult]:
    session, ledger = candidate.session, candidate.ledger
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


def _stored_freshness(candidate: "Candidate") -> list[CheckResult]:
    """It only warns, since freshness does not stop `dbt build` either, and weir did not load the table."""
    results = []
    for node, spec in candidate.session.freshness_rules:
        if (table := candidate.ledger.tables.get(node.name)) and table.stored:
            result = CheckResult(FRESHNESS, node.name, "warn", "input")
            check_freshness(
                candidate.database.fetch, spec, table.relation, candidate.session.started_at, result
            )
            failures = [replace(failure, severity=None) for failure in result.failures]
            results.append(replace(result, severity="warn", failures=failures))
    return results


def check_version(check: Check, project: Project, ledger: Ledger) -> str | None:
    """A hash of the check and of what it reads, or None while some of that is not built."""
    if any(name not in ledger.tables for name in (check.model, *check.parents)):
        return None
    tables = [ledger.tables[name] for name in check.parents]
    if check.kind == "unit":
        return digest(check.rule, project.nodes[check.model].rule, [table.columns for table in tables])
    return digest(check.rule, [table.checksum for table in tables])


def _dbt_checks(candidate: "Candidate", everything: bool) -> list[CheckResult]:
    project, ledger = candidate.project, candidate.ledger
    previous = {(result.model, result.name): result for result in candidate.ledger.checks}
    results: dict[str, CheckResult | None] = {}
    due: dict[str, tuple[Check, str]] = {}
    for check in project.checks:
        version, earlier = (
            check_version(check, project, ledger),
            previous.pop((check.model, check.name), None),
        )
        node = project.nodes[check.model]
        # A model that this run leaves stale is checked when it is built.
        waits = (
            node.name not in candidate.scope.selected
            and not node.is_source
            and candidate.planner.is_stale(node)
        )
        is_forced = everything or node.name in candidate.scope.forced
        results[check.unique_id] = earlier if version else None
        if (
            version is None
            or (waits and not everything)
            or (earlier and earlier.version == version and not is_forced)
        ):
            continue
        due[check.unique_id] = check, version
    for gone in previous.values():
        if gone.rows_table and gone.rows_table.startswith(findings.SCHEMA + "."):
            candidate.database.drop(*gone.rows_table.split(".", 1))
    if due:
        results |= _run_tests(candidate, due, windowed=not everything)
    for unique_id, (check, version) in due.items():
        result, table = results[unique_id], ledger.tables[check.model]
        if result and result.passed and check.kind != "unit" and table.stored and not table.rows:
            result = results[unique_id] = _over_no_rows(candidate, check, version)
        if result and not _reads_only_its_parents(candidate, check):
            # With no version it is due on every run that builds anything.
            result.version = ""
    return [result for result in results.values() if result is not None]


def _reads_only_its_parents(candidate: "Candidate", check: Check) -> bool:
    from orchestration.project.reads import find_reads

    reads = find_reads(candidate.check_sql.get(check.unique_id, "") if check.kind != "unit" else "")
    parents = [candidate.project.nodes[name] for name in check.parents]
    known = {(node.schema.lower(), node.identifier.lower()) for node in parents}
    by_name = any((read.schema.lower(), read.name.lower()) not in known for read in reads.tables)
    return not (check.varies or by_name or reads.clock or reads.files or reads.untracked)


def _over_no_rows(candidate: "Candidate", check: Check, version: str) -> CheckResult | None:
    """Such a check has not passed. It blocks if it is an expectation, or if the table had rows before."""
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
    candidate: "Candidate", due: dict[str, tuple[Check, str]], windowed: bool
) -> dict[str, CheckResult]:
    dbt = candidate.session.loader.runner()
    candidate.session.host.progress(f"Evaluating {len(due)} check{'s' * (len(due) != 1)}")
    stored_at = {}
    with dbt.changing(due, candidate.raw_code):
        if candidate.has_run_hooks:
            dbt.silence_hooks()
        for unique_id, (check, _) in due.items():
            if check.kind == "unit":
                continue
            test = dbt.node(unique_id)
            if not test.config.store_failures:
                dbt.change(test, schema=findings.SCHEMA, alias=findings.table_name(check), relation_name=None)
                dbt.change(test.config, store_failures=True, store_failures_as="table")
            if windowed and (window := _window(candidate, check)):
                dbt.change(test.config, where=f"({test.config.where or 'true'}) and {window}")
            stored_at[unique_id] = test.schema, test.alias
        outcomes = candidate.engine.run_dbt("test")
    candidate.check_sql |= {unique_id: outcome.sql for unique_id, outcome in outcomes.items() if outcome.sql}
    return {
        unique_id: findings.read(candidate, check, version, outcomes.get(unique_id), stored_at.get(unique_id))
        for unique_id, (check, version) in due.items()
    }


def _window(candidate: "Candidate", check: Check) -> str | None:
    """The only periods in which a check can be failing: those that changed, and those that failed before."""
    base = candidate.base
    earlier = next((c for c in base.checks if (c.model, c.name) == (check.model, check.name)), None)
    if (
        not check.period_local
        or earlier is None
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
    return column.within(changed | failing)
