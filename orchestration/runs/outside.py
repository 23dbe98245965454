"""What a model, a check or a hook reads besides its parents, and whether any of that has changed.

Each such thing has a key, such as `file data/rates.csv`, and a mark of its state. The ledger keeps the marks as
they were when the thing was read. Work is skipped only while every one of them is still the same.
"""

import os
import re
from datetime import datetime
from typing import TYPE_CHECKING, Protocol

from orchestration.core.ledger import Ledger, Seen
from orchestration.core.project import Definition, Node
from orchestration.core.storage import digest
from orchestration.runs.files_read import FilesRead

if TYPE_CHECKING:
    from orchestration.runners.containers.engine import Images

ALWAYS = "always"
"""The kind of key whose mark differs on every run. The rest of the key says why."""

_WITHIN_A_RUN = ("node", "table", "catalog", "macro", "file")
_CHANGES = {
    "file": "the file {} has changed",
    "node": "{} has changed",
    "table": "the table {} has changed",
    "catalog": "the tables that match {} have changed",
    "macro": "the database macro {} has changed",
    "variable": "the environment variable {} has changed",
    "image": "the image {} has changed",
    "date": "it reads the date, and that has changed in {}",
    "batch": "a new {} has begun, for which dbt builds a batch",
    ALWAYS: "{}",
}


class Now(Protocol):
    """The files, the images and the time, as one command sees them."""

    files: FilesRead
    started_at: datetime
    token: str
    """A mark that no other command has."""

    @property
    def today(self) -> str: ...

    @property
    def images(self) -> "Images": ...


class Outside:
    """The marks of today, for the tables of one ledger.

    With `known_changes_only`, what differs on every run counts as unchanged. That is for showing a state, and never
    for deciding what to skip.
    """

    def __init__(self, now: Now, ledger: Ledger, *, known_changes_only: bool = False) -> None:
        self.now, self._ledger, self._known_changes_only = now, ledger, known_changes_only
        self.just_read: set[str] = set()
        """The nodes that this candidate has built. Their versions are of what they read, whatever came later."""

    def mark(self, key: str) -> str:
        kind, _, subject = key.partition(" ")
        now, ledger = self.now, self._ledger
        match kind:
            case "file":
                # A path that matches nothing here may be found in some other way, such as `file_search_path`.
                return now.files.version(subject) or now.token
            case "node":
                return ledger.tables[subject].checksum if subject in ledger.tables else ""
            case "table":
                return ledger.other_tables.get(subject, "")
            case "catalog":
                return self._catalog(subject)
            case "macro":
                return ledger.macros.get(subject, "")
            case "variable":
                return digest(os.environ.get(subject))
            case "image":
                return now.images.digest(subject) or now.token
            case "date":
                return now.today
            case "batch":
                return now.started_at.isoformat()[: {"hour": 13, "day": 10, "month": 7}.get(subject, 4)]
        return now.token

    def version(self, node: Node) -> str:
        """A hash of a model's definition and of the marks of what it reads."""
        seen = self._ledger.seen.get(node.name)
        if node.is_source:
            return ""
        marks = seen.marks if seen else {}
        current = marks if node.name in self.just_read else self._marks_now(node.name, marks)
        return digest(node.definition.version, seen and current)

    def _marks_now(self, name: str, before: dict[str, str]) -> dict[str, str]:
        now = {key: self.mark(key) for key in before}
        if self._known_changes_only:
            now |= {k: before[k] for k, mark in now.items() if mark == self.now.token or k == f"node {name}"}
        return now

    def why_due(self, name: str, definition: Definition) -> str | None:
        """Why what last ran under this name cannot stand for a new run, its parents apart."""
        seen = self._ledger.seen.get(name)
        if seen is None:
            return "what it reads has not been recorded"
        if seen.definition != definition.version:
            return "its definition has changed"
        now = self._marks_now(name, seen.marks)
        for key in sorted(seen.marks, key=lambda key: not key.startswith(ALWAYS)):
            if now[key] != seen.marks[key]:
                kind, _, subject = key.partition(" ")
                if (kind, subject) == ("node", name):
                    return "it builds on its own rows, and dbt's next run of it may change them again"
                return _CHANGES.get(kind, "{}").format(subject)
        return None

    def may_move(self, name: str) -> bool:
        """Whether it reads something, other than a parent, that building another model could change."""
        keys = self._ledger.seen[name].marks if name in self._ledger.seen else ()
        return any(key.partition(" ")[0] in _WITHIN_A_RUN for key in keys)

    def _catalog(self, pattern: str) -> str:
        matches = like(pattern).fullmatch
        layouts = {
            name: [table.columns, table.is_view, self._ledger.seen.get(node, Seen()).definition]
            for node, table in (self._ledger.tables | self._ledger.retained).items()
            if table.stored and matches(name := table.table_key)
        }
        return digest(
            layouts, {name: mark for name, mark in self._ledger.other_tables.items() if matches(name)}
        )


def like(pattern: str) -> re.Pattern[str]:
    """A pattern of SQL's LIKE. A backslash is taken for an escape, or for nothing, so that more may match."""
    parts = ({"%": ".*", "_": ".", "\\": r"\\?"}.get(letter) or re.escape(letter) for letter in pattern)
    return re.compile("".join(parts), re.DOTALL)


def reason_for_always(ledger: Ledger, name: str) -> str | None:
    """Why it runs every time, if it does."""
    keys = ledger.seen[name].marks if name in ledger.seen else ()
    return next((key.partition(" ")[2] for key in keys if key.startswith(ALWAYS)), None)
