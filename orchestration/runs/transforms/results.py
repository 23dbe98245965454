"""What the subcommands of `weir transform` return."""

from dataclasses import dataclass, field, replace
from typing import Any

from orchestration.core.ledger import Ledger
from orchestration.core.results import Result
from orchestration.errors import WeirError
from orchestration.runs.transforms.lifecycle import is_scheduled
from orchestration.transforms.acceptance import GENERATED, content_digest, recorded_acceptance
from orchestration.transforms.hydration.discovery import keys_if_readable
from orchestration.transforms.hydration.store import (
    WATERMARKS,
    TransformState,
    TransformStore,
    hydration_state,
)

STEP_STARTS = "Running "
"""How the line of a run's log starts after which a Python step's own lines come."""


@dataclass
class TransformRun(Result):
    """A Dagster run that built a transform, or set out to."""

    run_id: str
    outcome: str
    """`running`, `succeeded`, `failed` or `cancelled`."""
    started_at: str
    seconds: float | None
    trigger: str
    """The name of the schedule or the job."""
    artifact: str | None
    result: str | None
    """The outcome of weir's run, such as `published`."""


@dataclass
class LogLine:
    """One message of a run."""

    time: str
    level: str
    message: str


@dataclass
class TransformLog(Result):
    """What a run of a transform logged."""

    run_id: str | None
    """None if it has not run yet."""
    lines: list[LogLine]
    outcome: str


@dataclass
class DeletedTransform(Result):
    """A deleted transform."""

    name: str
    dropped: list[str]
    """The tables that were dropped."""
    copy: str
    """Where a copy of its spec is."""


@dataclass
class TransformInfo(Result):
    """A transform, with what its current artifact says and what is published of it."""

    name: str
    file: str
    stage: str
    """`draft`, `ready` or `retired`."""
    hydration: str
    error: WeirError | None
    """Why it could not be hydrated."""
    scheduled: bool
    creates_table: bool
    inputs: dict[str, str]
    rows: int | None
    watermarks: dict[str, dict[str, Any]]
    artifact: str | None = None
    model_file: str | None = None
    models: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    description: str | None = None
    tags: list[str] | None = None
    owner: str | None = None
    tenant: str | None = None
    schedule: str | None = None
    strategy: str | None = None
    patterns: dict[str, int] | None = None
    engines: list[str] | None = None
    rules: list[dict[str, Any]] | None = None
    notes: list[str] | None = None
    generated: dict[str, Any] | None = None
    """If a model wrote it: the `model`, `at` and `prompt`."""
    acceptance: dict[str, Any] | None = None
    """If a person has accepted it: `by`, `at`, and the `digest` that it had then."""
    digest: str | None = None
    """A hash of the spec's content, without its stage, comments and layout."""
    last_run: TransformRun | None = None
    """Only `list` and `show` look this up."""
    outcome: str | None = None
    """That of `last_run`, or `none`."""
    status: str | None = None
    """The stage and the outcome in one word, for a simple client."""
    version: str = ""
    """That of its spec's file."""


_OF_ARTIFACT = "description tags owner tenant schedule strategy patterns engines rules notes"


def status_of(item: TransformInfo) -> str:
    """Give the last run's outcome, or the stage if it has not run. One that cannot run is `retired` or `failed`."""
    if item.stage == "retired":
        return item.stage
    if item.error and not item.artifact:
        return "failed"
    return item.last_run.outcome if item.last_run else item.stage


def describe(store: TransformStore, entry: TransformState, ledger: Ledger) -> TransformInfo:
    artifact = store.artifact(entry)
    table = ledger.tables.get(entry.name) or ledger.retained.get(entry.name)
    info = TransformInfo(
        name=entry.name,
        file=entry.file,
        stage=entry.stage,
        hydration=hydration_state(store, entry),
        error=entry.failure,
        scheduled=is_scheduled(entry, artifact),
        creates_table=entry.creates_table,
        inputs=artifact.reads if artifact else entry.reads,
        rows=table.rows if table else None,
        watermarks=ledger.documents.get(WATERMARKS, {}).get("transforms", {}).get(entry.name, {}),
        version=entry.seen,
    )
    if data := keys_if_readable(store.workspace.root / entry.file, entry.file):
        info.generated = data[GENERATED] if isinstance(data.get(GENERATED), dict) else None
        info.acceptance, info.digest = recorded_acceptance(data), content_digest(data)
    if artifact:
        info = replace(info, **{key: getattr(artifact, key) for key in _OF_ARTIFACT.split()})
        info.artifact, info.models = entry.artifact, list(artifact.models)
        info.columns = artifact.models.get(entry.name, {})
        if entry.creates_table:
            info.model_file = store.workspace.shown(store.folder / "models" / f"{entry.name}.sql")
    return info
