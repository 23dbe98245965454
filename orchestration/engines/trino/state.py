"""The warehouse's state on Trino: which generation is published, and who may write.

Each change is a view `state_N` with the whole state. A catalog lets only one client create a name, so of two
writers that have read state N, only one can make N + 1. The writer's lease is in the same state, so a writer
that has lost it can commit nothing more.
"""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from orchestration.core.stored import StoredFormat
from orchestration.engines.database import DatabaseError
from orchestration.engines.trino.client import Client, QueryError
from orchestration.errors import BuildError, EngineError
from orchestration.sql import literal

FORMAT = 1
LEASE_SECONDS = 60.0
"""How long a writer may show no sign of life before one on another machine takes its place."""
_PREFIX = "state_"


@dataclass(frozen=True)
class State:
    """A generation is named by its record, a table of the control schema."""

    sequence: int = 0
    published: int | None = None
    kept: dict[str, str] = field(default_factory=dict)
    """Records by generation number."""
    blocked: str | None = None
    shown: list[str] = field(default_factory=list)
    """The records of the generations that published views may be of. The last is the published one."""
    writer: str | None = None
    """The workspace that holds the lease."""
    token: str = ""
    epoch: int = 0
    """Raised when a writer did not end in good order, as its statements may still reach the tables it wrote."""
    format: int = FORMAT


_STATE = StoredFormat(State, FORMAT)


class StateLog:
    def __init__(self, client: Client, schema: str) -> None:
        self._client, self._schema = client, schema

    def sequences(self) -> list[int]:
        names = (name for _, name in self._client.listing([self._schema]) if name.startswith(_PREFIX))
        return sorted(int(name.removeprefix(_PREFIX)) for name in names)

    def latest(self) -> State:
        while sequences := self.sequences():
            # A writer may have moved on, and removed this one, in between.
            if (state := self._read(sequences[-1])) is not None:
                return state
        return State()

    def append(self, state: State) -> bool:
        """False if another writer has been first."""
        if state.sequence == 1:
            self._client.create_schema(self._schema)
        text = literal(json.dumps(asdict(state)))
        try:
            self._client.fetch(f"create view {self._view(state.sequence)} as select {text} as state")
        except (QueryError, EngineError) as error:
            # The client sends a request again if its answer is lost, so the view may be this writer's own.
            if (found := self._read(state.sequence)) is None and "ALREADY_EXISTS" not in getattr(
                error, "name", ""
            ):
                raise
            if found != state:
                return False
        # A name is free again once its state is removed, so making it proves nothing if there is a later one.
        *earlier, last = self.sequences()
        for sequence in earlier[:-1]:
            self._client.fetch(f"drop view if exists {self._view(sequence)}")
        return last == state.sequence

    def _read(self, sequence: int) -> State | None:
        rows = self._client.fetch_if_there(f"select state from {self._view(sequence)}")
        return _STATE.load(rows[0][0], self._view(sequence)) if rows else None

    def _view(self, sequence: int) -> str:
        return self._client.relation(self._schema, f"{_PREFIX}{sequence:010d}")


class Lease:
    """The right to write, kept alive from a thread. `log` is for its use alone."""

    def __init__(self, log: StateLog, writer: str, token: str) -> None:
        """`writer` names the workspace, whose own lock must be held: so a lease of that name is a dead one."""
        self._log, self._writer, self._token = log, writer, token
        self._lock = threading.Lock()
        self._is_lost = False
        self.state = State()
        self.took_over = False
        self.is_in_order = True
        """False once a statement's end has not been seen."""

    @contextlib.contextmanager
    def held(self, on_wait: Callable[[], None]) -> Iterator[None]:
        self._acquire(on_wait)
        stop = threading.Event()
        heart = threading.Thread(target=self._renew, args=[stop], daemon=True)
        heart.start()
        try:
            yield
        finally:
            stop.set()
            heart.join()
            # If this fails, the next writer takes the lease over.
            with contextlib.suppress(BuildError, DatabaseError):
                self.commit(writer=None, epoch=self.state.epoch + (not self.is_in_order))

    def commit(self, **changes: Any) -> State:
        with self._lock:
            changed = replace(self.state, sequence=self.state.sequence + 1, **changes)
            self._is_lost = self._is_lost or not self._log.append(changed)
            if self._is_lost:
                raise BuildError(
                    "Another writer has taken over the warehouse, as this one gave no sign of life for too long.",
                    fix="Run again, to build on what that one published. This run published nothing.",
                )
            self.state = changed
            return changed

    def _acquire(self, on_wait: Callable[[], None]) -> None:
        seen, since, told = None, 0.0, False
        while True:
            state = self._log.latest()
            if state.sequence != seen:
                # Only this machine's clock is read, so the machines' clocks need not agree.
                seen, since = state.sequence, time.monotonic()
            if state.writer in (None, self._writer) or time.monotonic() - since > LEASE_SECONDS:
                self.took_over = state.writer is not None
                epoch = state.epoch + self.took_over
                self.state = replace(
                    state, sequence=state.sequence + 1, writer=self._writer, token=self._token, epoch=epoch
                )
                if self._log.append(self.state):
                    return
                continue
            if not told:
                on_wait()
                told = True
            time.sleep(1)

    def _renew(self, stop: threading.Event) -> None:
        while not self._is_lost and not stop.wait(LEASE_SECONDS / 4):
            with contextlib.suppress(BuildError, DatabaseError):
                self.commit()
