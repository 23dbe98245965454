"""Hydrates the transforms for a session, and says which of them are waiting."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from orchestration.core.project import Node, Project
from orchestration.errors import WeirError
from orchestration.transforms.hydration.discovery import discover
from orchestration.transforms.hydration.layout import is_laid_out, lay_out, wanted_files
from orchestration.transforms.hydration.store import TransformState, TransformStore, hydration_state

if TYPE_CHECKING:
    from orchestration.runs.session import Session
    from orchestration.transforms.hydration.schemas import ColumnForecast


def run_tag(name: str) -> str:
    """The tag of each Dagster run that built this transform, or set out to."""
    return f"weir/transform.{name}"


def refresh(session: "Session", *, edits: bool, names: Collection[str] = ()) -> TransformStore:
    """Hydrate new specs and `names`; with `edits`, also those that were edited or that failed."""
    store = TransformStore(session.workspace, session.warehouse.engine)
    if is_up_to_date(session, store, edits=edits, names=names):
        return store
    observed, without = session.observed_columns, session.without_transforms
    with store.changing():
        before = {entry.name for entry in store.active()}
        discover(store)
        gone = tuple(before - {entry.name for entry in store.active()})
        is_read = any(table.startswith(gone) for entry in store.active() for table in entry.reads.values())
        try:
            if (due := {*names, *_due(store, edits)}) or observed or is_read:
                _hydrate(session, store, due)
        finally:
            lay_out(store, wanted_files(store, without=without))
    return store


def is_up_to_date(
    session: "Session", store: TransformStore, *, edits: bool, names: Collection[str] = ()
) -> bool:
    """Whether `refresh` would write nothing."""
    if not store.entries and not store.specs_dir.is_dir():
        return True
    is_current = not (names or session.observed_columns or discover(store) or _due(store, edits))
    return is_current and is_laid_out(store, wanted_files(store, without=session.without_transforms))


def _due(store: TransformStore, edits: bool) -> list[str]:
    wanted = ("new", "edited", "failed") if edits else ("new",)
    return [entry.name for entry in store.active() if hydration_state(store, entry) in wanted]


def _hydrate(session: "Session", store: TransformStore, names: Collection[str]) -> None:
    from orchestration.transforms.hydration.hydrate import Hydrator

    lay_out(store, wanted_files(store))
    try:
        project = session.new_loader().project
    except WeirError:
        # An artifact may read a model that has gone, which is just what this hydration may fix.
        lay_out(store, wanted_files(store, detached=True))
        project = session.new_loader().project
    Hydrator(store, project, column_forecast(session, store, project), names).hydrate()


def column_forecast(session: "Session", store: TransformStore, project: Project) -> "ColumnForecast":
    from orchestration.transforms.hydration.schemas import ColumnForecast, LandingFolder

    def landing(node: Node) -> LandingFolder:
        path, spec = session.landing_folder(node), session.landing_spec(node, project)
        return LandingFolder(path, spec, session.landing_files(node))

    return ColumnForecast(store, project, session.ledger, landing, session.observed_columns)


def hydrate_for(session: "Session") -> TransformStore:
    """Write the transforms' models into the project. It is quick when no spec has changed."""
    store = refresh(session, edits=session.building)
    for entry in store.active() if session.building else ():
        if entry.error and store.artifact(entry):
            session.notices.append(_not_hydrated(entry))
    session.notices += _pending(store) if session.building else []
    return store


def waiting(store: TransformStore) -> tuple[dict[str, str], list[str]]:
    """The state of each transform that is not hydrated as its spec now stands, and a line about each."""
    states = {entry.name: hydration_state(store, entry) for entry in store.active()}
    states = {name: state for name, state in states.items() if state != "hydrated"}
    return states, [_not_hydrated(store.entries[name], state) for name, state in states.items()] + _pending(
        store
    )


def _pending(store: TransformStore) -> list[str]:
    return [
        f"The generated draft {entry.name} is not built. Read {entry.file}, then: weir transform accept {entry.name}"
        for entry in store.entries.values()
        if entry.pending and entry.stage != "retired"
    ]


def _not_hydrated(entry: TransformState, state: str = "failed") -> str:
    if state != "failed" or not (error := entry.failure):
        return f"Not hydrated: {entry.file} has edits, which the next run applies."
    effect = ", so its last artifact still runs" if entry.artifact else ""
    return f"{entry.name} could not be hydrated{effect}: {error.place}: {error.cause} {error.fix}"
