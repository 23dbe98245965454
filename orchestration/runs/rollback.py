"""Goes back to an earlier generation, by publishing it again."""

import contextlib
from typing import Any

from orchestration.core.cancelling import last_chance_to_cancel
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger
from orchestration.core.request import RunRequest
from orchestration.engines.choose import remember_target
from orchestration.engines.journal import JournalEntry
from orchestration.engines.warehouse import Generation
from orchestration.errors import UsageError, WeirError
from orchestration.runs.alerts.alerting import alerting
from orchestration.runs.artifacts import link_published
from orchestration.runs.exports import write_exports
from orchestration.runs.host import Host
from orchestration.runs.resolve import state_after
from orchestration.runs.result import RunResult
from orchestration.runs.session import Session


def roll_back(workspace: WorkspaceFolder, number: int | None, request: RunRequest, host: Host) -> RunResult:
    """Publish a kept generation again: by default, the one before. It works on a broken project too."""
    session = Session(workspace, host=host, run_id=request.run_id)
    warehouse = session.warehouse
    with (
        alerting(session, "rollback") as alerts,
        warehouse.writing(lambda: host.progress("Waiting for another run")),
    ):
        current = warehouse.require_published()
        remember_target(workspace, warehouse)
        if number is None and not current.ledger.previous:
            raise UsageError(
                f"Generation {current.ledger.generation} is the first, so there is none to go back to.",
                fix="`weir history` lists the generations.",
            )
        wanted = warehouse.generation(current.ledger.previous if number is None else number)
        result = RunResult("unchanged", request.run_id, wanted.ledger.generation, checks=wanted.ledger.checks)
        result.ledger = wanted.ledger
        last_chance_to_cancel()
        if wanted != current:
            host.begin(request)
            entry = JournalEntry(
                "rolled_back", request.run_id, result.generation, undone=_undone(current, wanted.ledger)
            )
            # The entry comes first: a crash in between must not leave the sensor free to undo the rollback.
            warehouse.journal.append(entry)
            warehouse.point_at(wanted)
            warehouse.forget_blocked()
            result.notices += write_exports(session)
            link_published(workspace, warehouse)
            result.outcome, result.rolled_back = "published", True
        with contextlib.suppress(WeirError, OSError):
            result.state = state_after(Session.as_published(workspace, host, request.run_id), result)
        alerts.enter(result)
        host.finish(result)
    return result


def _undone(abandoned: Generation, restored: Ledger) -> dict[str, Any]:
    """List the files and rules that only the abandoned generation had."""
    try:
        ledger = abandoned.ledger
    except WeirError:
        return {}
    files = [
        [source, name, hash_]
        for source, records in ledger.files.items()
        for name in records.keys() | restored.files.get(source, {}).keys()
        if (hash_ := records.get(name, {}).get("hash"))
        != restored.files.get(source, {}).get(name, {}).get("hash")
    ]
    rules = [
        [name, rule]
        for name, table in ledger.tables.items()
        for rule in table.rules
        if name in restored.tables and rule not in restored.tables[name].rules
    ]
    return {"files": files, "rules": rules}


def standing_rollback(session: Session) -> str | None:
    """Say why an unattended run must wait: it would publish again what a person has rolled back."""
    entries = session.warehouse.journal.entries()
    since = next((i for i in range(len(entries), 0, -1) if entries[i - 1].outcome == "published"), 0)
    nodes = session.project.nodes
    for entry in (entry for entry in entries[since:] if entry.outcome == "rolled_back"):
        for source, name, hash_ in entry.undone.get("files", []):
            published = session.ledger.files.get(source, {}).get(name, {}).get("hash")
            if source in nodes and session.landing_files(nodes[source]).get(name) == hash_ != published:
                return f"{name} of {source} was rolled back, and is still as it was"
        for name, rule in entry.undone.get("rules", []):
            table = session.ledger.tables.get(name)
            if name in nodes and nodes[name].rule == rule and not (table and rule in table.rules):
                return f"the rule of {name} was rolled back, and is still in the project"
    return None
