"""Previews: checked candidates that are kept under a name, beside a warehouse's generations.

Nothing here needs the writer's lock, and nothing here changes what is published.
"""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from orchestration.core.ledger import Ledger
from orchestration.core.stored import StoredFormat

if TYPE_CHECKING:
    from orchestration.engines.database import Database
    from orchestration.engines.warehouse import Generation, Warehouse

FORMAT = 1


@dataclass
class PreviewRecord:
    """What is stored about a preview, besides its ledger."""

    name: str
    """Any text. It never becomes a path or a name in SQL."""
    target: str
    outcome: Literal["ready", "unchanged", "blocked"]
    created_at: str
    """To the microsecond, as the later of two with one name is the one that counts."""
    created_by: str
    expires_at: str
    base: str
    """In words, such as `generation 3`."""
    base_run_id: str
    """The run that made the base, or empty if there was none."""
    keep_generations: int
    unpublishable: str | None = None
    """Why it can never be published, whatever its checks say."""
    built: dict[str, list[str]] = field(default_factory=dict)
    skipped: dict[str, list[str]] = field(default_factory=dict)
    landed: dict[str, list[str]] = field(default_factory=dict)
    covered: list[str] = field(default_factory=list)
    """The nodes that it brought up to date in all their periods."""
    transforms: dict[str, str] = field(default_factory=dict)
    """The version of each transform's files, if it hydrated any for itself."""
    same_rules: dict[str, str] = field(default_factory=dict)
    """For another target's base: this target's version of each rule that differs by the names of tables alone."""
    notes: list[str] = field(default_factory=list)
    """What a reviewer should know of how it was built."""
    format: int = FORMAT

    @property
    def has_expired(self) -> bool:
        return datetime.fromisoformat(self.expires_at) <= datetime.now(UTC)


RECORD = StoredFormat(PreviewRecord, FORMAT)


@dataclass
class StoredPreview:
    record: PreviewRecord
    generation: "Generation"
    base: "Generation"
    """It stays readable for as long as the preview is kept."""
    key: str
    """The engine's own name for it."""


class Draft(ABC):
    """A preview while it is built. Its base stays readable, whatever a writer prunes meanwhile."""

    base: "Generation | None"

    @abstractmethod
    def frozen(self, candidate: "Database", ledger: Ledger) -> AbstractContextManager["Generation"]:
        """Make a generation of a candidate, which can then no longer be written. It goes unless it is kept."""

    @abstractmethod
    def keep(self, generation: "Generation", record: PreviewRecord) -> None:
        """Keep a frozen candidate, in one step. Read it through `Previews.find` afterwards."""


class Previews(ABC):
    """Those that a warehouse can reach. On DuckDB they are the workspace's, whichever target each is for."""

    @abstractmethod
    def draft(self, base: "Warehouse | Path") -> AbstractContextManager[Draft]:
        """Start one on what a warehouse has published, or on a copy of a published file."""

    @abstractmethod
    def _stored(self) -> list[StoredPreview]:
        """List all, with the expired and the replaced."""

    @abstractmethod
    def _remove(self, previews: list[StoredPreview]) -> None:
        """Remove each in one step, in this order."""

    def current(self) -> list[StoredPreview]:
        """List those that have neither expired nor been replaced, oldest first."""
        return _current(self._oldest_first())

    def find(self, name: str) -> list[StoredPreview]:
        """List those of this name, which are for different targets."""
        return [preview for preview in self.current() if preview.record.name == name]

    def drop(self, preview: StoredPreview) -> None:
        """Remove it, after any that it replaced, so that a kill cannot bring one of those back."""
        self._remove(
            [
                other
                for other in self._oldest_first()
                if _identity(other) == _identity(preview)
                and other.record.created_at <= preview.record.created_at
            ]
        )

    def remove_outdated(self) -> None:
        """Remove the expired and the replaced."""
        stored = self._oldest_first()
        current = {preview.key for preview in _current(stored)}
        self._remove([preview for preview in stored if preview.key not in current])

    def _oldest_first(self) -> list[StoredPreview]:
        return sorted(self._stored(), key=lambda preview: preview.record.created_at)


def _identity(preview: StoredPreview) -> tuple[str, str]:
    return preview.record.name, preview.record.target


def _current(oldest_first: list[StoredPreview]) -> list[StoredPreview]:
    latest = {_identity(preview): preview.key for preview in oldest_first}
    return [each for each in oldest_first if each.key in latest.values() and not each.record.has_expired]
