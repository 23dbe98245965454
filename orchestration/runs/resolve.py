"""Enters what a run or a check has resolved and what it has found, and gives the state that it leaves."""

from dataclasses import replace

from orchestration.core import periods
from orchestration.core.checks import CheckResult, Failure
from orchestration.core.ledger import Ledger
from orchestration.core.scope import RunScope
from orchestration.engines.journal import now
from orchestration.errors import UsageError, WeirError
from orchestration.runs.changes_behind import changes_behind
from orchestration.runs.result import RunResult
from orchestration.runs.session import Session
from orchestration.runs.staleness import Staleness
from orchestration.runs.state import WorkspaceState, derive_state, standing, tables_read, unread_state
from orchestration.runs.unresolved import Finding, RunFailure, Unresolved, add_findings, editing_unresolved


def state_after(session: Session, result: RunResult) -> WorkspaceState:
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
            _forget_covered(unresolved, session, result, staleness, ledger)
            if result.outcome == "blocked":
                # Those that were read from its blocked candidate are entered again, with what only the run knows.
                unresolved.findings = [f for f in unresolved.findings if f.run_id != result.run_id]
                _enter_findings(unresolved, session, result, staleness, ledger)
        if staleness is None:
            return unread_state(session, ledger, unresolved)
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
    unresolved.failures = [old for old in unresolved.failures if old.table not in (None, *named)]
    failure = RunFailure(None, error.cause, error.place, error.fix, result.run_id, now())
    if not (named and staleness):
        unresolved.failures.append(replace(failure, needs_run=staleness is not None))
        return
    for table in named:
        changes = changes_behind(session, ledger, {table})
        own = [c for c in changes if c.table == table and (error.place or "").endswith(c.file or "")]
        needs_run = staleness.is_current(table) or session.variables != ledger.variables
        unresolved.failures.append(replace(failure, table=table, needs_run=needs_run, changes=own or changes))


def _enter_findings(
    unresolved: Unresolved, session: Session, result: RunResult, staleness: Staleness, ledger: Ledger
) -> None:
    published = {(check.model, check.name): _verdict(check) for check in ledger.checks}
    waived = {(w.model, w.check, w.period, w.fingerprint) for w in ledger.waivers}
    found = []
    for check in result.checks:
        if not check.failures or published.get((check.model, check.name)) == _verdict(check):
            continue
        # A waiver is recorded only with a generation, so that of a blocked run has not taken effect.
        failures = [
            f if (check.model, check.name, f.period, f.fingerprint) in waived else replace(f, waiver=None)
            for f in check.failures
        ]
        finding = Finding(replace(check, failures=failures), result.run_id, on_published=result.checks_only)
        if result.checks_only:
            finding.checksum = ledger.tables[check.model].checksum if check.model in ledger.tables else ""
        elif result.ledger and check.model in session.project.nodes:
            changes = changes_behind(session, ledger, tables_read(session.project, check))
            finding.changes = [each for each in changes if each.in_ledger(result.ledger) != each.before]
        found.append(_lasting(finding, session, ledger, staleness))
    add_findings(unresolved, found)


def _forget_covered(
    unresolved: Unresolved, session: Session, result: RunResult, staleness: Staleness, ledger: Ledger
) -> None:
    """Forget what the run has built and checked again."""
    scope = result.scope
    assert scope is not None
    left = (
        finding
        if finding.on_published and result.outcome == "blocked"
        else _not_covered(finding, session, scope, staleness, result.ledger or ledger)
        for finding in unresolved.findings
    )
    unresolved.findings = [finding for finding in left if finding]
    made = {name for name in scope.selected if scope.periods is None or staleness.is_current(name)}
    unresolved.failures = [failure for failure in unresolved.failures if failure.table not in (None, *made)]


def _not_covered(
    finding: Finding, session: Session, scope: RunScope, staleness: Staleness, checked: Ledger
) -> Finding | None:
    """Keep the failures that a run of this scope, which has checked this ledger, has not evaluated again."""
    check, project = finding.check, session.project
    read = tables_read(project, check)
    excluded = {(test.model, test.name) for test in project.checks if test.unique_id in scope.excluded_checks}
    if not read <= scope.selected or (check.model, check.name) in excluded:
        return finding
    if scope.periods is None or all(map(staleness.is_current, read)):
        return None
    # The run was of some periods, and may have left out the very change that was blocked.
    is_left_out = not finding.changes or any(
        change.now(session) == change.after != change.in_ledger(checked) for change in finding.changes
    )
    limit, grain = scope.periods.get(check.model, set()), project.nodes[check.model].grain

    def is_covered(failure: Failure) -> bool:
        own = periods.regrain([failure.period], grain)
        return own <= limit if own and limit else not is_left_out

    return finding.without(is_covered)


def _lasting(finding: Finding, session: Session, ledger: Ledger, staleness: Staleness) -> Finding:
    """Mark a finding whose cause `weir status` cannot see, and so cannot see go."""
    left = standing(finding, session, ledger, staleness)
    is_unseen = left is None or len(left.check.blocking) < len(finding.check.blocking)
    return replace(finding, needs_run=is_unseen or session.variables != ledger.variables)


def _verdict(check: CheckResult) -> list[tuple[str, str, str, str | None]]:
    return [(f.period, f.fingerprint, f.severity or check.severity, f.waiver) for f in check.failures]
