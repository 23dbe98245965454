"""Transforms' hooks into a run."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from orchestration.feature import Feature
from orchestration.runs.transforms import input_schema_check, watermarks
from orchestration.transforms.hydration.refresh import bring_up_to_date, hydration_state
from orchestration.transforms.hydration.store import Schema, TransformStore

if TYPE_CHECKING:
    from orchestration.core.checks import CheckResult
    from orchestration.core.project import Node
    from orchestration.runs.candidate import Candidate
    from orchestration.runs.session import Session


def run_tag(name: str) -> str:
    """The tag of each Dagster run that built this transform, or set out to."""
    return f"weir/transform.{name}"


class Transforms(Feature):
    def __init__(self) -> None:
        self._stores: WeakKeyDictionary[Session, TransformStore] = WeakKeyDictionary()
        self._observed: dict[str, dict[str, Schema]] = {}
        self._left_out: set[str] = set()

    @contextlib.contextmanager
    def leaving_out(self, name: str) -> Iterator[None]:
        """Within the block, this process's runs see the project as if the transform were deleted."""
        self._left_out.add(name)
        try:
            yield
        finally:
            self._left_out.discard(name)

    def prepare(self, session: "Session") -> None:
        observed = self._observed.get(session.run_id)
        store = bring_up_to_date(session, edits=session.building, observed=observed, without=self._left_out)
        self._stores[session] = store
        for entry in store.active() if session.building else ():
            if entry.error and store.artifact(entry):
                session.notices.append(_not_hydrated(entry.name, entry.error, has_artifact=True))

    def _store(self, session: "Session") -> TransformStore:
        return self._stores.get(session) or TransformStore(session.workspace, session.warehouse.engine.name)

    def before_build(self, candidate: "Candidate", nodes: list["Node"]) -> None:
        watermarks.prepare_history(candidate, self._store(candidate.session), nodes)

    def before_model(self, candidate: "Candidate", node: "Node") -> None:
        if "transform" not in node.settings:
            return
        session = candidate.session
        store = self._store(session)
        if (entry := store.entries.get(node.settings["transform"])) is None:
            return
        artifact = store.artifact(entry)
        if session.building:
            session.host.tag({run_tag(entry.name): entry.artifact or "none"})
            observed = self._observed.setdefault(session.run_id, {})
            input_schema_check.require_hydrated(candidate, node, store, entry, observed)
            if artifact and node.name == entry.name:
                candidate.notices += artifact.notes

    def after_build(self, candidate: "Candidate") -> list["CheckResult"]:
        store = self._store(candidate.session)
        self._observed.pop(candidate.session.run_id, None)
        input_schema_check.keep_tables(candidate, store)
        watermarks.record_watermarks(candidate, store)
        return []

    def status(self, session: "Session") -> tuple[dict[str, Any], list[str]]:
        store = self._store(session)
        states = {entry.name: hydration_state(store, entry) for entry in store.active()}
        waiting = {name: state for name, state in states.items() if state != "hydrated"}
        lines = []
        for name, state in waiting.items():
            entry = store.entries[name]
            if state == "failed" and entry.error:
                lines.append(_not_hydrated(name, entry.error, has_artifact=entry.artifact is not None))
            else:
                lines.append(f"Not hydrated: {entry.file} has edits, which the next run takes up.")
        return {"not_hydrated": waiting}, lines


def _not_hydrated(name: str, error: dict[str, Any], *, has_artifact: bool) -> str:
    effect = ", so its last artifact still runs" if has_artifact else ""
    return f"{name} could not be hydrated{effect}: {error['place']}: {error['cause']} {error['fix']}"


FEATURE = Transforms()
