"""Tells the effect of the edits from that of the deliveries, by a build of the edits alone, where that is sound."""

from dataclasses import replace

from orchestration.runs.change_review.causes import BOTH, DELIVERY, EDIT
from orchestration.runs.change_review.model_section import is_notable
from orchestration.runs.change_review.results import ColumnDiff, Effect, TableDiff
from orchestration.runs.change_review.version import ProjectVersion, by_target
from orchestration.runs.outside import ALWAYS

Steps = dict[str, TableDiff]
"""A table's differences by the edit alone, and then by the delivery."""


class Split:
    """Judges tables one at a time, each after its parents."""

    def __init__(self, before: ProjectVersion, middle: ProjectVersion, after: ProjectVersion) -> None:
        self._before, self._middle, self._after = before, middle, after
        self.unrepeatable: set[str] = set()
        """The tables that the two builds may have made differently from the same code and data."""
        self._shaped: set[str] = set()
        """Those in which an edit shows only in rows that a delivery brought."""
        self._of_target: set[str] = set()

    def is_sound(self, name: str, *, holds_back_an_edit: bool) -> bool:
        old, middle, new = (side.checksum(name) for side in (self._before, self._middle, self._after))
        parents = self._after.tables[name].parents if name in self._after.tables else []
        if middle not in (old, new):
            if self._varies(name) or self.unrepeatable.intersection(parents):
                self.unrepeatable.add(name)
            if name in by_target(self._before, self._after) or self._of_target.intersection(parents):
                self._of_target.add(name)
        if middle != new and (holds_back_an_edit or self._shaped.intersection(parents)):
            self._shaped.add(name)
        return not any(name in each for each in (self.unrepeatable, self._shaped, self._of_target))

    def _varies(self, name: str) -> bool:
        """A snapshot stamps its rows with the time. A new date is data, yet the edits alone are built with it."""
        old, new = self._before.marks(name), self._after.marks(name)
        is_snapshot = name in self._after.tables and self._after.tables[name].kind == "snapshot"
        return is_snapshot or any(
            key.startswith(ALWAYS) or (key.startswith(("date ", "batch ")) and old.get(key, mark) != mark)
            for key, mark in new.items()
        )


def add_effects(entry: TableDiff, alone: Steps) -> None:
    """Enter what the edit and the delivery each did, where they were built apart."""
    if not alone or any(part.unknown for part in alone.values()):
        return
    if not all(part.differs for part in alone.values()):
        if entry.cause == "data and rule":
            is_edit = alone[EDIT].differs
            if not is_edit:
                entry.cause, entry.rules = "data", []
            elif not any(
                o.kind == EDIT and o.model in entry.sources for c in entry.columns for o in c.origins
            ):
                entry.cause, entry.sources = "rule", []
        return
    _mark_cancelled(entry, alone[EDIT])
    # A column that differs in every build, as the time does, would be counted as the delivery's doing.
    delivered = {c.name for c in entry.columns if c.cancelled or any(o.kind == DELIVERY for o in c.origins)}
    if all(column.name in delivered for column in alone[DELIVERY].columns if column.values_differ) or all(
        column.change in ("added", "removed") for column in alone[DELIVERY].columns if column.values_differ
    ):
        entry.by_edit, entry.by_delivery = alone[EDIT].total, alone[DELIVERY].total
        entry.schema_by = {kind: [c["column"] for c in part.schema] for kind, part in alone.items()}
    for column in (column for column in entry.columns if column.cause == BOTH):
        parts = (next((c for c in alone[k].columns if c.name == column.name), None) for k in (EDIT, DELIVERY))
        column.by_edit, column.by_delivery = (
            Effect(c.changed_rows, c.sum_before, c.sum_after) if c else None for c in parts
        )


def _mark_cancelled(entry: TableDiff, by_edit: TableDiff) -> None:
    """Mark the columns that the edit moved, and that the delivery moved back."""
    moved = {c.name: c for c in by_edit.columns if not c.change and is_notable(by_edit, c)}
    if not entry.differs:
        entry.key, entry.key_source = by_edit.key, by_edit.key_source
        entry.columns = list(map(_as_before, moved.values()))
    for column in entry.columns:
        if column.name in moved and not is_notable(entry, column):
            column.cancelled, column.cause, entry.cause = True, BOTH, "data and rule"


def _as_before(column: ColumnDiff) -> ColumnDiff:
    return replace(
        ColumnDiff(column.name, restricted=column.restricted),
        **{
            f"{measure}_{side}": getattr(column, f"{measure}_before")
            for measure in ("sum", "null_share", "distinct")
            for side in ("before", "after")
        },
    )
