"""The routes of suggested mappings. The embedding model is the server's, and never a request's."""

import base64
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import Field

from orchestration.errors import UsageError
from orchestration.runs.transforms.suggest.choices import Choices
from orchestration.runs.transforms.suggest.new_files import LandedFile, UploadedFile
from orchestration.runs.transforms.suggest.results import InputFields, MappedDraft, SuggestedDraft
from orchestration.server.api.arguments import TRANSFORM_NAME, Body, Line, Opened
from orchestration.server.api.in_worker import in_worker
from orchestration.server.api.schemas import schema_of
from orchestration.server.problems import answered_with
from orchestration.workspace import Workspace

router = APIRouter(tags=["mappings"])

_MODEL = "WEIR_EMBEDDING_MODEL"
Text = Annotated[str, Field(max_length=100_000)]
ReaderSettings = Annotated[
    list[Line], Field(max_length=50, description="Of landing's reader.", examples=[["date_order=dmy"]])
]


class JoinBody(Body):
    input: Line = Field(description="The alias of an input after the first.")
    on: list[Text] = Field(description="Columns of the inputs before it.")
    key: list[Text] = Field([], description="Its own columns that must equal them. Default: `on`.")
    type: Literal["left", "inner"] = "left"


class MappingBody(Body):
    """A suggested mapping, as it came or corrected. With no `expression`, weir writes one from `source_field`."""

    target: Text
    kind: Literal["source", "literal", "context"] = "source"
    source_field: Text | None = None
    expression: Text | None = None
    value: bool | int | float | Text | None = Field(None, description="The literal, or the context key.")
    confidence: float = Field(1.0, ge=0, le=1)
    why: Text = ""
    source_fields: list[Text] = Field([])
    type: Line | None = None
    reviewed: bool = False


class Inputs(Body):
    inputs: list[Line] = Field(
        min_length=1,
        max_length=20,
        description="Published tables, or files of the workspace, each with or without `ALIAS=` before it.",
    )
    joins: list[JoinBody] = Field([], description="One that is left out is looked for.")
    read: ReaderSettings = Field([])


class Suggestion(Inputs):
    """The flags of `weir transform suggest`."""

    target: Line = Field(description="A JSON Schema, a contract or a file of example rows, in the workspace.")
    name: str | None = Field(None, pattern=TRANSFORM_NAME)
    tenant: Line | None = None


class Corrections(Suggestion):
    mappings: list[MappingBody] = Field(description="A field that is left out is not mapped.")


class Upload(Body):
    name: Line = Field(examples=["weather.schema.json"])
    base64: str = Field(description="The file's bytes.")
    replace: bool = Field(False, description="Write over another upload of this name.")


class Landing(Body):
    file: Line = Field(description="A file of the workspace.")
    read: ReaderSettings = Field([])


@contextlib.contextmanager
def _within(workspace: Workspace) -> Iterator[None]:
    """Paths start at the workspace, in a request and in its answer. A worker has no other call to disturb."""
    if (model := os.environ.get(_MODEL)) and Path(model).is_dir():
        os.environ[_MODEL] = str(Path(model).absolute())
    with contextlib.chdir(workspace.root), answered_with(422):
        yield


@router.post("/transforms/suggest", response_model=schema_of(SuggestedDraft))
@in_worker
def suggest_mappings(workspace: Opened, body: Suggestion) -> Any:
    """Suggest a mapping for each field of a target, and try them. To keep the `spec`, post it to `/transforms`."""
    with _within(workspace):
        return workspace.suggest_mappings(**body.model_dump(), confined=True)


@router.post("/mappings/try", response_model=schema_of(MappedDraft))
@in_worker
def try_mappings(workspace: Opened, body: Corrections) -> Any:
    """Make a draft of these mappings, and try it on sample rows. A bad expression is the `trial`'s `error`."""
    with _within(workspace):
        return workspace.draft_mappings(**body.model_dump(), confined=True)


@router.post("/mappings/fields", response_model=schema_of(InputFields))
@in_worker
def list_input_fields(workspace: Opened, body: Inputs) -> Any:
    """The fields of some inputs once they are joined, with sample values."""
    with _within(workspace):
        return workspace.input_fields(**body.model_dump(), confined=True)


@router.get("/mappings/choices", response_model=schema_of(Choices))
@in_worker
def list_choices(workspace: Opened) -> Any:
    """The tables and the files that can be inputs or targets."""
    return workspace.transforms.choices()


@router.post("/mappings/uploads", response_model=schema_of(UploadedFile), status_code=201)
@in_worker
def upload_target(workspace: Opened, body: Upload) -> Any:
    """Save a target in the workspace's `uploads/`. If another file there has its name, the answer is 409."""
    try:
        content = base64.b64decode(body.base64, validate=True)
    except ValueError:
        raise UsageError("This is not Base64.", place="body.base64", fix="Encode the file's bytes.") from None
    with _within(workspace):
        return workspace.transforms.upload(body.name, content, replace=body.replace)


@router.post("/mappings/landing", response_model=schema_of(LandedFile))
@in_worker
def land_input(workspace: Opened, body: Landing) -> Any:
    """Make a landing table of a file, unless it is a table's already. A transform hydrates only against tables."""
    with _within(workspace):
        return workspace.transforms.land(body.file, read=body.read)
