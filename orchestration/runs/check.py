"""Evaluates every check on the published generation, and builds nothing."""

from orchestration.core.cancelling import last_chance_to_cancel
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.request import RunRequest
from orchestration.runs import gate, pipeline
from orchestration.runs.alerts.alerting import alerting
from orchestration.runs.host import Host
from orchestration.runs.resolve import state_after
from orchestration.runs.result import RunOutcome, RunResult
from orchestration.runs.session import Session


def check_published(workspace: WorkspaceFolder, request: RunRequest, host: Host) -> RunResult:
    """Evaluate today's checks on the generation's data, with its waivers. `blocked` means that one fails.

    They run on a throwaway copy, since a dbt test stores its failing rows.
    """
    with alerting(Session(workspace, host=host, run_id=request.run_id), "check") as alerts:
        alerts.session = Session.as_published(workspace, host, request.run_id)
        result = _evaluate(alerts.session, request, host)
        alerts.enter(result)
        host.finish(result)
    return result


def _evaluate(session: Session, request: RunRequest, host: Host) -> RunResult:
    session.warehouse.require_published()
    host.expect_work()
    with pipeline.open_candidate(session) as candidate:
        host.begin(request)
        checks = pipeline.check(session, candidate, everything=True)
        gate.apply_waivers(candidate.ledger, request)
    last_chance_to_cancel()
    outcome: RunOutcome = "blocked" if any(check.blocking for check in checks) else "unchanged"
    ledger = session.ledger
    result = RunResult(
        outcome, request.run_id, ledger.generation, checks=checks, ledger=ledger, checks_only=True
    )
    if unbuilt := sorted({check.model for check in session.project.checks} - session.ledger.tables.keys()):
        result.notices.append(f"Not published, and so not checked: {', '.join(unbuilt)}.")
    result.state = state_after(session, result)
    return result
