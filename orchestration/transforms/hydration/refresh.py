"""Bringing the hydrated transforms up to date with their specs. It is quick when nothing has changed."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from orchestration.transforms.hydration.discovery import discover
from orchestration.transforms.hydration.layout import is_laid_out, lay_out, wanted_files
from orchestration.transforms.hydration.store import Schema, TransformState, TransformStore

if TYPE_CHECKING:
    from orchestration.runs.session import Session


def hydration_state(store: TransformStore, entry: TransformState) -> str:
    """`hydrated`, `edited` since, `failed`, or `new`."""
    if not entry.tried or (not entry.error and store.artifact(entry) is None):
        return "new"
    if store.version(entry) != entry.tried:
        return "edited"
    return "failed" if entry.error else "hydrated"


def bring_up_to_date(
    session: "Session",
    *,
    edits: bool,
    names: Collection[str] = (),
    observed: Mapping[str, Schema] | None = None,
    without: Collection[str] = (),
) -> TransformStore:
    """Hydrate new specs and `names`; with `edits`, also those that were edited or that failed.

    The models of the transforms in `without` are left out of the project.
    """
    store = TransformStore(session.workspace, session.warehouse.engine.name)
    if not store.entries and not store.specs_dir.is_dir():
        return store
    is_current = not (names or observed or discover(store) or _due(store, edits))
    if is_current and is_laid_out(store, wanted_files(store, without=without)):
        return store
    with store.changing():
        before = {entry.name for entry in store.active()}
        discover(store)
        gone = tuple(before - {entry.name for entry in store.active()})
        is_read = any(table.startswith(gone) for entry in store.active() for table in entry.reads.values())
        if (due := {*names, *_due(store, edits)}) or observed or is_read:
            from orchestration.transforms.hydration.hydrate import hydrate

            hydrate(session, store, due, observed or {})
        lay_out(store, wanted_files(store, without=without))
    return store


def _due(store: TransformStore, edits: bool) -> list[str]:
    wanted = ("new", "edited", "failed") if edits else ("new",)
    return [entry.name for entry in store.active() if hydration_state(store, entry) in wanted]
