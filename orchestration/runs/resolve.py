"""Enters what a run or a check has resolved and what it has found, and gives the state that it leaves."""

from dataclasses import replace

from orchestration.core import periods
from orchestration.core.checks import CheckResult
from orchestration.core.ledger import Ledger
from orchestration.core.scope import RunScope
from orchestration.engines.journal import now
from orchestration.errors import UsageError, WeirError
from orchestration.runs.result import RunResult
from orchestration.runs.session import Session
from orchestration.runs.staleness import Staleness
from orchestration.runs.state import WorkspaceState, derive_state, published_state, standing
from orchestration.runs.unresolved import Finding, RunFailure, Unresolved, add_findings, editing_unresolved


def state_after(session: Session, result: RunResult) -> WorkspaceState | None:
    """There is no state if the project cannot be read, unless a rollback has changed what is published."""
    published, blocked = session.warehouse.published(), session.warehouse.blocked()
    ledger = published.ledger if published else Ledger()
    try:
        # Reading the project would only fail again.
        is_unread = result.error and not session.has_project
        staleness = None if is_unread else Staleness(session, ledger, [blocked.ledger] if blocked else [])
    except WeirError:
        staleness = None
    with editing_unresolved(session.warehouse) as unresolved:
        if result.error:
            _enter_failure(unresolved, session, result, staleness, ledger)
        elif staleness and result.checks_only:
            unresolved.findings = [finding for finding in unresolved.findings if not finding.on_published]
            _enter_findings(unresolved, session, result, staleness, ledger)
        elif staleness and result.scope:
            _forget_covered(unresolved, session, staleness, result.scope)
            if result.outcome == "blocked":
                # Those that were read from its blocked candidate are entered again, with what only the run knows.
                unresolved.findings = [f for f in unresolved.findings if f.run_id != result.run_id]
                _enter_findings(unresolved, session, result, staleness, ledger)
        if staleness is None:
            return published_state(session, ledger) if result.rolled_back else None
        state = derive_state(session, ledger, staleness, unresolved)
        # What is over is forgotten now, or the table's next change would bring it back.
        unresolved.findings, unresolved.failures = state.findings, state.failures
    return state


def _enter_failure(
    unresolved: Unresolved, session: Session, result: RunResult, staleness: Staleness | None, ledger: Ledger
) -> None:
    error = result.error
    if error is None or isinstance(error, UsageError):
        return
    nodes = session.project.nodes.values() if staleness else ()
    named = error.tables or [node.name for node in nodes if node.path == error.place and not node.is_source]
    tables: list[str | None] = [*named] or [None]
    unresolved.failures = [old for old in unresolved.failures if old.table not in (None, *tables)]
    for table in tables:
        is_current = bool(table and staleness and staleness.is_current(table))
        needs_run = is_current or session.variables != ledger.variables
        failure = RunFailure(table, error.cause, error.place, error.fix, result.run_id, now(), needs_run)
        unresolved.failures.append(failure)


def _enter_findings(
    unresolved: Unresolved, session: Session, result: RunResult, staleness: Staleness, ledger: Ledger
) -> None:
    published = {(check.model, check.name): _verdict(check) for check in ledger.checks}
    news = [c for c in result.checks if c.failures and published.get((c.model, c.name)) != _verdict(c)]
    found = [Finding(check, result.run_id, on_published=result.checks_only) for check in news]
    add_findings(unresolved, [_lasting(finding, session, ledger, staleness) for finding in found])


def _forget_covered(unresolved: Unresolved, session: Session, staleness: Staleness, scope: RunScope) -> None:
    """Forget what a run of this scope has built and checked again."""
    left = (_not_covered(finding, session, staleness, scope) for finding in unresolved.findings)
    unresolved.findings = [finding for finding in left if finding]
    made = {name for name in scope.selected if scope.periods is None or staleness.is_current(name)}
    unresolved.failures = [failure for failure in unresolved.failures if failure.table not in (None, *made)]


def _not_covered(finding: Finding, session: Session, staleness: Staleness, scope: RunScope) -> Finding | None:
    """Keep the failures that a run of this scope has not evaluated again."""
    model, name = finding.check.model, finding.check.name
    tests = [test for test in session.project.checks if (test.model, test.name) == (model, name)]
    read = {model}.union(*(test.parents for test in tests))
    if not read <= scope.selected or any(test.unique_id in scope.excluded_checks for test in tests):
        return finding
    if scope.periods is None or all(map(staleness.is_current, read)):
        return None
    limit, grain = scope.periods.get(model, set()), session.project.nodes[model].grain
    return finding.without(
        lambda failure: (
            periods.is_period(failure.period) and periods.regrain([failure.period], grain) <= limit
        )
    )


def _lasting(finding: Finding, session: Session, ledger: Ledger, staleness: Staleness) -> Finding:
    """Mark a finding whose cause `weir status` cannot see, and so cannot see go."""
    left = standing(finding, session, ledger, staleness)
    is_unseen = left is None or len(left.check.blocking) < len(finding.check.blocking)
    return replace(finding, needs_run=is_unseen or session.variables != ledger.variables)


def _verdict(check: CheckResult) -> list[tuple[str, str, str, str | None]]:
    return [(f.period, f.fingerprint, f.severity or check.severity, f.waiver) for f in check.failures]
