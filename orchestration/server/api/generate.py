"""The routes of generated transforms. The endpoint, the model and the key are the server's, and never a request's."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from orchestration.errors import ConflictError
from orchestration.runs.transforms.generate import MAX_PROMPT, GeneratedDraft
from orchestration.server.api.arguments import TRANSFORM_NAME, Body, Line, Opened, TransformName
from orchestration.server.api.in_worker import in_worker
from orchestration.server.api.schemas import schema_of
from orchestration.server.api.transforms import Transform, described
from orchestration.server.problems import Problem, answered_with
from orchestration.transforms.generation.chat import ModelError
from orchestration.transforms.generation.endpoint import NotConfiguredError

router = APIRouter(tags=["transforms"])


class Generation(Body):
    """The flags of `weir transform generate`."""

    name: str = Field(pattern=TRANSFORM_NAME)
    inputs: list[Line] = Field(min_length=1, max_length=20, description="Each is `REF` or `ALIAS=REF`.")
    prompt: str = Field(min_length=1, max_length=MAX_PROMPT)
    send_rows: int = Field(0, ge=0, le=100, description="Of each input, without restricted columns.")
    repairs: int = Field(2, ge=0, le=10)
    timeout: float = Field(300, ge=1, le=3600, description="In seconds, for each request to the model.")
    replace: bool = Field(False, description="Write over a draft that is not accepted.")
    dry_run: bool = Field(False, description="Give the `messages`, and send nothing.")


class Acceptance(Body):
    by: Line = Field(description="Who has read the spec.")
    digest: Line = Field(description="The `digest` of the spec that they read. A stale one gets 409.")


@router.post("/transforms/generate", response_model=schema_of(GeneratedDraft))
@in_worker
def generate_transform(workspace: Opened, body: Generation) -> Any:
    """Have the server's language model write a draft. If it fails, or gives no valid spec, the answer is 502."""
    try:
        return workspace.transforms.generate(**body.model_dump())
    except NotConfiguredError as error:
        fix = f"{error.fix} Then start the server again."
        raise ConflictError(error.cause, place=error.place, fix=fix) from None
    except ModelError as error:
        raise Problem(error.cause, place=error.place, fix=error.fix, status=502) from None


@router.post("/transforms/{name}/accept", response_model=Transform)
@in_worker
def accept_transform(workspace: Opened, name: TransformName, body: Acceptance) -> Any:
    """Record that a person has read a spec, so that a draft may be built. One that fails to hydrate gets 422."""
    with answered_with(422):
        workspace.transforms.accept(name, by=body.by, digest=body.digest)
    return described(workspace, name)
