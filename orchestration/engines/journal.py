"""One line for each run or rollback, so that `history` needs no Dagster. Logs stay in Dagster."""

import contextlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from orchestration.core.ledger import Publication
from orchestration.core.stored import DamagedError, StoredFormat

FORMAT = 1


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass
class JournalEntry:
    outcome: str
    """`published`, `unchanged`, `blocked`, `failed`, `rolled_back` or `restored`."""
    run_id: str
    generation: int | None
    """The one that was published afterwards."""
    at: str = field(default_factory=now)
    built: dict[str, list[str]] = field(default_factory=dict)
    failed_checks: list[dict[str, Any]] = field(default_factory=list)
    waivers: list[dict[str, Any]] = field(default_factory=list)
    error: str | None = None
    undone: dict[str, Any] = field(default_factory=dict)
    """For a rollback: the files and rules that it set aside."""
    publication: Publication | None = None
    """For a preview that was published: its name, and who did."""
    format: int = FORMAT


_ENTRY = StoredFormat(JournalEntry, FORMAT)


class Journal(ABC):
    place: object

    @abstractmethod
    def _write(self, line: str) -> None: ...

    @abstractmethod
    def _lines(self) -> Iterable[str | bytes]: ...

    def append(self, entry: JournalEntry) -> None:
        self._write(json.dumps(asdict(entry), default=str))

    def entries(self) -> list[JournalEntry]:
        """List the entries, oldest first. A line that a crash cut short is skipped."""
        found = []
        for line in self._lines():
            with contextlib.suppress(DamagedError):
                found.append(_ENTRY.load(line, self.place))
        return found


class FileJournal(Journal):
    def __init__(self, path: Path) -> None:
        self.place = self._path = path

    def _write(self, line: str) -> None:
        """Each entry starts a line of its own, so one that a crash cut short spoils no other."""
        with self._path.open("a", encoding="utf-8") as file:
            file.write("\n" + line)

    def _lines(self) -> list[bytes]:
        return self._path.read_bytes().splitlines() if self._path.exists() else []
