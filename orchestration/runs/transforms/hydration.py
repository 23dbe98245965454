"""Hydrates the transforms for a session, and says which of them are waiting."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from orchestration.transforms.hydration.refresh import bring_up_to_date, hydration_state
from orchestration.transforms.hydration.store import TransformStore

if TYPE_CHECKING:
    from orchestration.runs.session import Session


def run_tag(name: str) -> str:
    """The tag of each Dagster run that built this transform, or set out to."""
    return f"weir/transform.{name}"


def refresh(session: "Session", *, edits: bool, names: Collection[str] = ()) -> TransformStore:
    """Hydrate new specs and `names`; with `edits`, also those that were edited or that failed."""
    return bring_up_to_date(
        session,
        edits=edits,
        names=names,
        observed=session.observed_columns,
        without=session.without_transforms,
    )


def hydrate_for(session: "Session") -> TransformStore:
    """Write the transforms' models into the project. It is quick when no spec has changed."""
    store = refresh(session, edits=session.building)
    for entry in store.active() if session.building else ():
        if entry.error and store.artifact(entry):
            session.notices.append(_not_hydrated(entry.name, entry.error, has_artifact=True))
    return store


def waiting(store: TransformStore) -> tuple[dict[str, str], list[str]]:
    """The state of each transform that is not hydrated as its spec now stands, and a line about each."""
    states = {entry.name: hydration_state(store, entry) for entry in store.active()}
    states = {name: state for name, state in states.items() if state != "hydrated"}
    lines = []
    for name, state in states.items():
        entry = store.entries[name]
        if state == "failed" and entry.error:
            lines.append(_not_hydrated(name, entry.error, has_artifact=entry.artifact is not None))
        else:
            lines.append(f"Not hydrated: {entry.file} has edits, which the next run takes up.")
    return states, lines


def _not_hydrated(name: str, error: dict[str, Any], *, has_artifact: bool) -> str:
    effect = ", so its last artifact still runs" if has_artifact else ""
    return f"{name} could not be hydrated{effect}: {error['place']}: {error['cause']} {error['fix']}"
