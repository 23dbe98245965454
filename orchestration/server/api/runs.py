"""The routes of runs: start one, read it, follow its log, cancel it."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Query, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent

from orchestration.core.request import RunRequest
from orchestration.core.results import as_json
from orchestration.errors import ConflictError, NotFoundError
from orchestration.runs.result import RunResult
from orchestration.runs.transforms.results import LogLine, TransformLog
from orchestration.server.api.answers import Json
from orchestration.server.api.arguments import Opened, Paging, RunOptions
from orchestration.server.api.guards import PREFIX
from orchestration.server.api.schemas import extended, page_of, schema_of
from orchestration.server.problems import answered_with
from orchestration.server.runs.records import RunFolder, RunRecord, RunStatus
from orchestration.workspace import Workspace

router = APIRouter(tags=["runs"])

_POLL_SECONDS = 0.1
Run = extended("Run", RunRecord, result=schema_of(RunResult | TransformLog | None))
_JSON_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}}
    for status in ("4XX", "5XX")
}
"""FastAPI would describe a stream's errors as streams too."""
Wait = Annotated[float, Query(ge=0, le=300, description="Seconds to wait for the run to end.")]


async def _found(request: Request, run_id: Annotated[str, Path(max_length=100)]) -> RunFolder:
    """Neither this nor a cancel takes one of FastAPI's threads, as all may be waiting for the run to end."""
    if folder := request.app.state.runs.records.find(run_id):
        return folder
    raise NotFoundError(
        "There is no run with this id.", fix="GET /runs lists those that the API has started."
    )


Found = Annotated[RunFolder, Depends(_found)]


def accepted(record: RunRecord) -> Json:
    """Answer a request that has started a run."""
    return Json(as_json(record) | {"result": None}, 202, {"Location": f"{PREFIX}/runs/{record.run_id}"})


@router.post("/runs", response_model=Run, status_code=202)
def start_run(request: Request, workspace: Opened, body: RunOptions | None = None) -> Json:
    """Build what is stale, check it and publish it. The answer comes at once, and runs take turns in order."""
    options = (body or RunOptions()).model_dump(exclude_unset=True)
    asked = request.app.state.workers.call(_run_request, workspace, options)
    options |= {"target": asked.target} if asked.target else {}
    return accepted(request.app.state.runs.start(workspace, asked, options))


def _run_request(workspace: Workspace, options: dict[str, Any]) -> RunRequest:
    with answered_with(422):
        return workspace.request(**options)


@router.get("/runs", response_model=page_of(RunRecord))
def list_runs(request: Request, paging: Paging, status: RunStatus | None = None) -> Json:
    """The runs that the API has started, newest first."""
    return Json(
        paging.of([run for run in request.app.state.runs.records.all() if status in (None, run.status)])
    )


@router.get("/runs/{run_id}", response_model=Run)
async def read_run(folder: Found, wait: Wait = 0) -> Json:
    """A run. Once it is over, its `result` is what `weir run --json` prints."""
    return Json(await _after_waiting(folder, wait))


@router.post("/runs/{run_id}/cancel", response_model=Run, status_code=202)
async def cancel_run(request: Request, folder: Found, wait: Wait = 0) -> Json:
    """Cancel a run, so that it publishes nothing. One that has already reached its publish completes."""
    record = folder.require()
    if record.is_over and record.status != "cancelled":
        raise ConflictError(f"The run has already {record.status}.", fix="`weir rollback` undoes a publish.")
    await asyncio.to_thread(request.app.state.runs.cancel, record.run_id)
    return Json(await _after_waiting(folder, wait), 202)


async def _after_waiting(folder: RunFolder, seconds: float) -> dict[str, Any]:
    deadline = time.monotonic() + seconds
    while not (record := folder.require()).is_over and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
    return as_json(record) | {"result": folder.result() if record.is_over else None}


@router.get("/runs/{run_id}/logs", response_model=page_of(LogLine))
def read_run_log(folder: Found, paging: Paging) -> Json:
    """What a run has logged so far, oldest first."""
    return Json(paging.of(folder.lines()))


@router.get("/runs/{run_id}/logs/stream", response_class=EventSourceResponse, responses=_JSON_REFUSALS)
async def follow_run_log(
    folder: Found, last_event_id: Annotated[int, Header(ge=0, le=1_000_000)] = 0
) -> AsyncIterator[ServerSentEvent]:
    """Follow a run as server-sent events: a `log` event for each line, and then an `end` event with the run."""
    sent = last_event_id
    while True:
        record = folder.require()
        for line in folder.lines()[sent:]:
            sent += 1
            yield ServerSentEvent(event="log", id=str(sent), data=line)
        if record.is_over:
            yield ServerSentEvent(event="end", data=as_json(record))
            return
        await asyncio.sleep(_POLL_SECONDS)
