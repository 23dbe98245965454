"""Which checks and hooks have to run again, judged from the ledger alone."""

from datetime import datetime

from orchestration.core.ledger import Ledger
from orchestration.core.planner import Planner
from orchestration.core.project import Check, Project
from orchestration.core.storage import digest
from orchestration.runs.outside import Outside


def check_version(check: Check, project: Project, ledger: Ledger) -> str | None:
    """A hash of the check's rule and of its parents, or None while some of them are not built."""
    if any(name not in ledger.tables for name in (check.model, *check.parents)):
        return None
    tables = [ledger.tables[name] for name in check.parents]
    if check.kind == "unit":
        return digest(check.rule, project.nodes[check.model].rule, [table.columns for table in tables])
    return digest(check.rule, [table.checksum for table in tables])


def waits(check: Check, planner: Planner) -> bool:
    """A model that this run leaves stale is checked when it is built."""
    node = planner.project.nodes[check.model]
    return node.name not in planner.scope.selected and not node.is_source and planner.is_stale(node)


def why_check_is_due(check: Check, version: str, ledger: Ledger, outside: Outside) -> str | None:
    if reason := outside.why_due(check.key, check.definition):
        return reason
    return None if ledger.seen[check.key].parents == version else "what it checks has changed"


def due_checks(planner: Planner, outside: Outside, now: datetime) -> dict[str, str]:
    """Why each check, by its key, would be evaluated though nothing were built."""
    project, ledger = planner.project, planner.ledger
    due = {
        f"{result.name} on {result.model}": "time has passed"
        for result in ledger.checks
        if result.expires and datetime.fromisoformat(result.expires) < now
    }
    for check in project.checks:
        version = check_version(check, project, ledger)
        is_asked = (
            check.model in planner.scope.selected and check.unique_id not in planner.scope.excluded_checks
        )
        if version and is_asked and (reason := why_check_is_due(check, version, ledger, outside)):
            due[check.key] = reason
    return due


def due_hooks(project: Project, outside: Outside) -> dict[str, str]:
    """Why the start hooks or the end hooks would do something that they have not done yet."""
    reasons = {kind: outside.why_due(kind, definition) for kind, definition in project.hooks.items()}
    return {kind: reason for kind, reason in reasons.items() if reason}
