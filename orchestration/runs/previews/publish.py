"""Publishes a preview as it is. It is a run whose candidate is a copy of the preview, so a kill loses neither."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial

from orchestration.core.cancelling import last_chance_to_cancel
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger, Publication
from orchestration.core.request import RunRequest
from orchestration.core.scope import RunScope
from orchestration.engines import artifact_files
from orchestration.engines.choose import open_warehouse
from orchestration.engines.journal import now
from orchestration.engines.previews import PreviewRecord, StoredPreview
from orchestration.engines.warehouse import Warehouse
from orchestration.errors import UsageError
from orchestration.runs.calls import Progress
from orchestration.runs.dagster_sync.remote import RemoteHost
from orchestration.runs.gate import current_user
from orchestration.runs.host import Host
from orchestration.runs.previews.stored import find_preview, refusal
from orchestration.runs.result import RefusedRunError, RunResult
from orchestration.runs.run import begin, only_a_notice, running
from orchestration.runs.session import Session
from orchestration.runs.transforms.hydration import refresh
from orchestration.transforms.hydration.discovery import discover
from orchestration.transforms.hydration.store import TransformStore

JOB = "publish"


def recorded_publish(workspace: WorkspaceFolder, name: str, by: str | None, progress: Progress) -> RunResult:
    """Publish a preview, with a second process recording that in Dagster. A refusal is raised."""
    request = RunRequest(target=workspace.target)
    with (
        RemoteHost(workspace, progress, job=JOB) as host,
        publishing(workspace, name, by, request, host) as result,
    ):
        host.finish(result)
    if isinstance(error := result.error, UsageError):
        refused = RefusedRunError(error.cause, place=error.place, fix=error.fix)
        refused.result = result
        raise refused
    return result


@contextlib.contextmanager
def publishing(
    workspace: WorkspaceFolder, name: str, by: str | None, request: RunRequest, host: Host
) -> Iterator[RunResult]:
    """Publish a preview, and keep the writer's lock while the caller records the result."""
    folder = replace(workspace, target=request.target)
    try:
        # A refusal need not wait for the lock, nor change which target is remembered.
        warehouse, preview = find_preview(folder, name)
        _require_publishable(preview, warehouse)
    except UsageError as error:
        published = open_warehouse(folder).published()
        yield RunResult("failed", request.run_id, published.number if published else None, error=error)
        return
    request = replace(request, variables=preview.generation.ledger.variables)
    attempt = partial(_attempt, preview.key, (by or "").strip() or current_user())
    with running(workspace, request, host, attempt) as result:
        yield result


def _require_publishable(preview: StoredPreview, warehouse: Warehouse) -> None:
    if not _is_published(preview, warehouse) and (error := refusal(preview, warehouse)):
        error.cause = f"The preview '{preview.record.name}' cannot be published. {error.cause}"
        raise error


def _is_published(preview: StoredPreview, warehouse: Warehouse) -> bool:
    """Whether an earlier command published it, and was stopped before it dropped it."""
    publication = published.ledger.publication if (published := warehouse.published()) else None
    return publication is not None and publication.preview_run_id == preview.generation.ledger.run_id


def _attempt(key: str, by: str, session: Session, request: RunRequest) -> RunResult:
    warehouse = session.warehouse
    preview = next((each for each in warehouse.previews.current() if each.key == key), None)
    if preview is None:
        raise UsageError(
            "The preview was replaced, dropped or published while this waited for another run.",
            fix="`weir preview --list` shows what is kept, and `weir history` what was published.",
        )
    _require_publishable(preview, warehouse)
    if _is_published(preview, warehouse):
        result = RunResult("unchanged", request.run_id, checks=session.ledger.checks, ledger=session.ledger)
    else:
        begin(session, replace(request, tags=request.tags | {"weir/preview": preview.record.name}))
        result = _publish(session, preview, by)
    _tidy_up(session, preview, result)
    return result


def _publish(session: Session, preview: StoredPreview, by: str) -> RunResult:
    warehouse, record, ledger = session.warehouse, preview.record, preview.generation.ledger.copy()
    result = RunResult("published", session.run_id, checks=ledger.checks, ledger=ledger)
    result.built, result.skipped, result.landed = record.built, record.skipped, record.landed
    folder = preview.generation.artifacts()
    artifacts = artifact_files.read(folder.parent) if folder else {}
    with warehouse.candidate(ledger.catalog, preview.generation) as database:
        artifact_files.write(database.folder, artifacts)
        last_chance_to_cancel()
        if session.published and ledger.content == session.ledger.content:
            ledger.stand_for(session.ledger)
            session.published.save(ledger, database)
            result.outcome = "unchanged"
            return result
        previewed_at = datetime.fromisoformat(record.created_at).isoformat(timespec="seconds")
        ledger.publication = Publication(record.name, by, record.created_by, previewed_at, ledger.run_id)
        _renumber(ledger, warehouse.next_number(), session.run_id)
        session.host.progress(f"Publishing generation {ledger.generation}")
        warehouse.publish(database, ledger)
    return result


def _renumber(ledger: Ledger, number: int, run_id: str) -> None:
    """Give what the preview made to this run and generation. A run that was rolled back may have had its number."""
    for table in (*ledger.tables.values(), *ledger.retained.values()):
        for part in table.slices.values():
            if part.run_id == ledger.run_id:
                part.run_id, part.generation = run_id, number
    for waiver in ledger.waivers:
        if waiver.run_id == ledger.run_id:
            waiver.run_id = run_id
    ledger.generation, ledger.run_id, ledger.created_at = number, run_id, now()


def _tidy_up(session: Session, preview: StoredPreview, result: RunResult) -> None:
    warehouse, record = session.warehouse, preview.record
    with only_a_notice(result, "The blocked candidate could not be removed"):
        if not _has_been_overtaken(record, warehouse):
            result.scope = RunScope(set(record.covered))
            blocked = warehouse.blocked()
            if blocked and {c.model for c in blocked.ledger.checks if c.blocking} <= result.scope.selected:
                warehouse.forget_blocked()
    with only_a_notice(result, "The transforms could not be hydrated"):
        _hydrate_as_previewed(session, record)
    with only_a_notice(result, "The preview and old generations could not be removed"):
        warehouse.previews.drop(preview)
        warehouse.prune(record.keep_generations)


def _has_been_overtaken(record: PreviewRecord, warehouse: Warehouse) -> bool:
    """Whether a run has been blocked or has failed since the preview began, which the preview cannot resolve."""
    began = datetime.fromisoformat(record.created_at).replace(microsecond=0)
    return any(
        entry.outcome in ("blocked", "failed") and datetime.fromisoformat(entry.at) > began
        for entry in warehouse.journal.entries()
    )


def _hydrate_as_previewed(session: Session, record: PreviewRecord) -> None:
    """Hydrate the transforms that the preview hydrated for itself, if their files are still as they were then."""
    if not record.transforms:
        return
    store = TransformStore(session.workspace, session.warehouse.engine)
    discover(store)
    names = [
        entry.name for entry in store.active() if store.version(entry) == record.transforms.get(entry.name)
    ]
    session.published = session.warehouse.published()
    refresh(session, edits=False, names=names)
