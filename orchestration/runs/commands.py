"""Starts a run, a check or a rollback in this process, with a second process recording it in Dagster."""

from dataclasses import replace

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.request import RunRequest
from orchestration.errors import UsageError
from orchestration.runs.calls import Progress
from orchestration.runs.dagster_sync.remote import RemoteHost
from orchestration.runs.forecast import forecast
from orchestration.runs.host import Host
from orchestration.runs.result import CheckRun, RefusedRunError, Rollback, RunResult
from orchestration.runs.run import run
from orchestration.runs.session import Session


def recorded_run(workspace: WorkspaceFolder, request: RunRequest, progress: Progress) -> RunResult:
    with RemoteHost(workspace, progress, request=request) as host:
        result = run(workspace, request, host)
    if isinstance(error := result.error, UsageError):
        refused = RefusedRunError(error.cause, place=error.place, fix=error.fix)
        refused.result = result
        raise refused
    return result


def plan(workspace: WorkspaceFolder, request: RunRequest, progress: Progress) -> RunResult:
    """Give what a run may build as its `built`, and build nothing."""
    session = Session(replace(workspace, target=request.target), request.variables, None, Host(progress))
    built = forecast(session, request)
    return RunResult(
        "unchanged", request.run_id, session.ledger.generation or None, built=built, dry_run=True
    )


def recorded_check(workspace: WorkspaceFolder, progress: Progress) -> CheckRun:
    from orchestration.runs.check import check_published

    with RemoteHost(workspace, progress, job="asset_checks") as host:
        result = check_published(workspace, RunRequest(), host)
    return CheckRun(result.generation, result.checks, result.notices)


def recorded_rollback(workspace: WorkspaceFolder, number: int | None, progress: Progress) -> Rollback:
    from orchestration.runs.rollback import roll_back

    with RemoteHost(workspace, progress, job="rollback") as host:
        result = roll_back(workspace, number, RunRequest(), host)
    outcome = "rolled_back" if result.rolled_back else "unchanged"
    return Rollback(outcome, result.run_id, result.generation, result.notices)
