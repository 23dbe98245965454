"""Generations on Trino. Their state is in the catalog, so every machine sees the same warehouse."""

import contextlib
import socket
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger, Table
from orchestration.core.storage import digest
from orchestration.engines import artifact_files, ledger_tables
from orchestration.engines.builder import BuildContext, Builder
from orchestration.engines.database import Database, DatabaseError
from orchestration.engines.previews import Previews
from orchestration.engines.trino import sweep
from orchestration.engines.trino.candidate import TrinoCandidate
from orchestration.engines.trino.client import Client, TrinoServer
from orchestration.engines.trino.database import TrinoDatabase
from orchestration.engines.trino.engine import TRINO
from orchestration.engines.trino.holds import Markers
from orchestration.engines.trino.names import Key, Layout
from orchestration.engines.trino.pins import Pin, current_snapshot, has_columns_of
from orchestration.engines.trino.records import (
    GenerationRecord,
    GenerationRecords,
    TableJournal,
    generation_of,
    next_record,
)
from orchestration.engines.trino.state import Lease, State, StateLog
from orchestration.engines.trino.views import Views, with_shown_schemas
from orchestration.engines.warehouse import Generation, RowsOf, Warehouse
from orchestration.errors import BuildError, EngineError, WeirError
from orchestration.project.read_access import ReadAccess
from orchestration.sql import ident, literal


@dataclass
class TrinoGeneration(Generation):
    name: str
    """As in its schemas' names: `g7_1f2e3d4c`. A preview's starts with `v`."""
    record_name: str = field(compare=False)
    warehouse: "TrinoWarehouse" = field(compare=False, repr=False)

    @cached_property
    def record(self) -> GenerationRecord:
        return self.warehouse.records.read(self.record_name)

    @property
    def number(self) -> int:
        return int(self.name[1:].partition("_")[0]) if self.name.startswith("g") else self.ledger.generation

    @property
    def ledger(self) -> Ledger:
        return self.record.ledger

    def save(self, ledger: Ledger, candidate: Database | None = None) -> None:
        """A source with the same rows may have a later snapshot, and its owner may expire the earlier."""
        pins = self.record.pins
        sources = candidate.sources if isinstance(candidate, TrinoCandidate) else {}
        moved = {key: pin for key, pin in sources.items() if pins.get(key, pin) != pin}
        Views(self.warehouse.client, self.warehouse.layout).create_generation(self.name, moved)
        name, record = next_record(self.record_name), GenerationRecord(ledger, pins | moved)
        source = candidate.folder if candidate else self.warehouse.records.local_copy(self.record_name)
        self.warehouse.replace_record(self, name, record, artifact_files.read(source))
        self.record_name, self.record = name, record

    def with_ledger(self, ledger: Ledger) -> "TrinoGeneration":
        other = replace(self)
        other.record = GenerationRecord(ledger, self.record.pins)
        return other

    def artifacts(self) -> Path | None:
        return artifact_files.found_in(self.warehouse.records.local_copy(self.record_name))

    def for_dbt(self) -> contextlib.AbstractContextManager[ReadAccess]:
        from orchestration.engines.trino.dbt_access import read_access

        return contextlib.nullcontext(read_access(self.warehouse.layout, self.record.pins))

    def read(self) -> TrinoDatabase:
        layout, pins = self.warehouse.layout, self.record.pins
        client = Client(self.warehouse.client.server, layout.home(self.name, layout.key(layout.schema, "")))
        places = {key: layout.home(self.name, key) for key in pins}
        return TrinoDatabase(client, layout, places, {key for key, pin in pins.items() if pin.view})

    def served_as(self, table: Table) -> tuple[str, str]:
        server = self.warehouse.client.server
        key = self.warehouse.layout.key(table.schema, table.identifier, table.catalog)
        shown_in = self.record.pins[key].shown_in if key in self.record.pins else ""
        address = server.scrub(server.address.rpartition("://")[2].rpartition("@")[2])
        return f"trino://{address}", ".".join(key._replace(schema=shown_in or key.schema))


class TrinoWarehouse(Warehouse):
    engine = TRINO

    def __init__(self, workspace: WorkspaceFolder, server: TrinoServer) -> None:
        super().__init__(workspace)
        self.client, self.layout = Client(server), Layout(server.catalog, server.schema)
        cache = workspace.cache_dir / "trino" / digest(server.address, server.catalog, server.schema)
        self.records = GenerationRecords(self.client, self.layout.control, cache)
        self.journal = TableJournal(self.client, self.layout.control)
        self._views = Views(self.client, self.layout)
        self._lease: Lease | None = None
        self._snapshots: dict[Key, int | None] = {}
        self._in_use = 0
        self.preview_number: str | None = None
        """While a preview is built: the number of the hold that its candidates belong to."""

    @property
    def previews(self) -> Previews:
        from orchestration.engines.trino.previews import TrinoPreviews

        return TrinoPreviews(self)

    def of_schema(self, schema: str) -> "TrinoWarehouse":
        """Open the warehouse of another target in the same catalog."""
        return TrinoWarehouse(self._workspace, replace(self.client.server, schema=schema))

    @cached_property
    def _first_state(self) -> State:
        return self.latest_state()

    def latest_state(self) -> State:
        return StateLog(self.client, self.layout.control).latest()

    @property
    def _state(self) -> State:
        """A reader keeps the state that it first saw, so that its answers agree."""
        return self._lease.state if self._lease else self._first_state

    @property
    def _held(self) -> Lease:
        assert self._lease is not None, "only the writer may do this"
        return self._lease

    @contextlib.contextmanager
    def writing(self, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        log = StateLog(Client(self.client.server), self.layout.control)
        lease = Lease(log, f"{socket.gethostname()}:{digest(self._workspace.root)}", uuid.uuid4().hex)
        with self._local_writer(on_wait) as dead, lease.held(on_wait):
            self._lease = lease
            try:
                if repaired := ", ".join(self._show()):
                    self.notices.append(
                        f"These views did not show generation {lease.state.published}, and now do: {repaired}."
                    )
                if dead or lease.took_over:
                    self._sweep([name[:8] for name in dead])
                yield
            finally:
                self._lease, self._first_state = None, lease.state

    def published(self) -> Generation | None:
        return self.kept().get(self._state.published or 0)

    def blocked(self) -> Generation | None:
        return self.generation_of(self._state.blocked) if self._state.blocked else None

    def kept(self) -> dict[int, Generation]:
        kept = self._state.kept
        return {int(number): self.generation_of(kept[number]) for number in sorted(kept, key=int)}

    def generation_of(self, record: str) -> TrinoGeneration:
        return TrinoGeneration(generation_of(record), record, self)

    def snapshot_of(self, key: Key) -> int | None:
        """Asked once, so that a command plans and builds on the same one."""
        if key not in self._snapshots:
            pin = Pin(snapshot=current_snapshot(self.client, *key), is_source=True)
            is_whole = pin.snapshot and has_columns_of(self.client, ident(*key), pin.query(key.catalog, key))
            self._snapshots[key] = pin.snapshot if is_whole else None
        return self._snapshots[key]

    def source_version(self, catalog: str, schema: str, name: str) -> str | None:
        snapshot = self.snapshot_of(self.layout.key(schema, name, catalog))
        return None if snapshot is None else str(snapshot)

    def shared_text(self, name: str) -> str | None:
        rows = self.client.fetch_if_there(
            f"select text from {self.client.relation(self.layout.control, name)}"
        )
        return rows[0][0] if rows else None

    def share_text(self, name: str, text: str) -> None:
        view = self.client.relation(self.layout.control, name)
        self.client.fetch(f"create or replace view {view} as select {literal(text)} as text")

    def require_free(self, names: Iterable[tuple[str, str]]) -> None:
        self._views.require_free(names, [self.records.read(name).pins for name in self._state.shown])

    @contextlib.contextmanager
    def candidate(self, catalog: str, source: Generation | Database | None) -> Iterator[Database]:
        pins = source.record.pins if isinstance(source, TrinoGeneration) else {}
        read = source.read() if isinstance(source, TrinoGeneration) else source
        read = read or TrinoDatabase(self.client, self.layout, {}, set())
        assert isinstance(read, TrinoDatabase)
        # A preview's base may be another target's.
        read = TrinoDatabase(self.client, self.layout, read.places, read.views)
        # Only one candidate at a time may add snapshots to the published tables.
        lease = None if self._in_use else self._lease
        self._in_use += 1
        with self.candidate_folder() as folder:
            token = folder.name[:8]
            owner = f"t_{token}" if lease else sweep.throwaway_name(token, self.preview_number)
            epoch = (lambda: lease.state.epoch) if lease else None
            candidate = TrinoCandidate(Client(self.client.server), read, folder, owner, pins, epoch)
            try:
                yield candidate
            except BaseException as error:
                if lease and (
                    isinstance(error, EngineError) or not isinstance(error, WeirError | DatabaseError)
                ):
                    lease.is_in_order = False
                raise
            finally:
                self._in_use -= 1
                # What cannot be dropped now, a later writer sweeps.
                with contextlib.closing(candidate), contextlib.suppress(EngineError, DatabaseError):
                    if not candidate.is_kept:
                        candidate.discard()

    def builder(self, candidate: Database, context: BuildContext) -> Builder:
        from orchestration.engines.trino.builder import TrinoBuilder

        assert isinstance(candidate, TrinoCandidate)
        return TrinoBuilder(self, candidate, context)

    def publish(self, candidate: Database, ledger: Ledger) -> None:
        """The next state is the commit. The published views follow, and the next writer finishes that if need be."""
        name = self._seal(candidate, ledger)
        try:
            self._point_at(ledger.generation, name)
        except BuildError:
            if not self._was_committed(name):
                raise
        try:
            self._show()
        except (WeirError, DatabaseError) as error:
            cause = error.cause if isinstance(error, WeirError) else error
            self.notices.append(
                f"The published schema may not show all of it yet: {cause} The next run finishes that."
            )

    def _was_committed(self, record: str) -> bool:
        """After a commit that gave an error, which may have come when the commit was already made."""
        try:
            state = self.latest_state()
        except EngineError as error:
            error.cause += " That was at the commit, so the generation may or may not be published."
            error.fix = f"{error.fix} Then `weir history` tells which."
            raise
        if record in state.kept.values():
            self._held.state = replace(state, sequence=self._held.state.sequence)
        return record in state.kept.values()

    def keep_blocked(self, candidate: Database, ledger: Ledger) -> None:
        replaces = self._state.blocked
        self._held.commit(blocked=self._seal(candidate, ledger))
        if replaces:
            self._sweep()

    def forget_blocked(self) -> None:
        if self._state.blocked:
            self._held.commit(blocked=None)
            self._sweep()

    def point_at(self, generation: Generation) -> None:
        assert isinstance(generation, TrinoGeneration)
        self.require_free(
            (pin.shown_in, key.name) for key, pin in generation.record.pins.items() if pin.shown_in
        )
        self._point_at(generation.number, generation.record_name)
        self._show()

    def replace_record(
        self, generation: TrinoGeneration, name: str, record: GenerationRecord, artifacts: dict[str, str]
    ) -> None:
        self.records.write(name, record, artifacts)
        shown = [name if shown == generation.record_name else shown for shown in self._state.shown]
        self._held.commit(kept=self._state.kept | {str(generation.number): name}, shown=shown)

    @contextlib.contextmanager
    def comparing(self) -> Iterator[tuple[Database, RowsOf]]:
        def rows_of(generation: Generation, table: Table, where: str) -> str:
            assert isinstance(generation, TrinoGeneration)
            key = self.layout.key(table.schema, table.identifier, table.catalog)
            schema = generation.warehouse.layout.home(generation.name, key)
            return f"select * from {ident(self.layout.catalog, schema, key.name)} where {where}"

        yield TrinoDatabase(self.client, self.layout, {}, set()), rows_of

    def _remove_generations(self, generations: list[Generation]) -> None:
        numbers = {str(generation.number) for generation in generations}
        pruned = [name for number, name in self._state.kept.items() if number in numbers]
        if pruned:
            state = self._held.commit(
                kept={n: name for n, name in self._state.kept.items() if n not in numbers}
            )
            holds = Markers(self.client, self.layout.control).standing_holds()
            sweep.expire_snapshots(self.client, self.records, pruned, sweep.live_records(state, holds))
        self._sweep()

    def _seal(self, candidate: Database, ledger: Ledger) -> str:
        """Make a generation that no state names yet, and return its record's name."""
        name = f"g{ledger.generation}_{candidate.folder.name[:8]}"
        self.write_generation(name, candidate, ledger)
        return name

    def write_generation(self, name: str, candidate: Database, ledger: Ledger) -> None:
        """Write a candidate's record and its schemas of views."""
        assert isinstance(candidate, TrinoCandidate)
        pins = candidate.pins() | {
            self.layout.key(ledger_tables.SCHEMA, kind): Pin(view=self.records.ledger_view(name, kind))
            for kind in ledger_tables.rows(Ledger())
        }
        pins = with_shown_schemas(self.layout, pins, ledger)
        self.require_free((pin.shown_in, key.name) for key, pin in pins.items() if pin.shown_in)
        self.records.write(name, GenerationRecord(ledger, pins), artifact_files.read(candidate.folder))
        self._views.create_generation(name, pins)
        # From here on a commit may succeed though its answer is lost, so only a sweep may drop the tables.
        candidate.is_kept = True

    def _point_at(self, number: int, record: str) -> None:
        state = self._state
        kept, shown = state.kept | {str(number): record}, [*state.shown, record]
        self._held.commit(published=number, kept=kept, shown=shown)

    def _show(self) -> list[str]:
        """Have the published views show the published generation. Returns those that did not."""
        if not self._state.shown:
            return []
        *earlier, record = self._state.shown
        pins = [self.records.read(name).pins for name in earlier]
        moved = self._views.show(generation_of(record), self.records.read(record).pins, pins)
        if earlier:
            self._held.commit(shown=[record])
        return moved

    def sweep_unless_busy(self) -> None:
        """Sweep now, unless that would mean waiting for a writer, which then sweeps by itself."""

        def give_up() -> None:
            raise BuildError("Another writer has the warehouse.")

        with contextlib.suppress(WeirError, DatabaseError), contextlib.ExitStack() as stack:
            if self._lease is None:
                stack.enter_context(self.writing(give_up))
            self._sweep()

    def _sweep(self, dead: Iterable[str] = ()) -> None:
        sweep.sweep(self.client, self.layout, self.records, self._held.commit, set(dead))
