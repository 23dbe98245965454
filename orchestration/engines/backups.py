"""Takes each target's published generation out of the workspace, and puts one back.

Only DuckDB keeps generations in the workspace. A server's are in its catalog, and stay there.
"""

import contextlib
import json
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import BinaryIO

from orchestration.core.file_hashes import file_sha256
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import LEDGER, Ledger
from orchestration.core.storage import write_atomically
from orchestration.core.stored import DamagedError
from orchestration.engines import artifact_files
from orchestration.engines.choose import ENGINES
from orchestration.engines.database import Database, DatabaseError
from orchestration.engines.duckdb import target as duck_target
from orchestration.engines.duckdb.database import DuckDatabase
from orchestration.engines.duckdb.engine import DUCKDB
from orchestration.engines.duckdb.generation import FileGeneration
from orchestration.engines.duckdb.targets import TargetId, Targets
from orchestration.engines.duckdb.warehouse import DuckWarehouse, foreign_file
from orchestration.engines.journal import FileJournal, JournalEntry
from orchestration.engines.warehouse import Warehouse
from orchestration.errors import WeirError
from orchestration.project.profile import DbtTarget

_LEDGER, _JOURNAL = "ledger.json", "journal.jsonl"
_ORIGIN = "restored.sha256"
"""In a restored generation: the hashes of its file as it came, and as it was once its ledger was written in."""


@dataclass
class SavedTarget:
    """A target as the workspace remembers it, and the generation that it has published."""

    name: str
    file: str
    variant: str
    label: str
    has_main_link: bool
    generation: int = 0
    run_id: str = ""


def local_targets(workspace: WorkspaceFolder) -> list[SavedTarget]:
    """List the targets that have generations in the workspace, whether or not the profile still has them."""
    targets = Targets(workspace, None)
    if not targets.slots and DuckWarehouse(workspace).kept():
        # An earlier release kept all targets together, and only the profile can tell them apart.
        if (identity := _any_identity(workspace)) is None:
            raise WeirError(
                "The profile has no DuckDB target that can be read, so it is not known whose the generations are.",
                place=workspace.state_dir,
                fix="Correct the profile. `weir doctor` says what is wrong with it.",
            )
        targets = Targets(workspace, identity)
        targets.register()
    return [SavedTarget(s.name, s.file, s.variant, s.label, s.has_main_link) for s in targets.slots]


def kept_elsewhere(workspace: WorkspaceFolder) -> dict[str, str]:
    """Give the engine of each target of the profile whose generations are on a server."""
    outputs = next((target.outputs for target in _profile_targets(workspace)), {})
    engines = {name: ENGINES.get(str(output.get("type"))) for name, output in outputs.items()}
    return {
        name: engine.title for name, engine in engines.items() if engine and engine.capabilities.is_shared
    }


def own_database(workspace: WorkspaceFolder, target: SavedTarget) -> Path | None:
    """Return the target's own file, from which its sources are copied, if it has one."""
    path = workspace.project_dir / Path(target.file).expanduser()
    return path if path.is_file() and not path.resolve().is_relative_to(workspace.state_dir) else None


@contextlib.contextmanager
def published_files(
    workspace: WorkspaceFolder, target: SavedTarget
) -> Iterator[tuple[SavedTarget, dict[str, bytes | BinaryIO]]]:
    """Give the files of one published generation, and the journal up to it. There are none if it has none.

    It takes no lock. The database is open, so it can be read to its end though a run prunes it meanwhile.
    """
    warehouse = DuckWarehouse(workspace, target=TargetId(target.name, target.file, target.variant))
    # The second look is for a generation that was pruned just as the first found it.
    while current := warehouse.published() or warehouse.published():
        assert isinstance(current, FileGeneration)
        with contextlib.ExitStack() as stack:
            try:
                files: dict[str, bytes | BinaryIO] = {
                    current.path.name: stack.enter_context(current.path.open("rb")),
                    **_small_files(warehouse, current),
                }
            except (FileNotFoundError, WeirError):
                if warehouse.published() == current:
                    raise
                continue
            if warehouse.published() == current:
                yield replace(target, generation=current.number, run_id=current.ledger.run_id), files
                return
    yield target, {}


def known_runs(workspace: WorkspaceFolder) -> set[str]:
    """Name the runs that any target here has in its history."""
    identities = (TargetId(t.name, t.file, t.variant) for t in local_targets(workspace))
    return {entry.run_id for each in identities for entry in DuckWarehouse(workspace, target=each).history()}


def _small_files(warehouse: Warehouse, generation: FileGeneration) -> dict[str, bytes]:
    texts = {f"{artifact_files.FOLDER}/{n}": t for n, t in artifact_files.read(generation.folder).items()}
    texts[_LEDGER] = json.dumps(generation.ledger.to_json(), default=str)
    texts[_JOURNAL] = _journal_text(warehouse.history())
    return {name: text.encode() for name, text in texts.items()}


class _RestoringWarehouse(DuckWarehouse):
    """Notes a generation's origin before its commit, so that no kill can have it restored twice."""

    origin = ""

    def _seal(self, candidate: Database, ledger: Ledger) -> None:
        super()._seal(candidate, ledger)
        sealed = file_sha256(FileGeneration(candidate.folder).path)
        write_atomically(candidate.folder / _ORIGIN, f"{self.origin} {sealed}", durable=True)


class TargetRestore:
    """Publishes a saved generation, from the folder into which `published_files` were unpacked."""

    def __init__(
        self, workspace: WorkspaceFolder, saved: SavedTarget, folder: Path, others: list[SavedTarget]
    ) -> None:
        """It changes nothing yet. A `DamagedError` says that the files are not a generation's."""
        self.saved, self._folder, self._workspace = saved, folder, workspace
        self._ledger = _verified_ledger(folder, saved)
        self._file = folder / f"{self._ledger.catalog}.duckdb"
        self._hash = file_sha256(self._file)
        self._entries = FileJournal(folder / _JOURNAL).entries()
        identity = _identity(workspace, saved, others)
        self.warehouse = _RestoringWarehouse(workspace, target=identity)
        self.warehouse.target_name, self.warehouse.origin = saved.name, self._hash
        # These raise if someone else's file is where weir publishes, or if a newer weir has written here.
        is_first = self.warehouse.published() is None
        self.warehouse.journal.entries()
        if is_first and (file := self.warehouse.file).exists() and not file.is_symlink():
            raise foreign_file(file)

    @property
    def here(self) -> SavedTarget:
        """The target as this workspace remembers it, once it has been its writer."""
        slots = Targets(self._workspace, None).slots
        [slot] = (slot for slot in slots if self._workspace.state_dir / slot.folder == self.warehouse.folder)
        return SavedTarget(slot.name, slot.file, slot.variant, slot.label, slot.has_main_link)

    def is_in_place(self) -> bool:
        """Whether the very rows are published. A file that has been damaged since is not taken for them."""
        current = self.warehouse.published()
        if not isinstance(current, FileGeneration):
            return False
        try:
            if current.ledger.run_id != self._ledger.run_id:
                return False
            found = file_sha256(current.path)
            return found == self._hash or (current.folder / _ORIGIN).read_text() == f"{self._hash} {found}"
        except (OSError, WeirError):
            return False

    def is_reachable(self) -> bool:
        """Whether a target of today's profile leads to it."""
        found = filter(None, map(duck_target.identity, _duckdb_targets(self._workspace)))
        return any(Targets(self._workspace, each).folder == self.warehouse.folder for each in found)

    def publish(self, run_id: str, previous: int | None) -> int:
        """Publish it after any generations that are there, and return its number. Only the writer may do this."""
        warehouse, ledger = self.warehouse, self._ledger
        number = max(warehouse.next_number(), ledger.generation)
        self._merge_journal(number)
        is_first = not warehouse.kept()
        ledger = replace(ledger, generation=number, previous=previous or (ledger.previous if is_first else 0))
        with warehouse.candidate(ledger.catalog, None) as candidate:
            assert isinstance(candidate, DuckDatabase)
            shutil.move(self._file, candidate.path)
            artifact_files.write(candidate.folder, artifact_files.read(self._folder))
            warehouse.publish(candidate, ledger)
        return self.complete(run_id)

    def complete(self, run_id: str) -> int:
        """Add what the journal lacks, once the generation is in place. Return its number."""
        published, journal = self.warehouse.require_published(), self.warehouse.journal
        assert isinstance(published, FileGeneration)
        self._merge_journal(published.number)
        entered = (entry.generation for entry in journal.entries() if entry.outcome == "restored")
        if (published.folder / _ORIGIN).exists() and published.number not in entered:
            journal.append(JournalEntry("restored", run_id, published.number))
        return published.number

    def _merge_journal(self, number: int) -> None:
        """Add the saved entries. One whose number another generation has here, or will have, loses it."""
        own = self.warehouse.journal.entries()
        known = {(entry.run_id, entry.outcome, entry.at) for entry in own}
        taken = {*self.warehouse.kept(), *(entry.generation for entry in own)}

        def renumbered(generation: int | None) -> int | None:
            if generation == self.saved.generation:
                return number
            return generation if generation and generation < number and generation not in taken else None

        added = [
            replace(entry, generation=renumbered(entry.generation))
            for entry in self._entries
            if (entry.run_id, entry.outcome, entry.at) not in known
        ]
        if added:
            merged = sorted([*added, *own], key=lambda entry: entry.at)
            write_atomically(self.warehouse.folder / _JOURNAL, _journal_text(merged), durable=True)


def _journal_text(entries: list[JournalEntry]) -> str:
    return "".join("\n" + json.dumps(asdict(entry), default=str) for entry in entries)


def _verified_ledger(folder: Path, saved: SavedTarget) -> Ledger:
    place = f"the generation of the target '{saved.name}'"
    try:
        ledger = LEDGER.load((folder / _LEDGER).read_bytes(), place)
        if ledger.generation < 1 or f"{ledger.catalog}.duckdb" not in (
            file.name for file in folder.iterdir()
        ):
            raise DamagedError(f"{place} lacks its database")
        with DuckDatabase(folder / f"{ledger.catalog}.duckdb", read_only=True) as database:
            database.tables()
    except FileNotFoundError:
        raise DamagedError(f"{place} lacks its ledger") from None
    except DatabaseError as error:
        raise WeirError(
            f"DuckDB cannot open {place}: {str(error).replace(f'{folder}/', '').strip()}",
            fix="If a newer DuckDB wrote it, upgrade DuckDB. Otherwise use another backup. Nothing was changed.",
        ) from None
    return ledger


def _identity(workspace: WorkspaceFolder, saved: SavedTarget, others: list[SavedTarget]) -> TargetId:
    """Describe a saved target so that no other is taken for it under a new name, and none that is here moves."""
    today, slots = _any_identity(workspace), Targets(workspace, None).slots
    files = {target.name: target.file for target in others} | dict(today.files if today else {})
    if today is None:
        files |= {slot.name: slot.file for slot in slots}
    file = next((s.file for s in slots if (s.name, s.variant) == (saved.name, saved.variant)), saved.file)
    return TargetId(saved.name, file, saved.variant, today.default if today else saved.name, files)


def _any_identity(workspace: WorkspaceFolder) -> TargetId | None:
    return next(filter(None, map(duck_target.identity, _duckdb_targets(workspace))), None)


def _duckdb_targets(workspace: WorkspaceFolder) -> list[DbtTarget]:
    return [target for target in _profile_targets(workspace) if target.adapter is DUCKDB]


def _profile_targets(workspace: WorkspaceFolder) -> list[DbtTarget]:
    """List the targets that can be read, the default first. Backups work while the profile is broken."""
    found: dict[str, DbtTarget] = {}
    names: list[str | None] = [None, workspace.target, *(s.name for s in Targets(workspace, None).slots)]
    for name in names:  # it grows meanwhile
        with contextlib.suppress(WeirError):
            if name not in found:
                target = DbtTarget(workspace, name, {}, ENGINES)
                found[target.name] = target
                names += [other for other in target.outputs if other not in names]
    return list(found.values())
