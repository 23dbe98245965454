"""What weir needs of a warehouse: immutable generations, private candidates, and one step that publishes."""

import contextlib
import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger, Table
from orchestration.core.locks import is_locked, locked
from orchestration.engines.engine import Engine
from orchestration.engines.journal import Journal, JournalEntry
from orchestration.errors import WeirError

if TYPE_CHECKING:
    from orchestration.engines.builder import BuildContext, Builder
    from orchestration.engines.database import Database
    from orchestration.engines.previews import Previews
    from orchestration.project.read_access import ReadAccess

RowsOf = Callable[["Generation", Table, str], str]
"""A query for those rows of a generation's table that meet a predicate."""


class Generation(ABC):
    """Tables and their ledger: published now or earlier, blocked, or a preview. Equal ones are the same one."""

    @property
    @abstractmethod
    def number(self) -> int:
        """Known even if the ledger is damaged."""

    @property
    @abstractmethod
    def ledger(self) -> Ledger: ...

    @abstractmethod
    def save(self, ledger: Ledger, candidate: "Database | None" = None) -> None:
        """Replace the ledger with that of a candidate which came out with the same rows."""

    @abstractmethod
    def read(self) -> AbstractContextManager["Database"]:
        """A connection that cannot change it."""

    def artifacts(self) -> Path | None:
        """A folder on this machine with its `manifest.json` and `run_results.json`, if it keeps them."""
        return None

    def for_dbt(self) -> AbstractContextManager["ReadAccess"]:
        """How dbt reads it while it is published."""
        raise NotImplementedError

    @abstractmethod
    def with_ledger(self, ledger: Ledger) -> "Generation":
        """The same tables under another ledger, which is stored nowhere."""

    def served_as(self, table: Table) -> tuple[str, str] | None:
        """On a server: its URI, with no secret, and the name by which its clients read the table."""
        return None


class EmptyGeneration(Generation):
    """What a preview is compared with while nothing is published."""

    @property
    def number(self) -> int:
        return 0

    @property
    def ledger(self) -> Ledger:
        return Ledger()

    def save(self, ledger: Ledger, candidate: "Database | None" = None) -> None:
        raise WeirError("Nothing is published yet.")

    def read(self) -> AbstractContextManager["Database"]:
        raise WeirError("Nothing is published yet.")

    def with_ledger(self, ledger: Ledger) -> Generation:
        return self


class Warehouse(ABC):
    engine: Engine
    journal: Journal

    def __init__(self, workspace: WorkspaceFolder) -> None:
        self._workspace = workspace
        self.chosen_target: str | None = None
        """Its target's name, unless that is the profile's default."""
        self.target_name = ""
        """Its target's name, if the profile can be read."""
        self.notices: list[str] = []
        """What a writer should tell its user, whatever the outcome."""

    @property
    def folder(self) -> Path:
        """Where it keeps its candidates and its writer's lock on this machine."""
        return self._workspace.state_dir

    @property
    def file(self) -> Path | None:
        """The file that clients open, if the warehouse is one."""
        return None

    @property
    def has_writer(self) -> bool:
        return is_locked(self.folder / "writer.lock")

    @property
    def _candidates(self) -> Path:
        return self.folder / "candidates"

    @property
    @abstractmethod
    def previews(self) -> "Previews": ...

    @abstractmethod
    def writing(self, on_wait: Callable[[], None] = lambda: None) -> AbstractContextManager[None]:
        """Be the one writer, and clear away what a killed one left. `on_wait` is called before queueing."""

    @abstractmethod
    def published(self) -> Generation | None: ...

    @abstractmethod
    def blocked(self) -> Generation | None:
        """The last candidate that the gate refused, until a later run leaves nothing stale."""

    @abstractmethod
    def kept(self) -> dict[int, Generation]:
        """The generations that have not been pruned, oldest first."""

    @abstractmethod
    def candidate(
        self, catalog: str, source: "Generation | Database | None"
    ) -> AbstractContextManager["Database"]:
        """A private database, at first the same as `source`. It is gone afterwards unless it is kept."""

    @abstractmethod
    def builder(self, candidate: "Database", context: "BuildContext") -> "Builder":
        """Return what builds in one of its candidates."""

    @abstractmethod
    def publish(self, candidate: "Database", ledger: Ledger) -> None:
        """Make a candidate the next generation. Trouble that comes too late to stop that is a notice."""

    @abstractmethod
    def keep_blocked(self, candidate: "Database", ledger: Ledger) -> None: ...

    @abstractmethod
    def forget_blocked(self) -> None: ...

    @abstractmethod
    def point_at(self, generation: Generation) -> None:
        """Publish a kept generation again."""

    @abstractmethod
    def comparing(self) -> AbstractContextManager[tuple["Database", RowsOf]]:
        """A database in which rows of several generations can stand side by side."""

    @abstractmethod
    def _remove_generations(self, generations: list[Generation]) -> None: ...

    def source_version(self, catalog: str, schema: str, name: str) -> str | None:
        """A mark of a table that the engine holds outside the generations, or None if it shows no changes."""
        return ""

    def shared_text(self, name: str) -> str | None:
        """Read what any machine last gave `share_text`. A warehouse of one machine keeps nothing."""
        return None

    def share_text(self, name: str, text: str) -> None:
        """Keep a short text where every machine that uses the warehouse finds it. This needs no lock."""
        return

    def require_published(self) -> Generation:
        if (generation := self.published()) is None:
            target = f" --target {self._workspace.target}" if self._workspace.target else ""
            raise WeirError(
                "Nothing is published yet.", place=self._workspace.root, fix=f"Run `weir run{target}`."
            )
        return generation

    def require_blocked(self) -> Generation:
        if (generation := self.blocked()) is None:
            raise WeirError(
                "There is no blocked candidate.",
                place=self._workspace.root,
                fix="One is kept only after a check blocks a run. `weir status` shows what is published.",
            )
        return generation

    def generation(self, number: int) -> Generation:
        kept = self.kept()
        if number not in kept:
            raise WeirError(
                f"Generation {number} was never published, or has been pruned.",
                fix=f"Choose from those kept: {', '.join(map(str, kept)) or 'none'}.",
            )
        return kept[number]

    def history(self) -> list[JournalEntry]:
        """The journal, with any kept generation whose run was killed before it could write its line."""
        entries = self.journal.entries()
        written = {entry.generation for entry in entries if entry.outcome == "published"}
        missing = [generation.ledger for number, generation in self.kept().items() if number not in written]
        entries += [
            JournalEntry(
                "published",
                ledger.run_id,
                ledger.generation,
                ledger.created_at,
                publication=ledger.publication,
            )
            for ledger in missing
        ]
        return sorted(entries, key=lambda entry: entry.at) if missing else entries

    def next_number(self) -> int:
        return max(self.kept(), default=0) + 1

    def prune(self, keep: int) -> None:
        """Remove old generations, but never the published one or the one that it replaced. Expired previews go too."""
        current, kept = self.require_published().ledger, self.kept()
        spared = {current.generation, current.previous} if keep > 1 else {current.generation}
        others = [generation for number, generation in kept.items() if number not in spared]
        self._remove_generations(others[: max(len(kept) - keep, 0)])
        self.previews.remove_outdated()

    @contextlib.contextmanager
    def _local_writer(self, on_wait: Callable[[], None]) -> Iterator[list[str]]:
        """Be the one writer on this machine. Gives the names of the candidates that killed commands left."""
        self._workspace.prepare()
        with locked(self.folder / "writer.lock", on_wait):
            yield self.remove_abandoned_candidates()

    def remove_abandoned_candidates(self) -> list[str]:
        """Remove the folders that killed commands left, and return their names."""
        with locked(self.folder / "candidates.lock"):
            found = self._candidates.glob("*")
            abandoned = [leftover for leftover in found if not is_locked(leftover.with_suffix(".lock"))]
        for leftover in abandoned:
            shutil.rmtree(leftover, ignore_errors=True)
            leftover.with_suffix(".lock").unlink(missing_ok=True)
        return [leftover.stem for leftover in abandoned]

    @contextlib.contextmanager
    def candidate_folder(self) -> Iterator[Path]:
        """A private folder, which a later writer removes if this process is killed."""
        self._workspace.prepare()
        folder = self._candidates / uuid.uuid4().hex
        try:
            with contextlib.ExitStack() as stack:
                # Between making the lock's file and locking it, it would look abandoned.
                with locked(self.folder / "candidates.lock"):
                    stack.enter_context(locked(folder.with_suffix(".lock")))
                folder.mkdir()
                yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            folder.with_suffix(".lock").unlink(missing_ok=True)
