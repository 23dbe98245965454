"""The alerts that stand, and who has been told of them. This is what keeps an alert from being sent twice."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.locks import locked
from orchestration.core.storage import digest, write_atomically
from orchestration.core.stored import DamagedError, StoredFormat
from orchestration.engines.database import DatabaseError
from orchestration.engines.warehouse import Warehouse
from orchestration.errors import BuildError
from orchestration.runs.alerts.destinations import Destination

_SHARED_AS = "alerts"


@dataclass
class Alert:
    event: str
    title: str
    body: str
    keys: list[str]
    """Hashes of what it reports. It is news to a destination that has not been told of one of them."""
    only_to: list[str] | None = None
    """The ids of the destinations that it is for, if it is not for one that is added later."""


@dataclass
class AlertLog:
    standing: dict[str, Alert] = field(default_factory=dict)
    """The latest alert of each kind whose cause is not over."""
    told: dict[str, list[str]] = field(default_factory=dict)
    """The keys that have been delivered, by a destination's id."""
    sequence: int = 0
    """Counts the changes, to tell the later of two copies."""
    format: int = 1

    def owed(self, destination: Destination) -> list[Alert]:
        told, owed = set(self.told.get(destination.id, ())), []
        for alert in self.standing.values():
            is_for_it = alert.only_to is None or destination.id in alert.only_to
            if is_for_it and alert.event in destination.events and not told.issuperset(alert.keys):
                owed.append(alert)
                told.update(alert.keys)
        return owed

    def enter_delivery(self, destination: Destination, alert: Alert) -> None:
        self.told[destination.id] = sorted({*self.told.get(destination.id, ()), *alert.keys})

    def forget_what_is_over(self) -> None:
        keys = {key for alert in self.standing.values() for key in alert.keys}
        self.told = {id_: kept for id_, told in self.told.items() if (kept := sorted(keys & set(told)))}


_FORMAT = StoredFormat(AlertLog, 1)


class AlertStore:
    """One target's log. A server keeps a copy for other machines, and this one's serves while it is down."""

    def __init__(self, workspace: WorkspaceFolder, warehouse: Warehouse | None) -> None:
        self._workspace, self._warehouse = workspace, warehouse
        target = warehouse.chosen_target if warehouse else workspace.target
        self._path = workspace.state_dir / "alerts" / f"{digest(target) if target else 'default'}.json"

    def read(self) -> AlertLog:
        shared = None
        if self._warehouse:
            with contextlib.suppress(BuildError, DatabaseError):
                shared = self._warehouse.shared_text(_SHARED_AS)
        own = self._path.read_bytes() if self._path.exists() else None
        return max(_loaded(shared, self._path), _loaded(own, self._path), key=lambda log: log.sequence)

    @contextlib.contextmanager
    def editing(self) -> Iterator[AlertLog]:
        self._workspace.prepare()
        with locked(self._path.with_suffix(".lock")):
            log = self.read()
            before = asdict(log)
            yield log
            log.forget_what_is_over()
            if asdict(log) == before:
                return
            log.sequence += 1
            write_atomically(self._path, text := json.dumps(asdict(log)))
            if self._warehouse:
                with contextlib.suppress(BuildError, DatabaseError):
                    self._warehouse.share_text(_SHARED_AS, text)

    def sending(self) -> contextlib.AbstractContextManager[None]:
        """Be the one process that sends. No writer waits for this while it holds the writer's lock."""
        return locked(self._path.with_suffix(".sending"))


def _loaded(stored: str | bytes | None, place: Path) -> AlertLog:
    """A damaged log is an empty one, which costs one repeat."""
    with contextlib.suppress(DamagedError):
        return _FORMAT.load(stored or "", place)
    return AlertLog()
