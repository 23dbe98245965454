"""The state of each table. `weir status`, the report and Dagster all show this, so they cannot disagree."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from orchestration.core import periods
from orchestration.core.checks import CheckResult
from orchestration.core.ledger import Ledger, Table
from orchestration.core.periods import WHOLE
from orchestration.core.planner import new_table
from orchestration.core.project import Node, Project
from orchestration.core.storage import digest
from orchestration.errors import WeirError
from orchestration.runs.session import Session
from orchestration.runs.staleness import Staleness
from orchestration.runs.unresolved import Finding, RunFailure, Unresolved, read_unresolved

State = Literal["current", "stale", "incomplete", "missing", "blocked", "failed"]


@dataclass
class TableState:
    """Whether a table is published and current, and if not, why."""

    state: State
    """`current`; `stale`; `incomplete`, if it lacks periods that have been delivered; `missing`, if it has never
    been published; `blocked`, by a check; or `failed`, if it could not be made or its published rows fail a check."""
    reason: str = ""
    periods: list[str] = field(default_factory=list)
    """The periods that are in that state. Empty if all of the table is."""
    run_id: str | None = None
    """The run that was blocked or failed."""

    @property
    def is_red(self) -> bool:
        return self.state in ("blocked", "failed")


@dataclass
class WorkspaceState:
    ledger: Ledger
    """The published generation's."""
    tables: dict[str, TableState]
    layouts: dict[str, Table]
    """The published tables, and an empty one for each that is not published."""
    findings: list[Finding] = field(default_factory=list)
    failures: list[RunFailure] = field(default_factory=list)
    warehouse: str = ""
    """Tells one target's warehouse from another's."""
    asset_prefix: str | None = None
    has_project: bool = True
    """False while the project cannot be read."""
    passed_unpublished: list[CheckResult] = field(default_factory=list)
    """The blocked candidate's passing checks, which stand in where the published generation has no result."""

    @cached_property
    def checks(self) -> list[CheckResult]:
        """Each check's standing result: the published one, unless a later finding is unresolved."""
        found = {(check.model, check.name): check for check in self.ledger.checks}
        for check in self.passed_unpublished:
            found.setdefault((check.model, check.name), check)
        for finding in sorted(self.findings, key=lambda finding: not finding.on_published):
            check, key = finding.check, (finding.check.model, finding.check.name)
            if key in found and not finding.on_published:
                named = {failure.period for failure in check.failures}
                others = [failure for failure in found[key].failures if failure.period not in named]
                check = replace(check, failures=sorted([*check.failures, *others], key=lambda f: f.period))
            found[key] = check
        return list(found.values())

    @property
    def blocked(self) -> list[CheckResult]:
        """The checks that have blocked a candidate, and that nothing has resolved since."""
        keys = {
            (f.check.model, f.check.name) for f in self.findings if f.check.blocking and not f.on_published
        }
        return [check for check in self.checks if (check.model, check.name) in keys]

    @property
    def version(self) -> str:
        """Equal for two states that Dagster shows alike."""
        checks = [
            (c.model, c.name, c.unknown, [(f.fingerprint, f.waiver) for f in c.failures]) for c in self.checks
        ]
        tables = {name: [vars(table), self.layouts[name].asset_key] for name, table in self.tables.items()}
        return digest(
            self.warehouse, self.ledger.run_id, self.asset_prefix, sorted(checks, key=lambda c: c[:2]), tables
        )


def workspace_state(session: Session, landed: Ledger | None = None) -> WorkspaceState:
    """Give the state as of the session's files. `landed` is the ledger of a candidate that has landed them."""
    unresolved, blocked = read_unresolved(session.warehouse), session.warehouse.blocked()
    try:
        _ = session.project
    except WeirError:
        return unread_state(session, session.ledger, unresolved)
    ledgers = [each for each in (landed, blocked and blocked.ledger) if each]
    return derive_state(session, session.ledger, Staleness(session, session.ledger, ledgers), unresolved)


def unread_state(session: Session, ledger: Ledger, unresolved: Unresolved) -> WorkspaceState:
    """Give what can be said of a generation while the project cannot be read."""
    reason = "the project cannot be read, so it may be out of date"
    findings = [finding for finding in unresolved.findings if finding.check.model in ledger.tables]
    failures = [failure for failure in unresolved.failures if failure.table in (None, *ledger.tables)]
    tables = {name: TableState("stale", reason) for name in ledger.tables} | _red_tables(findings, failures)
    return WorkspaceState(
        ledger, tables, ledger.tables, findings, failures, _warehouse_name(session), has_project=False
    )


def derive_state(
    session: Session, ledger: Ledger, staleness: Staleness, unresolved: Unresolved
) -> WorkspaceState:
    nodes, blocked = session.project.nodes, session.warehouse.blocked()
    findings = [left for f in unresolved.findings if (left := standing(f, session, ledger, staleness))]
    failures = [failure for failure in unresolved.failures if _still_fails(failure, session, staleness)]
    tables = {name: _freshness(name, ledger, staleness) for name in nodes} | _red_tables(findings, failures)
    layouts = {name: _layout(node, ledger.tables.get(name)) for name, node in nodes.items()}
    state = WorkspaceState(ledger, tables, layouts, findings, failures, _warehouse_name(session))
    state.asset_prefix = session.project.settings["asset_prefix"]
    state.passed_unpublished = [check for check in blocked.ledger.checks if check.passed] if blocked else []
    return state


def _layout(node: Node, table: Table | None) -> Table:
    """Give a table as Dagster's asset has it: with today's key, and with no rows of periods of another kind."""
    if table is None or (
        table.stored and (bool(table.period), table.grain) != (bool(node.period), node.grain)
    ):
        return new_table(node)
    return replace(table, asset_key=node.asset_key)


def tables_read(project: Project, check: CheckResult) -> set[str]:
    tests = (test for test in project.checks if (test.model, test.name) == (check.model, check.name))
    return {check.model}.union(*(test.parents for test in tests))


def standing(finding: Finding, session: Session, ledger: Ledger, staleness: Staleness) -> Finding | None:
    """Leave out of a finding what is over because its cause has gone, as when a bad file is restored."""
    check, table = finding.check, ledger.tables.get(finding.check.model)
    if check.model not in session.project.nodes:
        return None
    if finding.checksum and finding.checksum != (table and table.checksum):
        return None
    is_dbt_test = check.kind in ("output", "unit")
    if (
        finding.needs_run
        or f"{check.name} on {check.model}" in staleness.due_checks
        or (not is_dbt_test and ledger.features != session.features_version)
    ):
        return finding
    if finding.changes and all(change.now(session) == change.before for change in finding.changes):
        return None
    if not all(map(staleness.is_current, tables_read(session.project, check) - {check.model})):
        return finding
    return finding.without(lambda failure: staleness.is_current(check.model, failure.period))


def _still_fails(failure: RunFailure, session: Session, staleness: Staleness) -> bool:
    """An error of no table that needs no run was one in reading the project, which has now been read."""
    if failure.table is None:
        return failure.needs_run
    if failure.table not in session.project.nodes:
        return False
    is_as_it_was = not failure.changes or any(
        change.now(session) == change.after for change in failure.changes
    )
    return failure.needs_run or (is_as_it_was and not staleness.is_current(failure.table))


def _freshness(name: str, ledger: Ledger, staleness: Staleness) -> TableState:
    if name not in ledger.tables:
        return TableState("missing", "it has not been published")
    if staleness.is_current(name):
        return TableState("current")
    stale = sorted(staleness.periods[name] - {WHOLE})
    if lacking := staleness.lacking.get(name):
        return TableState("incomplete", f"it was built without {periods.describe(lacking)}", stale)
    return TableState("stale", staleness.reasons[name], stale)


def _red_tables(findings: list[Finding], failures: list[RunFailure]) -> dict[str, TableState]:
    by_table: dict[str, list[Finding]] = {}
    for finding in (finding for finding in findings if finding.check.blocking):
        by_table.setdefault(finding.check.model, []).append(finding)
    red = {}
    for name, own in by_table.items():
        failing = {failure.period for finding in own for failure in finding.check.blocking}
        red[name] = TableState(
            "failed" if all(finding.on_published for finding in own) else "blocked",
            "; ".join(map(_describe, own)),
            sorted(failing) if all(map(periods.is_period, failing)) else [],
            own[-1].run_id,
        )
    return red | {f.table: TableState("failed", f.cause, [], f.run_id) for f in failures if f.table}


def _describe(finding: Finding) -> str:
    failing = periods.describe({failure.period for failure in finding.check.blocking} - {WHOLE})
    where = f" in {failing}" * bool(failing) + " on the published rows" * finding.on_published
    return f"{finding.check.name} fails{where}"


def _warehouse_name(session: Session) -> str:
    return session.workspace.shown(session.warehouse.folder)
