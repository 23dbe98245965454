"""Previews on Trino. Each is a view `preview_N` that names a generation's record, and a hold of the same number.

Dropping one only drops those two views. Its tables go in a writer's sweep, which knows whether they were published.
"""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from orchestration.core.ledger import Ledger
from orchestration.core.stored import StoredFormat
from orchestration.engines.database import Database, DatabaseError
from orchestration.engines.previews import RECORD, Draft, PreviewRecord, Previews, StoredPreview
from orchestration.engines.trino import sweep
from orchestration.engines.trino.candidate import TrinoCandidate
from orchestration.engines.trino.holds import HOLD, PREVIEW, Hold, Markers, number_of
from orchestration.engines.trino.warehouse import TrinoGeneration, TrinoWarehouse
from orchestration.engines.warehouse import EmptyGeneration, Generation, Warehouse
from orchestration.errors import EngineError, UsageError

FORMAT = 1
_LONGEST_BUILD_SECONDS = 24 * 3600


@dataclass
class _Marker:
    about: dict[str, Any]
    record: str
    base_schema: str
    """The `schema` of the base's target."""
    base_record: str | None
    format: int = FORMAT


_MARKER = StoredFormat(_Marker, FORMAT)


class TrinoPreviews(Previews):
    def __init__(self, warehouse: TrinoWarehouse) -> None:
        self._warehouse = warehouse

    @contextlib.contextmanager
    def draft(self, base: Warehouse | Path) -> Iterator[Draft]:
        own = self._warehouse
        if isinstance(base, Path):
            raise UsageError(
                "A file cannot be the base of a preview on Trino.",
                place="--base",
                fix="Name a Trino target in --base, or a DuckDB target in --target.",
            )
        assert isinstance(base, TrinoWarehouse)
        if (base.client.server.address, base.layout.catalog) != (
            own.client.server.address,
            own.layout.catalog,
        ):
            raise UsageError(
                f"The target '{base.target_name}' is in another catalog, whose tables a preview cannot share.",
                place="--base",
                fix=f"Preview on that target itself, with --target {base.target_name}. It publishes nothing.",
            )
        with own.candidate_folder() as folder:
            draft = _TrinoDraft(own, base, number_of(folder.name[:8]))
            try:
                draft.hold(time.time() + _LONGEST_BUILD_SECONDS)
                own.preview_number = draft.number
                yield draft
            finally:
                own.preview_number = None
                if draft.kept is None:
                    # A hold that cannot be dropped now runs out.
                    with contextlib.suppress(EngineError, DatabaseError):
                        _release(draft.number, own, base)

    def _stored(self) -> list[StoredPreview]:
        own, found = self._warehouse, []
        for number, text in _markers(own).read(PREVIEW).items():
            place = _markers(own).place(PREVIEW + number)
            marker = _MARKER.load(text, place)
            base: Generation = EmptyGeneration()
            if marker.base_record:
                base = own.of_schema(marker.base_schema).generation_of(marker.base_record)
            found.append(
                StoredPreview(
                    RECORD.load(marker.about, place), own.generation_of(marker.record), base, number
                )
            )
        return found

    def _remove(self, previews: list[StoredPreview]) -> None:
        own = self._warehouse
        for preview in previews:
            _markers(own).drop(PREVIEW + preview.key)
            base = preview.base
            _release(preview.key, own, base.warehouse if isinstance(base, TrinoGeneration) else own)
        if previews:
            own.sweep_unless_busy()


class _TrinoDraft(Draft):
    def __init__(self, warehouse: TrinoWarehouse, of_base: TrinoWarehouse, number: str) -> None:
        self._warehouse, self._of_base, self.number = warehouse, of_base, number
        self.base: TrinoGeneration | None = None
        self.kept: Generation | None = None

    def hold(self, until: float) -> None:
        """A writer reads the holds after it has let go of a generation, so one that is kept after this is safe."""
        if self._of_base.layout.schema != self._warehouse.layout.schema:
            _markers(self._warehouse).hold(self.number, Hold(None, until))
        state = self._of_base.latest_state()
        while True:
            record = state.kept.get(str(state.published))
            _markers(self._of_base).hold(self.number, Hold(record, until))
            state = self._of_base.latest_state()
            if record is None or record in sweep.live_records(state):
                break
        self.base = self._of_base.generation_of(record) if record else None

    @contextlib.contextmanager
    def frozen(self, candidate: Database, ledger: Ledger) -> Iterator[Generation]:
        assert isinstance(candidate, TrinoCandidate)
        warehouse, name = self._warehouse, f"v{self.number}_{candidate.folder.name[:8]}"
        generation = warehouse.generation_of(name)
        warehouse.write_generation(name, candidate, ledger)
        try:
            yield generation
        finally:
            candidate.is_kept = generation == self.kept
            if not candidate.is_kept:
                with contextlib.suppress(EngineError, DatabaseError):
                    for schema in {warehouse.layout.home(name, key) for key in generation.record.pins}:
                        warehouse.client.drop_schema(schema)
                    warehouse.records.forget(name)

    def keep(self, generation: Generation, record: PreviewRecord) -> None:
        """Making the view is the commit."""
        assert isinstance(generation, TrinoGeneration)
        base_record = self.base.record_name if self.base else None
        marker = _Marker(asdict(record), generation.record_name, self._of_base.layout.schema, base_record)
        if base_record and self._of_base.layout.schema != self._warehouse.layout.schema:
            # That warehouse cannot see the preview, and goes by the hold's own time.
            until = datetime.fromisoformat(record.expires_at).timestamp()
            _markers(self._of_base).hold(self.number, Hold(base_record, until))
        # The commit may succeed though its answer is lost, so from here on only a sweep may drop the tables.
        self.kept = generation
        _markers(self._warehouse).put(PREVIEW + self.number, asdict(marker))


def _markers(warehouse: TrinoWarehouse) -> Markers:
    return Markers(warehouse.client, warehouse.layout.control)


def _release(number: str, *warehouses: TrinoWarehouse) -> None:
    for warehouse in {each.layout.schema: each for each in warehouses}.values():
        _markers(warehouse).drop(HOLD + number)
