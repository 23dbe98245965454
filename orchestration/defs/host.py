"""A run inside a Dagster op: the UI's button, a backfill, the schedule or the sensor."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from orchestration.core.request import RunRequest
from orchestration.defs.events import RequestedAssets, record
from orchestration.defs.extras import hooks
from orchestration.errors import WeirError
from orchestration.runners.job import Job, Report
from orchestration.runs.host import Host
from orchestration.runs.run import running
from orchestration.workspace import Workspace


def call_service(context: dg.OpExecutionContext, workspace: Workspace, name: str, payload: Any) -> Any:
    services = {key: service for found in hooks("SERVICES") for key, service in found.items()}
    return services[name](context, workspace, payload)


class OpHost(Host):
    def __init__(self, context: dg.OpExecutionContext, workspace: Workspace) -> None:
        super().__init__(context.log.info)
        self._context = context
        self._workspace = workspace

    def tag(self, tags: dict[str, str]) -> None:
        self._context.instance.add_run_tags(self._context.run_id, tags)

    def launch_step(self, job: "Job", model: str) -> "Report":
        return self.call("runner", (str(job.folder), [model, job.name]))

    def call(self, service: str, payload: Any) -> Any:
        return call_service(self._context, self._workspace, service, payload)


def run_in_op(
    context: dg.OpExecutionContext,
    workspace: Workspace,
    request: RunRequest,
    asked: RequestedAssets | None = None,
) -> Iterator[Any]:
    """Do a run, and yield its events while the writer's lock is still held."""
    request.run_id = context.run_id
    with running(workspace, request, OpHost(context, workspace)) as result:
        yield from record(context, workspace, result, asked)


def check_in_op(context: dg.OpExecutionContext, workspace: Workspace) -> Iterator[Any]:
    from orchestration.runs.check import check_published

    try:
        result = check_published(workspace, RunRequest(run_id=context.run_id), OpHost(context, workspace))
    except WeirError as error:
        raise dg.Failure(str(error), allow_retries=False) from None
    yield from record(context, workspace, result)
