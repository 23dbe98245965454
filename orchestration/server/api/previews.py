"""The routes of previews, and of their publishing."""

from pathlib import Path as FilePath
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from pydantic import Field

from orchestration.errors import UsageError
from orchestration.runs.diff import Diff
from orchestration.runs.previews.results import Preview
from orchestration.runs.previews.stored import DroppedPreview, KeptPreview, describe_preview, find_preview
from orchestration.runs.result import RunResult
from orchestration.server.api.arguments import ONE_LINE, TARGET_NAME, Body, Line, Opened, Paging, RunOptions
from orchestration.server.api.in_worker import in_worker
from orchestration.server.api.schemas import extended, page_of, schema_of
from orchestration.server.masking import Masking
from orchestration.server.problems import Problem

router = APIRouter(tags=["previews"])

PreviewName = Annotated[
    str, Path(max_length=255, pattern=ONE_LINE, description="It may have slashes, as a branch's name does.")
]
_Reviewed = extended("ReviewedPreview", KeptPreview, review=schema_of(Diff))


class NewPreview(RunOptions):
    name: str | None = Field(
        default=None, max_length=255, pattern=ONE_LINE, description="Default: the git branch's."
    )
    base: str | None = Field(default=None, pattern=TARGET_NAME, description="Another target to start from.")


class Publisher(Body):
    by: Line | None = Field(default=None, description="For the history. Default: the server's login name.")


@router.get("/previews", response_model=page_of(KeptPreview))
@in_worker
def list_previews(workspace: Opened, paging: Paging) -> Any:
    """The previews that are kept, newest first."""
    return paging.of(workspace.previews()[::-1])


@router.post("/previews", response_model=schema_of(Preview), status_code=201)
@in_worker
def create_preview(workspace: Opened, body: NewPreview | None = None) -> Any:
    """Build, check and compare what the working tree changes, and publish nothing. The answer comes when it is done.

    Read its `outcome`: a preview that is `blocked`, or has `failed`, is an answer too.
    """
    options = (body or NewPreview()).model_dump()
    if options["base"] and FilePath(options["base"]).is_file():
        raise UsageError(
            "The base must be a target.", place="body.base", fix="For a file, use `weir preview`."
        )
    return Masking(workspace, workspace.request(vars=options["vars"])).result(workspace.preview(**options))


@router.post("/previews/{name:path}/publish", response_model=schema_of(RunResult))
@in_worker
def publish_preview(workspace: Opened, name: PreviewName, body: Publisher | None = None) -> Any:
    """Publish exactly the rows of a preview. One that is blocked, or whose base is no longer published, gets 409."""
    _kept(workspace, name)
    try:
        result = workspace.publish(name, by=body.by if body else None)
    except UsageError as error:
        raise Problem(error.cause, place=error.place, fix=error.fix, status=409) from None
    if result.error:
        raise result.error
    return Masking(workspace).result(result)


@router.get("/previews/{name:path}", response_model=_Reviewed)
@in_worker
def read_preview(
    workspace: Opened,
    name: PreviewName,
    rows: Annotated[int, Query(ge=0, le=100, description="The most differing rows to give of a table.")] = 20,
) -> Any:
    """A preview, and what it changes."""
    return _kept(workspace, name).to_json() | {"review": workspace.diff(preview=name, limit=rows).to_json()}


@router.delete("/previews/{name:path}", response_model=schema_of(DroppedPreview))
@in_worker
def drop_preview(workspace: Opened, name: PreviewName) -> Any:
    """Drop a preview."""
    _kept(workspace, name)
    return workspace.drop_preview(name)


def _kept(workspace: Opened, name: str) -> KeptPreview:
    try:
        warehouse, preview = find_preview(workspace.current(), name)
    except UsageError as error:
        raise Problem(error.cause, place=error.place, fix=error.fix, status=404) from None
    return describe_preview(preview, warehouse)
