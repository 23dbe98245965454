"""Keeps a preview's hooks from writing outside its candidate: to a file, or to a table that is not the preview's."""

import contextlib
import os
from collections.abc import Iterator
from fnmatch import fnmatch

from orchestration.project.statement_filter import statements_filtered
from orchestration.runs.candidate import Candidate
from orchestration.runs.observer import END_HOOKS, START_HOOKS
from orchestration.runs.outside import ALWAYS
from orchestration.sql import statements

_NOTHING = "select 1"


class OutsideWrites:
    def __init__(self, candidate: Candidate) -> None:
        self._candidate = candidate
        project = candidate.project
        definitions = {node.unique_id: (node.name, node.definition) for node in project.models}
        definitions |= {check.unique_id: (check.key, check.definition) for check in project.checks}
        self._subjects = {
            unique_id: name
            for unique_id, (name, definition) in definitions.items()
            if definition.own_statements or definition.asks_database
        }
        self._left_out: dict[str, set[str]] = {}
        """What would have been written, by the key in `Ledger.seen` of whatever would have written it."""

    @contextlib.contextmanager
    def left_out(self) -> Iterator[None]:
        """Leave such statements out. Whatever had one is then stale, so the first run after a publish makes it."""
        with statements_filtered(self._without_outside_writes):
            yield
        for subject in self._left_out.keys() & self._candidate.ledger.seen.keys():
            self._candidate.ledger.seen[subject].marks[
                f"{ALWAYS} a preview left out one of its statements"
            ] = ""

    def _without_outside_writes(self, unique_id: str, sql: str) -> str:
        subject = self._subjects.get(unique_id)
        if unique_id.startswith("operation."):
            subject = START_HOOKS if f"-{START_HOOKS}-" in unique_id else END_HOOKS
        if subject is None:
            return sql
        texts = statements.split(sql, self._candidate.database.dialect.name)
        places = list(map(self._candidate.builder.written_outside, texts))
        if not any(places):
            return sql
        self._left_out.setdefault(subject, set()).update(filter(None, places))
        return "\n;".join(_NOTHING if place else text for text, place in zip(texts, places, strict=True))

    @property
    def notices(self) -> list[str]:
        return [
            f"{subject} writes outside the preview, which is left to the next run: {', '.join(sorted(places))}."
            for subject, places in sorted(self._left_out.items())
        ]

    @property
    def read_back(self) -> str | None:
        """Say which of those writes the project reads, so that the preview's rows may not be a run's."""
        project, ledger = self._candidate.project, self._candidate.ledger
        marks = (key for seen in ledger.seen.values() for key in seen.marks if key.startswith("file "))
        patterns = {key.removeprefix("file ") for key in marks}
        patterns.update(pattern for node in project.sources for pattern in node.files)
        tables = {node.table_key for node in project.sources if project.is_used(node)}
        for place in sorted(set().union(*self._left_out.values())):
            is_read = any(_overlap(os.path.normpath(place), os.path.normpath(each)) for each in patterns)
            if is_read or ".".join(place.lower().split(".")[-2:]) in tables:
                return f"The project reads {place}, which was not written, so a run may give other rows."
        return None


def _overlap(written: str, pattern: str) -> bool:
    """Either may be a folder."""
    return fnmatch(written, pattern) or pattern.startswith(f"{written}/") or written.startswith(f"{pattern}/")
