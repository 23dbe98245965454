"""Generations as folders, and the link that publishes one."""

import contextlib
import filecmp
import shutil
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger, Table
from orchestration.core.storage import fsync
from orchestration.engines.duckdb.engine import DUCKDB
from orchestration.engines.duckdb.generation import FileGeneration, copy_database
from orchestration.engines.duckdb.targets import TargetId, Targets
from orchestration.engines.journal import FileJournal, Journal
from orchestration.engines.warehouse import Generation, RowsOf, Warehouse
from orchestration.errors import WeirError
from orchestration.sql import ident, literal

if TYPE_CHECKING:
    from orchestration.engines.builder import BuildContext, Builder
    from orchestration.engines.database import Database
    from orchestration.engines.duckdb.database import Tuning
    from orchestration.engines.previews import Previews

_PENDING = "pending"
"""Marks a generation's folder until the link has moved to it."""


class DuckWarehouse(Warehouse):
    engine = DUCKDB

    def __init__(
        self, workspace: WorkspaceFolder, tuning: "Tuning" = lambda: ({}, {}), target: TargetId | None = None
    ) -> None:
        super().__init__(workspace)
        self._tuning = tuning
        self._targets = Targets(workspace, target)

    @property
    def folder(self) -> Path:
        return self._targets.folder

    @property
    def file(self) -> Path:
        return self._targets.own_link if self._targets.is_one_of_several else self._link

    @property
    def journal(self) -> Journal:  # type: ignore[override]
        return FileJournal(self.folder / "journal.jsonl")

    @property
    def previews(self) -> "Previews":
        from orchestration.engines.duckdb.previews import DuckPreviews

        return DuckPreviews(self, self._workspace.state_dir / "previews")

    @property
    def remembered_name(self) -> str:
        """Its target's name when it last ran."""
        return self._targets.slot.name

    @property
    def _link(self) -> Path:
        return self._targets.link

    @property
    def _generations(self) -> Path:
        return self.folder / "generations"

    @property
    def _blocked(self) -> Path:
        return self.folder / "blocked"

    @contextlib.contextmanager
    def writing(self, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        self._targets.register()
        with self._local_writer(on_wait):
            # Another target may have taken the main link while this one waited.
            self._targets.register()
            current = self.published()
            for marker in self._generations.glob(f"*/{_PENDING}"):
                if current == FileGeneration(marker.parent):
                    marker.unlink()
                else:
                    self.remove_folder(marker.parent)
            if current and not self._link.is_symlink():
                self.point_at(current)
            if current:
                self._link_own_name()
                self._restore_ledger(current)
            yield

    def _restore_ledger(self, generation: Generation) -> None:
        assert isinstance(generation, FileGeneration)
        # One that cannot be read at all is reported by whatever needs it, and a rollback does not.
        with contextlib.suppress(WeirError):
            if generation.ledger and generation.was_recovered:
                generation.save(generation.ledger)
                self.notices.append(
                    f"The ledger.json of generation {generation.number} was damaged, and has been restored."
                )

    def _link_own_name(self) -> None:
        """The target that has the main link is also found under its own name, as the others are."""
        own = self._targets.own_link
        if self.file == own != self._link and not own.is_symlink():
            try:
                own.symlink_to(self._link.name)
            except OSError as error:
                self.notices.append(
                    f"{own.name} could not be made a link to {self._link.name}: {error.strerror}."
                )

    def published(self) -> Generation | None:
        if self._link.is_symlink():
            folder = self._generations / self._link.readlink().parent.name
            if self._link.readlink().parent.parent.name == self._generations.name:
                return FileGeneration(folder) if folder.is_dir() else None
        elif not self._link.exists():
            # The link was deleted, and the generations may hold history that nothing else does.
            last = next((e.generation for e in reversed(self.journal.entries()) if e.generation), 0)
            kept = self.kept()
            return kept.get(last) or kept.get(max(kept, default=0))
        else:
            # A copy of the workspace that followed the link made a file of it.
            for generation in reversed(self.kept().values()):
                if filecmp.cmp(_file_of(generation), self._link, shallow=False):
                    return generation
        raise foreign_file(self._link)

    def blocked(self) -> Generation | None:
        if not (self._blocked / "ledger.json").exists():
            return None
        try:
            generation = FileGeneration(self._blocked)
            return generation if generation.ledger else None
        except WeirError:
            # It was never published, and the next run makes it again if the checks still fail.
            return None

    def kept(self) -> dict[int, Generation]:
        current = self._link.readlink().parent.name if self._link.is_symlink() else None
        return {
            int(folder.name): FileGeneration(folder)
            for folder in sorted(self._generations.glob("[0-9]*"))
            if folder.name == current or not (folder / _PENDING).exists()
        }

    @contextlib.contextmanager
    def candidate(self, catalog: str, source: "Generation | Database | None") -> Iterator["Database"]:
        from orchestration.engines.duckdb.database import DuckDatabase

        with (
            self.candidate_folder() as folder,
            DuckDatabase(folder / f"{catalog}.duckdb", read_only=False, tuning=self._tuning) as database,
        ):
            if source is not None:
                assert isinstance(source, FileGeneration | DuckDatabase)
                copy_database(source.path, database.path)
            yield database

    def builder(self, candidate: "Database", context: "BuildContext") -> "Builder":
        from orchestration.engines.duckdb.builder import DuckBuilder

        return DuckBuilder(candidate, context)

    def publish(self, candidate: "Database", ledger: Ledger) -> None:
        """Moving the link is the commit."""
        self._seal(candidate, ledger)
        (candidate.folder / _PENDING).touch()
        fsync(candidate.folder)
        self._generations.mkdir(exist_ok=True)
        folder = candidate.folder.rename(self._generations / f"{ledger.generation:06d}")
        fsync(self._generations)
        self.point_at(FileGeneration(folder))
        with contextlib.suppress(OSError):
            (folder / _PENDING).unlink()

    def keep_blocked(self, candidate: "Database", ledger: Ledger) -> None:
        self._seal(candidate, ledger)
        self.forget_blocked()
        candidate.folder.rename(self._blocked)

    def forget_blocked(self) -> None:
        if self._blocked.exists():
            self.remove_folder(self._blocked)

    def point_at(self, generation: Generation) -> None:
        self._targets.claim_link()
        if self._link.exists() and not self._link.is_symlink():
            self.published()
        staged = self.folder / "next-link"
        staged.unlink(missing_ok=True)
        staged.symlink_to(_file_of(generation).relative_to(self._workspace.root))
        staged.replace(self._link)
        fsync(self._workspace.root)
        self._link_own_name()

    @contextlib.contextmanager
    def comparing(self) -> Iterator[tuple["Database", RowsOf]]:
        import tempfile

        from orchestration.engines.duckdb.database import DuckDatabase

        with (
            tempfile.TemporaryDirectory() as folder,
            DuckDatabase(Path(folder) / "weir_diff.duckdb", read_only=False) as database,
        ):
            yield database, partial(_attached_rows, database)

    def _remove_generations(self, generations: list[Generation]) -> None:
        for generation in generations:
            self.remove_folder(self._generations / f"{generation.number:06d}")

    def frozen(self, candidate: "Database", ledger: Ledger) -> Generation:
        """Make a generation of a candidate, in the folder where it is."""
        self._seal(candidate, ledger)
        return FileGeneration(candidate.folder)

    def _seal(self, candidate: "Database", ledger: Ledger) -> None:
        from orchestration.engines.duckdb.database import DuckDatabase

        assert isinstance(candidate, DuckDatabase)
        candidate.write_ledger(ledger)
        candidate.checkpoint()
        candidate.close()
        fsync(candidate.path)
        candidate.path.chmod(0o444)
        FileGeneration(candidate.folder).save(ledger)

    def remove_folder(self, folder: Path) -> None:
        """By way of a rename, so that no half-deleted generation is ever seen."""
        self._candidates.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(folder.rename(self._candidates / uuid.uuid4().hex), ignore_errors=True)


def foreign_file(link: Path) -> WeirError:
    return WeirError(
        f"weir publishes at {link.name}, and a file that it did not make is there.",
        place=link,
        fix="Rename that file, and its `path` in profiles.yml if it is named there. weir never writes to it.",
    )


def _file_of(generation: Generation) -> Path:
    assert isinstance(generation, FileGeneration)
    return generation.path


def _attached_rows(database: "Database", generation: Generation, table: Table, where: str) -> str:
    """One generation at a time, since the views of each need it to be attached under the same name."""
    from orchestration.engines.database import DatabaseError

    catalog, path = ident(generation.ledger.catalog), _file_of(generation)
    try:
        database.execute(
            f"detach database if exists {catalog}; attach {literal(path)} as {catalog} (read_only)"
        )
    except DatabaseError as error:
        fix = "Close any program that has it open for writing."
        raise WeirError(f"A generation cannot be read: {error}", place=path, fix=fix) from None
    return f"select * from {catalog}.{ident(table.schema, table.identifier)} where {where}"
