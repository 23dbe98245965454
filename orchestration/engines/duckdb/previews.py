"""Previews on DuckDB. Each is a folder with its record, its rows and hard links to its base's files."""

import contextlib
import json
import shutil
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from orchestration.core.ledger import Ledger
from orchestration.core.storage import fsync, write_atomically
from orchestration.core.stored import DamagedError
from orchestration.engines.duckdb.generation import FileGeneration, copy_database
from orchestration.engines.previews import RECORD, Draft, PreviewRecord, Previews, StoredPreview
from orchestration.engines.warehouse import EmptyGeneration, Generation, Warehouse
from orchestration.errors import UsageError

if TYPE_CHECKING:
    from orchestration.engines.database import Database
    from orchestration.engines.duckdb.warehouse import DuckWarehouse

_RECORD, _ROWS, _BASE = "preview.json", "rows", "base"


class DuckPreviews(Previews):
    def __init__(self, warehouse: "DuckWarehouse", folder: Path) -> None:
        self._warehouse, self._folder = warehouse, folder

    @contextlib.contextmanager
    def draft(self, base: Warehouse | Path) -> Iterator[Draft]:
        with self._warehouse.candidate_folder() as folder:
            self._warehouse.remove_abandoned_candidates()
            held = (
                _copy_of(base, folder / _BASE) if isinstance(base, Path) else _links_to(base, folder / _BASE)
            )
            yield _DuckDraft(self._warehouse, folder, held, self._folder)

    def _stored(self) -> list[StoredPreview]:
        found = []
        for path in self._folder.glob(f"*/{_RECORD}"):
            # It has just been dropped, or is damaged and so can only be built again.
            with contextlib.suppress(FileNotFoundError, DamagedError):
                record, folder = RECORD.load(path.read_bytes(), path), path.parent
                base = FileGeneration(folder / _BASE) if record.base_run_id else EmptyGeneration()
                found.append(StoredPreview(record, FileGeneration(folder / _ROWS), base, folder.name))
        return found

    def _remove(self, previews: list[StoredPreview]) -> None:
        for preview in previews:
            with contextlib.suppress(FileNotFoundError):
                self._warehouse.remove_folder(self._folder / preview.key)


class _DuckDraft(Draft):
    def __init__(
        self, warehouse: "DuckWarehouse", folder: Path, base: Generation | None, kept_in: Path
    ) -> None:
        self._warehouse, self._folder, self._kept_in = warehouse, folder, kept_in
        self.base = base

    @contextlib.contextmanager
    def frozen(self, candidate: "Database", ledger: Ledger) -> Iterator[Generation]:
        yield self._warehouse.frozen(candidate, ledger)

    def keep(self, generation: Generation, record: PreviewRecord) -> None:
        """Renaming the folder is the commit."""
        assert isinstance(generation, FileGeneration)
        generation.folder.rename(self._folder / _ROWS)
        write_atomically(self._folder / _RECORD, json.dumps(asdict(record)), durable=True)
        fsync(self._folder)
        self._kept_in.mkdir(exist_ok=True)
        self._folder.rename(self._kept_in / self._folder.name)
        fsync(self._kept_in)


def _links_to(warehouse: Warehouse, folder: Path) -> Generation | None:
    """Give the published generation's files second names, which outlive its pruning and take no room."""
    while published := warehouse.published():
        assert isinstance(published, FileGeneration)
        try:
            shutil.copytree(
                published.folder, folder, ignore=shutil.ignore_patterns(".*"), copy_function=_link
            )
            if published.folder.is_dir():
                return FileGeneration(folder)
        except OSError:
            if published.folder.is_dir():
                raise
        # A run has published another and pruned this one, just now.
        shutil.rmtree(folder, ignore_errors=True)
    return None


def _link(source: str, destination: str) -> None:
    try:
        Path(destination).hardlink_to(source)
    except OSError:
        # Some file systems have no hard links.
        copy_database(Path(source), Path(destination))


def _copy_of(file: Path, folder: Path) -> Generation:
    """Make a generation of a bare file, from the ledger that it holds."""
    folder.mkdir()
    copy = folder / "weir_base.duckdb"
    copy_database(file, copy)
    ledger = _ledger_in(copy, file)
    generation = FileGeneration(folder)
    generation.save(ledger)
    copy.rename(generation.path).chmod(0o444)
    return generation


def _ledger_in(copy: Path, place: Path) -> Ledger:
    from orchestration.engines import ledger_tables
    from orchestration.engines.database import DatabaseError
    from orchestration.engines.duckdb.database import DuckDatabase

    fix = "Give a whole copy of a warehouse.duckdb that `weir run` published."
    try:
        with DuckDatabase(copy, read_only=True) as database:
            held = {name for schema, name in database.tables() if schema == ledger_tables.SCHEMA}
            if not held:
                raise UsageError("weir did not publish this file: it holds no ledger.", place=place, fix=fix)
            if ledger_tables.WHOLE not in held:
                raise UsageError(
                    "An earlier weir published this file, and its ledger does not say what its rows were built from.",
                    place=place,
                    fix="Publish once with this release of weir, and copy the file again.",
                )
            ledger = database.read_ledger()
    except (DatabaseError, DamagedError, IndexError, KeyError) as error:
        cause = str(error).replace(str(copy), place.name).splitlines()[0]
        raise UsageError(f"The base cannot be read: {cause}", place=place, fix=fix) from None
    if not ledger.catalog or "/" in ledger.catalog or not ledger.run_id:
        raise UsageError("The base's ledger is damaged.", place=place, fix=fix)
    return ledger
