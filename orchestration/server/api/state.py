"""The routes that read what is published: status, generations, checks and impact."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query

from orchestration.core.checks import CheckResult
from orchestration.errors import NotFoundError, WeirError
from orchestration.lineage.generations import generation_of, graph_of
from orchestration.lineage.secret_names import SecretNames
from orchestration.runs.history import HistoryEntry
from orchestration.runs.lineage_commands import Impact
from orchestration.runs.query import choose_generation
from orchestration.runs.state import workspace_state
from orchestration.runs.status import Status
from orchestration.server.api.arguments import ONE_LINE, Opened, Paging, Word
from orchestration.server.api.in_worker import in_worker
from orchestration.server.api.schemas import page_of, schema_of
from orchestration.server.masking import Masking
from orchestration.server.problems import answered_with

router = APIRouter(tags=["state"])

_ALL = 1 << 40
Generation = Annotated[int | None, Query(ge=1, le=_ALL, description="A generation that is still kept.")]


@router.get("/status", response_model=schema_of(Status))
@in_worker
def read_status(workspace: Opened, select: Annotated[list[Word] | None, Query()] = None) -> Any:
    """What is published, stale, blocked or failed, as `weir status` gives it."""
    return Masking(workspace).status(workspace.status(select))


@router.get("/generations", response_model=page_of(HistoryEntry))
@in_worker
def list_generations(workspace: Opened, paging: Paging) -> Any:
    """The generations that have been published, newest first."""
    return paging.of(_generations(workspace))


@router.get("/generations/{number}", response_model=schema_of(HistoryEntry))
@in_worker
def read_generation(workspace: Opened, number: Annotated[int, Path(ge=1, le=_ALL)]) -> Any:
    """What one generation's run built, with its warnings and waivers."""
    if found := next((entry for entry in _generations(workspace) if entry.generation == number), None):
        return found
    raise NotFoundError(f"There is no generation {number}.", fix="GET /generations lists them.")


def _generations(workspace: Opened) -> list[HistoryEntry]:
    return [
        entry for entry in reversed(workspace.history(_ALL)) if entry.outcome in ("published", "restored")
    ]


@router.get("/history", response_model=page_of(HistoryEntry))
@in_worker
def list_history(workspace: Opened, paging: Paging) -> Any:
    """Every run that built something or failed, however it was started, and every rollback. The newest is first."""
    page = paging.of(workspace.history(_ALL)[::-1])
    return page | {"items": list(map(Masking(workspace).history_entry, page["items"]))}


@router.get("/checks", response_model=page_of(CheckResult))
@in_worker
def list_checks(
    workspace: Opened,
    paging: Paging,
    model: Annotated[str | None, Query(max_length=1000)] = None,
    passed: bool | None = None,
    generation: Generation = None,
    candidate: Annotated[bool, Query(description="Those of the last blocked candidate.")] = False,
) -> Any:
    """Each check's standing result, as Dagster shows it. One that has blocked a run stays failed until resolved."""
    if generation or candidate:
        with answered_with(404):
            checks = choose_generation(workspace.current(), generation, candidate, None).ledger.checks
    else:
        checks = workspace_state(workspace.session()).checks
    return paging.of([c for c in checks if model in (None, c.model) and passed in (None, c.passed)])


@router.get("/impact", response_model=schema_of(Impact))
@in_worker
def read_impact(
    workspace: Opened,
    field: Annotated[str, Query(max_length=1000, pattern=ONE_LINE, description="`TABLE.COLUMN`.")],
    upstream: Annotated[bool, Query(description="Give what it came from.")] = False,
    candidate: bool = False,
    full_paths: bool = False,
) -> Any:
    """What a field can affect, or what it came from, as `weir impact` gives it."""
    names = SecretNames(graph_of(generation_of(workspace.current(), candidate=candidate).ledger))
    try:
        found = workspace.impact(field, upstream=upstream, candidate=candidate, full_paths=full_paths)
    except WeirError as error:
        raise NotFoundError(
            names.text(error.cause), place="query.field", fix=names.texts(error.fix)
        ) from None
    return names.texts(found.to_json())
