"""The warehouse on disk: immutable generations, private candidates, and the link that publishes one."""

import contextlib
import fcntl
import filecmp
import json
import shutil
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from orchestration.errors import WeirError
from orchestration.locks import is_locked, locked
from orchestration.storage import fsync, write_atomically
from orchestration.warehouse.journal import Entry, Journal
from orchestration.warehouse.ledger import Ledger
from orchestration.workspace import Workspace

if TYPE_CHECKING:
    from orchestration.warehouse.database import Database

KEEP = 3
_FICLONE = 0x40049409
_PENDING = "pending"
"""Marks a generation's folder until the link has moved to it."""


@dataclass
class Generation:
    """A folder with a DuckDB file and its ledger: published now or earlier, or blocked."""

    folder: Path

    @cached_property
    def ledger(self) -> Ledger:
        """Read from beside the database, where no reader's lock can get in the way."""
        path = self.folder / "ledger.json"
        try:
            return Ledger.from_json(json.loads(path.read_bytes()), path)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise WeirError(
                f"A generation's ledger cannot be read: {error}.",
                place=path,
                fix="Restore the file, or go back to another generation with `weir rollback N`.",
            ) from None

    @property
    def path(self) -> Path:
        return self.folder / f"{self.ledger.catalog}.duckdb"

    def save(self, ledger: Ledger) -> None:
        write_atomically(self.folder / "ledger.json", json.dumps(ledger.to_json(), default=str), durable=True)
        self.ledger = ledger

    @contextlib.contextmanager
    def read(self) -> Iterator["Database"]:
        """A read-only connection, to a copy if some client has taken the file for writing."""
        from orchestration.warehouse.database import Database, DatabaseError

        with contextlib.ExitStack() as stack:
            try:
                database = Database(self.path, read_only=True)
            except DatabaseError as error:
                if "lock" not in str(error) and "configuration" not in str(error):
                    fix = "Go back to another generation with `weir rollback N`."
                    raise WeirError(
                        f"The warehouse cannot be opened: {error}", place=self.path, fix=fix
                    ) from None
                import tempfile

                copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / self.path.name
                copy_database(self.path, copy)
                database = Database(copy, read_only=True)
            yield stack.enter_context(database)


class Warehouse:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._link = workspace.published_path
        self._generations = workspace.state_dir / "generations"
        self._candidates = workspace.state_dir / "candidates"
        self._blocked = workspace.state_dir / "blocked"
        self.journal = Journal(workspace.state_dir / "journal.jsonl")

    @contextlib.contextmanager
    def writing(self, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Be the one writer, and clear away what a killed one left."""
        self._workspace.prepare()
        with locked(self._workspace.state_dir / "writer.lock", on_wait):
            current = self.published()
            for marker in self._generations.glob(f"*/{_PENDING}"):
                marker.unlink() if current and marker.parent == current.folder else self._remove(
                    marker.parent
                )
            for leftover in self._candidates.glob("*"):
                if not is_locked(lock := leftover.with_suffix(".lock")):
                    shutil.rmtree(leftover, ignore_errors=True)
                    lock.unlink(missing_ok=True)
            if current and not self._link.is_symlink():
                self.point_at(current)
            yield

    def published(self) -> Generation | None:
        if self._link.is_symlink():
            folder = self._generations / self._link.readlink().parent.name
            if self._link.readlink().parent.parent.name == self._generations.name:
                return Generation(folder) if folder.is_dir() else None
        elif not self._link.exists():
            # The link was deleted, and the generations may hold history that nothing else does.
            last = next((e.generation for e in reversed(self.journal.entries()) if e.generation), 0)
            kept = self.kept()
            return kept.get(last) or kept.get(max(kept, default=0))
        else:
            # A copy of the workspace that followed the link made a file of it.
            for generation in reversed(self.kept().values()):
                if filecmp.cmp(generation.path, self._link, shallow=False):
                    return generation
        raise WeirError(
            "weir publishes at warehouse.duckdb, and a file that it did not make is there.",
            place=self._link,
            fix="Rename that file, and its `path` in profiles.yml if it is named there. weir never writes to it.",
        )

    def require_published(self) -> Generation:
        if (generation := self.published()) is None:
            raise WeirError("Nothing is published yet.", place=self._workspace.root, fix="Run `weir run`.")
        return generation

    def blocked(self) -> Generation | None:
        """The last candidate that the gate refused, until a later run leaves nothing stale."""
        return Generation(self._blocked) if (self._blocked / "ledger.json").exists() else None

    def require_blocked(self) -> Generation:
        if (generation := self.blocked()) is None:
            raise WeirError(
                "There is no blocked candidate.",
                place=self._workspace.root,
                fix="One is kept only after a check blocks a run. `weir status` shows what is published.",
            )
        return generation

    def kept(self) -> dict[int, Generation]:
        """The generations that have not been pruned, oldest first."""
        current = self._link.readlink().parent.name if self._link.is_symlink() else None
        return {
            int(folder.name): Generation(folder)
            for folder in sorted(self._generations.glob("[0-9]*"))
            if folder.name == current or not (folder / _PENDING).exists()
        }

    def generation(self, number: int) -> Generation:
        kept = self.kept()
        if number not in kept:
            raise WeirError(
                f"Generation {number} was never published, or has been pruned.",
                fix=f"Choose from those kept: {', '.join(map(str, kept)) or 'none'}.",
            )
        return kept[number]

    def history(self) -> list[Entry]:
        """The journal, with any kept generation whose run was killed before it could write its line."""
        entries = self.journal.entries()
        written = {entry.generation for entry in entries if entry.outcome == "published"}
        missing = [generation.ledger for number, generation in self.kept().items() if number not in written]
        entries += [
            Entry("published", ledger.run_id, ledger.generation, ledger.created_at) for ledger in missing
        ]
        return sorted(entries, key=lambda entry: entry.at) if missing else entries

    def next_number(self) -> int:
        return max(self.kept(), default=0) + 1

    @contextlib.contextmanager
    def candidate(self, catalog: str, source: Path | None) -> Iterator[Path]:
        """The path of a private database, at first a copy of `source`. It is gone afterwards unless kept."""
        self._workspace.prepare()
        folder = self._candidates / uuid.uuid4().hex
        try:
            with locked(folder.with_suffix(".lock")):
                folder.mkdir()
                path = folder / f"{catalog}.duckdb"
                if source is not None:
                    copy_database(source, path)
                yield path
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            folder.with_suffix(".lock").unlink(missing_ok=True)

    def publish(self, candidate: Path, ledger: Ledger) -> None:
        """Make a closed candidate the next generation. Moving the link is the commit."""
        self._seal(candidate, ledger)
        (candidate.parent / _PENDING).touch()
        fsync(candidate.parent)
        self._generations.mkdir(exist_ok=True)
        folder = candidate.parent.rename(self._generations / f"{ledger.generation:06d}")
        fsync(self._generations)
        self.point_at(Generation(folder))
        (folder / _PENDING).unlink()

    def keep_blocked(self, candidate: Path, ledger: Ledger) -> None:
        self._seal(candidate, ledger)
        self.forget_blocked()
        candidate.parent.rename(self._blocked)

    def forget_blocked(self) -> None:
        if self._blocked.exists():
            self._remove(self._blocked)

    def point_at(self, generation: Generation) -> None:
        staged = self._workspace.state_dir / "next-link"
        staged.unlink(missing_ok=True)
        staged.symlink_to(generation.path.relative_to(self._workspace.root))
        staged.replace(self._link)
        fsync(self._workspace.root)

    def prune(self, keep: int) -> None:
        """Remove old generations, but never the published one or the one that it replaced."""
        current = self.require_published().ledger
        spared = {current.generation, current.previous} if keep > 1 else {current.generation}
        others = [generation for number, generation in self.kept().items() if number not in spared]
        for generation in others[: max(len(self.kept()) - keep, 0)]:
            self._remove(generation.folder)

    def _seal(self, candidate: Path, ledger: Ledger) -> None:
        fsync(candidate)
        candidate.chmod(0o444)
        Generation(candidate.parent).save(ledger)

    def _remove(self, folder: Path) -> None:
        """By way of a rename, so that no half-deleted generation is ever seen."""
        self._candidates.mkdir(exist_ok=True)
        shutil.rmtree(folder.rename(self._candidates / uuid.uuid4().hex), ignore_errors=True)


def copy_database(source: Path, destination: Path) -> None:
    """A reflink where the file system has them, else a plain copy."""
    try:
        with source.open("rb") as original, destination.open("wb") as clone:
            fcntl.ioctl(clone, _FICLONE, original.fileno())
    except OSError:
        shutil.copyfile(source, destination)
