"""The routes of transforms, and of the patterns that their steps use."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import Field, JsonValue

from orchestration.core.request import RunRequest
from orchestration.errors import WeirError
from orchestration.runs.library import PatternInfo
from orchestration.runs.transforms import lifecycle
from orchestration.runs.transforms.results import DeletedTransform, LogLine, TransformInfo, TransformRun
from orchestration.server.api.answers import Json
from orchestration.server.api.arguments import TRANSFORM_NAME, Body, Line, Opened, Paging, TransformName
from orchestration.server.api.in_worker import in_worker
from orchestration.server.api.runs import Run, accepted
from orchestration.server.api.schemas import extended, page_of, schema_of
from orchestration.server.masking import Masking
from orchestration.server.problems import answered_with
from orchestration.workspace import Workspace

router = APIRouter(tags=["transforms"])

_ALL_RUNS = 100_000
_EXAMPLE = {"inputs": {"orders": "orders"}, "transformations": [{"filter": "amount > 0"}]}
Spec = Annotated[
    dict[str, JsonValue] | str,
    Field(description="The spec, as an object or as YAML text.", examples=[_EXAMPLE]),
]
Transform = extended("Transform", TransformInfo, spec=dict[str, Any] | None, spec_text=str | None)


class NewTransform(Body):
    name: str | None = Field(
        default=None,
        pattern=TRANSFORM_NAME,
        description="Default: the spec's `name`.",
        examples=["paid_orders"],
    )
    spec: Spec


class EditedTransform(Body):
    spec: Spec
    version: Line = Field(description="The `version` that was read. A stale one gets 409.")


class Trigger(Body):
    full_refresh: bool = Field(default=False, description="Discard its history and watermarks.")


def described(workspace: Workspace, name: str) -> dict[str, Any]:
    """Give a transform with its spec. The version is that of this very text."""
    shown = Masking(workspace).transform(workspace.transforms.show(name).to_json())
    spec = workspace.transforms.spec(name)
    return shown | {"version": spec.version, "spec": spec.to_json()["spec"], "spec_text": spec.text}


@router.get("/transform-patterns", response_model=page_of(PatternInfo))
@in_worker
def list_patterns(workspace: Opened, paging: Paging) -> Any:
    """The patterns that a transform's steps can use, with their parameters."""
    return paging.of(workspace.patterns())


@router.get("/transform-patterns/{id}", response_model=schema_of(PatternInfo))
@in_worker
def read_pattern(workspace: Opened, id: TransformName) -> Any:
    """One pattern."""
    with answered_with(404):
        return workspace.patterns(id)[0]


@router.get("/transforms", response_model=page_of(TransformInfo))
@in_worker
def list_transforms(workspace: Opened, paging: Paging) -> Any:
    """The transforms, by name."""
    page = paging.of(sorted(workspace.transforms.list(), key=lambda item: item.name))
    return page | {"items": list(map(Masking(workspace).transform, page["items"]))}


@router.post("/transforms", response_model=Transform, status_code=201)
@in_worker
def create_transform(workspace: Opened, body: NewTransform) -> Any:
    """Save a new spec, as a draft. It may name no Python, URL or Jinja, and no file outside the workspace."""
    with answered_with(422):
        saved = workspace.transforms.create(body.spec, body.name, confined=True)
    return described(workspace, saved.name)


@router.get("/transforms/{name}", response_model=Transform)
@in_worker
def read_transform(workspace: Opened, name: TransformName) -> Any:
    """A transform, with its spec and the `version` that an update must give."""
    return described(workspace, name)


@router.put("/transforms/{name}", response_model=Transform)
@in_worker
def update_transform(workspace: Opened, name: TransformName, body: EditedTransform) -> Any:
    """Replace a spec. Its stage stays, and its artifact goes on running until the new spec hydrates."""
    with answered_with(422):
        workspace.transforms.update(name, body.spec, version=body.version, confined=True)
    return described(workspace, name)


@router.delete("/transforms/{name}", response_model=schema_of(DeletedTransform))
@in_worker
def delete_transform(
    workspace: Opened,
    name: TransformName,
    cascade_lakehouse: Annotated[bool, Query(description="Drop its output first.")] = False,
) -> Any:
    """Delete a spec. Its table stays, unless it is dropped first. If that fails, the answer is 409 and nothing goes."""
    with answered_with(409):
        return workspace.transforms.delete(name, drop_output=cascade_lakehouse)


@router.post("/transforms/{name}/hydrate", response_model=Transform)
@in_worker
def hydrate_transform(workspace: Opened, name: TransformName) -> Any:
    """Compile a spec into dbt models. One that fails gets 422, and keeps the artifact that it had."""
    [found] = workspace.transforms.hydrate(name)
    if error := found.error:
        kept = f" Its artifact {found.artifact} stays current." if found.artifact else ""
        with answered_with(422):
            raise WeirError(f"{name} was not hydrated.{kept} {error.cause}", place=error.place, fix=error.fix)
    return described(workspace, name)


@router.post("/transforms/{name}/promote", response_model=Transform)
@in_worker
def promote_transform(workspace: Opened, name: TransformName) -> Any:
    """Hydrate a transform and make it ready, which starts its schedule."""
    workspace.transforms.promote(name)
    return described(workspace, name)


@router.post("/transforms/{name}/retire", response_model=Transform)
@in_worker
def retire_transform(workspace: Opened, name: TransformName) -> Any:
    """Stop running a transform. Its spec and its table stay."""
    workspace.transforms.retire(name)
    return described(workspace, name)


@router.post("/transforms/{name}/trigger", response_model=Run, status_code=202)
def trigger_transform(
    request: Request, workspace: Opened, name: TransformName, body: Trigger | None = None
) -> Json:
    """Start a run that builds a transform, stale or not. Follow it under `/runs`."""
    options = (body or Trigger()).model_dump(exclude_unset=True)
    asked = request.app.state.workers.call(_trigger_request, workspace, name, options)
    options |= {"target": asked.target} if asked and asked.target else {}
    return accepted(request.app.state.runs.start(workspace, asked, options, name))


def _trigger_request(workspace: Workspace, name: str, options: dict[str, Any]) -> RunRequest | None:
    entry = lifecycle.require_startable(workspace.current(), name)
    return workspace.transforms.request(**options) if entry.creates_table else None


@router.get("/transforms/{name}/runs", response_model=page_of(TransformRun))
@in_worker
def list_transform_runs(workspace: Opened, name: TransformName, paging: Paging) -> Any:
    """The runs that built a transform or set out to, however they were started, newest first."""
    return paging.of(workspace.transforms.runs(name, _ALL_RUNS))


@router.get(
    "/transforms/{name}/logs",
    response_model=extended("TransformLogPage", page_of(LogLine), run_id=str | None, outcome=str),
)
@in_worker
def read_transform_log(
    workspace: Opened,
    name: TransformName,
    paging: Paging,
    run_id: Annotated[Line | None, Query(description="Or its start. Default: the last run.")] = None,
) -> Any:
    """What a run of a transform logged, from Dagster's storage."""
    log = Masking(workspace).log(workspace.transforms.logs(name, run_id).to_json())
    return paging.of(log.pop("lines")) | log
