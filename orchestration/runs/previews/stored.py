"""Finds, lists and drops the previews that are kept, and says which can be published."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.results import Result, Results
from orchestration.engines.choose import open_warehouse
from orchestration.engines.previews import StoredPreview
from orchestration.engines.warehouse import Generation, Warehouse
from orchestration.errors import UsageError, did_you_mean
from orchestration.runs.previews.names import preview_name


@dataclass
class KeptPreview(Result):
    """A preview that has not expired."""

    name: str
    target: str
    outcome: str
    """`ready`, `unchanged` or `blocked`."""
    base: str
    created_at: str
    created_by: str
    expires_at: str
    publishable: bool
    why_not: str | None
    """Why `publish` would refuse it."""


@dataclass
class DroppedPreview(Result):
    """A preview that is no longer kept."""

    name: str
    target: str


def find_preview(workspace: WorkspaceFolder, name: str) -> tuple[Warehouse, StoredPreview]:
    """Find a preview by its name: the workspace's target's, or else the latest for another target."""
    name, known = preview_name(name, workspace.root), set()
    searched = []
    for warehouse in _warehouses(workspace):
        searched.append(warehouse)
        kept = warehouse.previews.current()
        known |= {preview.record.name for preview in kept}
        named = [preview for preview in kept if preview.record.name == name]
        if found := [p for p in named if p.record.target == warehouse.target_name] or named:
            return warehouse, found[-1]
    for entry in (entry for warehouse in searched for entry in reversed(warehouse.history())):
        if (about := entry.publication) and about.preview == name:
            raise UsageError(
                f"There is no preview '{name}' now. One of that name became generation {entry.generation}, "
                f"which {about.published_by} published at {entry.at}.",
                fix="`weir history` shows what has been published since. Make a new one with `weir preview`.",
            )
    raise UsageError(
        f"There is no preview '{name}'. It may have been published or dropped, or have expired.",
        fix=did_you_mean(name, known) if known else "Make one with `weir preview`.",
    )


def _warehouses(workspace: WorkspaceFolder) -> Iterator[Warehouse]:
    """A preview does not change which target is remembered, so it may be the default target's, on another engine."""
    yield (warehouse := open_warehouse(workspace))
    if warehouse.chosen_target and workspace.target == workspace.last_run[0]:
        yield open_warehouse(replace(workspace, target=None))


def compared_base(preview: StoredPreview) -> Generation:
    """Give the base as the preview's review saw it."""
    from orchestration.runs.previews.other_target import with_rules

    rules = preview.record.same_rules
    return preview.base.with_ledger(with_rules(preview.base.ledger, rules)) if rules else preview.base


def refusal(preview: StoredPreview, warehouse: Warehouse) -> UsageError | None:
    """Say why a preview cannot be published in this warehouse, if it cannot."""
    record = preview.record
    again = "Make a new one with `weir preview`, and review that."
    if record.unpublishable:
        return UsageError(record.unpublishable, fix="Publish the change with `weir run`.")
    if record.outcome == "blocked":
        checks = sorted({check.name for check in preview.generation.ledger.checks if check.blocking})
        fix = "Correct the cause, or waive it with --accept and --reason, in a new `weir preview`."
        return UsageError(f"It is blocked by {', '.join(checks)}.", fix=fix)
    if record.target != warehouse.target_name:
        cause = f"It is for the target {record.target}, and not for {warehouse.target_name}."
        return UsageError(
            cause, fix=f"Give --target {record.target}, or preview it for {warehouse.target_name}."
        )
    published = warehouse.published()
    if record.base_run_id != (published.ledger.run_id if published else ""):
        now = f"generation {published.number}" if published else "nothing"
        return UsageError(f"Its base is {record.base}, and {now} is published now.", fix=again)
    return None


def list_previews(workspace: WorkspaceFolder) -> Results[KeptPreview]:
    warehouse = open_warehouse(workspace)
    return Results(describe_preview(preview, warehouse) for preview in warehouse.previews.current())


def describe_preview(preview: StoredPreview, warehouse: Warehouse) -> KeptPreview:
    record, why_not = preview.record, refusal(preview, warehouse)
    times = (datetime.fromisoformat(at) for at in (record.created_at, record.expires_at))
    created, expires = (at.isoformat(timespec="seconds") for at in times)
    about = (record.name, record.target, record.outcome, record.base, created, record.created_by, expires)
    return KeptPreview(*about, why_not is None, why_not.cause if why_not else None)


def drop_preview(workspace: WorkspaceFolder, name: str | None) -> DroppedPreview:
    warehouse, preview = find_preview(workspace, preview_name(name, workspace.root))
    if preview.record.target != warehouse.target_name:
        raise UsageError(
            f"The preview '{preview.record.name}' is for the target {preview.record.target}.",
            fix=f"Give --target {preview.record.target}.",
        )
    warehouse.previews.drop(preview)
    return DroppedPreview(preview.record.name, preview.record.target)
