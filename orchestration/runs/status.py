"""What is published, stale, blocked or under mixed rules, and the order in which models are built."""

from dataclasses import dataclass, field
from typing import Any

from orchestration.core import graph
from orchestration.core.checks import CheckResult
from orchestration.core.ledger import Ledger, Waiver
from orchestration.core.periods import WHOLE
from orchestration.core.project import Project
from orchestration.core.request import RunRequest
from orchestration.core.results import Result
from orchestration.core.selection import Selection
from orchestration.errors import WeirError
from orchestration.runs.due import due_checks, due_hooks
from orchestration.runs.exports import stale_exports
from orchestration.runs.forecast import Forecast, explained_forecast, scope_of
from orchestration.runs.outside import Outside, reason_for_always
from orchestration.runs.rollback import standing_rollback
from orchestration.runs.session import Session
from orchestration.runs.sources import changed_files
from orchestration.runs.staleness import Staleness
from orchestration.runs.state import TableState, WorkspaceState, workspace_state
from orchestration.runs.transforms.hydration import waiting
from orchestration.runs.unresolved import RunFailure


@dataclass
class Status(Result):
    """What is published, and what a run would do about it."""

    generation: int | None
    target: str | None
    """None for the profile's default."""
    run_id: str | None
    published_at: str | None
    variables: dict[str, Any]
    stale: dict[str, list[str]]
    """What `weir run` may build. A reader is listed though its parent may yet come out unchanged."""
    reasons: dict[str, str]
    """Why each stale model is stale."""
    whole: dict[str, str]
    """Why each of these models, though it has periods, is built whole."""
    mixed_rules: list[str]
    """The models whose periods were built by more than one rule version."""
    rules: dict[str, dict[str, list[str]]]
    """For each of those, its periods by rule version."""
    changed_files: list[str]
    blocked: list[CheckResult]
    """The checks that have blocked a run, and that nothing has resolved since."""
    waivers: list[Waiver]
    standing_rollback: str | None
    """Why the sensor and the schedule are waiting."""
    not_hydrated: dict[str, str]
    """The state of each transform that is not hydrated as its spec now stands."""
    notices: list[str]
    ledger: Ledger = field(repr=False)
    due: dict[str, str] = field(default_factory=dict)
    """Why each check, hook or exported file would run or be written, though no model were built."""
    warehouse: str | None = None
    tables: dict[str, TableState] = field(default_factory=dict)
    """The state of every model and source, as Dagster and the report show it."""
    incomplete: dict[str, str] = field(default_factory=dict)
    """What each of these published tables lacks."""
    failed: RunFailure | None = None
    """The latest error that has stopped a run, unless a later run has got past it."""
    error: WeirError | None = None
    """Why a landing file cannot be read. `stale` is then an estimate, from the periods of the other files."""
    state: WorkspaceState | None = field(default=None, repr=False)

    @property
    def exit_status(self) -> int:
        return self.error.exit_status if self.error else 0


@dataclass
class BuildOrder(Result):
    """The models in build order, and what a proposed order gets wrong."""

    order: list[str]
    edges: list[tuple[str, str]]
    """Each is a parent and its reader."""
    violations: list[tuple[str, str]]
    """The edges whose reader comes too early, or whose parent is left out."""
    affected: list[str]

    @property
    def exit_status(self) -> int:
        return int(bool(self.violations))


def build_order(session: Session, select: list[str], proposed: list[str]) -> BuildOrder:
    names = {node.name for node in session.project.models}
    chosen = session.loader.choose(Selection(tuple(select))).nodes if select else names
    parents = graph.restrict(session.project.parents, names & chosen)
    audit = graph.audit(parents, proposed)
    return BuildOrder(list(parents), graph.edges(parents), audit.violations, audit.affected)


def status(session: Session, select: str | list[str] | None = None) -> Status:
    ledger, request = session.ledger, RunRequest(select=select)
    forecast, error = _forecast(session, request)
    state = workspace_state(session, forecast.landed)
    files = [
        session.workspace.shown(session.landing_folder(node) / name) + ("" if hash_ else " (removed)")
        for node in session.landing_tables
        for name, hash_ in sorted(changed_files(session, ledger, node).items())
    ]
    not_hydrated, notices = waiting(session.transforms)
    found = Status(
        generation=ledger.generation or None,
        target=session.target,
        run_id=ledger.run_id or None,
        published_at=ledger.created_at or None,
        variables=ledger.variables,
        stale=forecast.stale,
        reasons=forecast.reasons,
        whole=whole_models(session.project, ledger),
        mixed_rules=list(ledger.mixed_rules),
        rules=ledger.mixed_rules,
        changed_files=files,
        blocked=state.blocked,
        waivers=ledger.waivers,
        standing_rollback=standing_rollback(session),
        not_hydrated=not_hydrated,
        notices=notices,
        ledger=ledger,
        tables=state.tables,
        incomplete={
            name: table.reason for name, table in state.tables.items() if table.state == "incomplete"
        },
        failed=state.failures[-1] if state.failures else None,
        error=error,
        state=state,
    )
    if ledger.generation:
        planner, outside = session.planner(ledger, scope_of(session, request)), Outside(session, ledger)
        found.due = due_hooks(session.project, outside) | due_checks(planner, outside, session.started_at)
        found.due |= {
            f"the file of {name}": "it may not hold the published rows" for name in stale_exports(session)
        }
        found.warehouse = session.workspace.shown(file) if (file := session.warehouse.file) else None
    return found


def _forecast(session: Session, request: RunRequest) -> tuple[Forecast, WeirError | None]:
    try:
        return explained_forecast(session, request), None
    except WeirError as error:
        if not error.tables:
            raise
        estimate, selected = Staleness(session, session.ledger, []), scope_of(session, request).selected
        models = [n.name for n in session.project.models if n.name in estimate.periods and n.name in selected]
        stale = {name: sorted(estimate.periods[name] - {WHOLE}) for name in models}
        return Forecast(stale, {name: estimate.reasons[name] for name in models}, session.ledger), error


def whole_models(project: Project, ledger: Ledger) -> dict[str, str]:
    """Give the reason for each model that reads periods but is built whole. Some show only after a build."""
    reasons = {
        node.name: node.whole_because
        or (node.name in ledger.tables and ledger.tables[node.name].whole_because)
        for node in project.models
        if node.period and any(project.nodes[name].period for name in node.parents)
    }
    return {name: reason for name, reason in reasons.items() if reason}


def every_run(project: Project, ledger: Ledger) -> dict[str, str]:
    """Give the reason for each model, check and hook that can never be skipped."""
    reasons = {node.name: None if node.refresh else node.definition.unknown for node in project.models}
    names = (*reasons, *(check.key for check in project.checks), *project.hooks)
    reasons |= {name: reason for name in names if (reason := reason_for_always(ledger, name))}
    return {name: reason for name, reason in reasons.items() if reason}
