"""What is published, stale, blocked or under mixed rules."""

from dataclasses import dataclass, field

from orchestration.core.checks import CheckResult
from orchestration.core.ledger import Ledger
from orchestration.core.project import Project
from orchestration.core.request import RunRequest
from orchestration.runs.due import due_checks, due_hooks
from orchestration.runs.exports import stale_exports
from orchestration.runs.forecast import explained_forecast, scope_of
from orchestration.runs.outside import Outside, reason_for_always
from orchestration.runs.rollback import standing_rollback
from orchestration.runs.session import Session
from orchestration.runs.sources import changed_files
from orchestration.runs.transforms.hydration import waiting


@dataclass
class Status:
    ledger: Ledger
    stale: dict[str, list[str]]
    """What `weir run` may build. A reader is listed though its parent may yet come out unchanged."""
    changed_files: list[str]
    blocked: list[CheckResult]
    rollback: str | None
    reasons: dict[str, str] = field(default_factory=dict)
    """Why each stale model is stale."""
    due: dict[str, str] = field(default_factory=dict)
    """Why each check, hook or exported file would run or be written, though no model were built."""
    whole: dict[str, str] = field(default_factory=dict)
    """Why each of these models, though it has periods, is built whole."""
    warehouse: str | None = None
    not_hydrated: dict[str, str] = field(default_factory=dict)
    hydration_notes: list[str] = field(default_factory=list)


def status(session: Session, select: str | list[str] | None = None) -> Status:
    ledger, blocked = session.ledger, session.warehouse.blocked()
    request = RunRequest(select=select)
    stale, reasons = explained_forecast(session, request)
    files = [
        session.workspace.shown(session.landing_folder(node) / name) + ("" if hash_ else " (removed)")
        for node in session.landing_tables
        for name, hash_ in sorted(changed_files(session, ledger, node).items())
    ]
    blocking = [check for check in blocked.ledger.checks if check.blocking] if blocked else []
    found = Status(ledger, stale, files, blocking, standing_rollback(session), reasons)
    found.whole = whole_models(session.project, ledger)
    if ledger.generation:
        planner, outside = session.planner(ledger, scope_of(session, request)), Outside(session, ledger)
        found.due = due_hooks(session.project, outside) | due_checks(planner, outside, session.started_at)
        found.due |= {
            f"the file of {name}": "it may not hold the published rows" for name in stale_exports(session)
        }
        found.warehouse = session.workspace.shown(file) if (file := session.warehouse.file) else None
    found.not_hydrated, found.hydration_notes = waiting(session.transforms)
    return found


def whole_models(project: Project, ledger: Ledger) -> dict[str, str]:
    """The models that read periods and are not built by period, with the reason. It takes a build to tell."""
    reasons = {
        node.name: node.whole_because
        or (node.name in ledger.tables and ledger.tables[node.name].whole_because)
        for node in project.models
        if node.period and any(project.nodes[name].period for name in node.parents)
    }
    return {name: reason for name, reason in reasons.items() if reason}


def every_run(project: Project, ledger: Ledger) -> dict[str, str]:
    """The models, checks and hooks that can never be skipped, with the reason."""
    reasons = {node.name: None if node.refresh else node.definition.unknown for node in project.models}
    names = (*reasons, *(check.key for check in project.checks), *project.hooks)
    reasons |= {name: reason for name in names if (reason := reason_for_always(ledger, name))}
    return {name: reason for name, reason in reasons.items() if reason}
