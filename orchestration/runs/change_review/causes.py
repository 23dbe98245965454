"""Finds why each table and column differs, by following field lineage back to an edit or a delivery."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from orchestration.core import periods
from orchestration.lineage.edges import CONDITIONAL, DIRECT, IDENTITY, ROWS, TRANSFORMATION, Field
from orchestration.lineage.impact import PATH_STEPS
from orchestration.runs.change_review.results import ColumnDiff, Origin, TableDiff
from orchestration.runs.change_review.version import (
    ProjectVersion,
    by_target,
    copied,
    rule_changed,
    was_refreshed,
)

EDIT, DELIVERY, UNKNOWN, BOTH, EITHER = "edit", "delivery", "unknown", "both", "edit or delivery"
TARGET, REFRESH, RESTORE, REBUILD = CIRCUMSTANCES = ("target", "refresh", "restore", "rebuild")
"""The causes that are neither in the code nor in the data."""
_MOST_OF_A_KIND = 10
"""An edited macro can make every model upstream a cause."""
_DELIVERED = ("source", "seed")
_OUTSIDE = {
    "file": "the file {}",
    "table": "the table {}",
    "date": "the date",
    "batch": "the time",
    "image": "the image {}",
}
"""The kinds of mark that stand for data from outside the project's tables."""


class Causes:
    """Explains tables one at a time, each after its parents."""

    def __init__(
        self,
        before: ProjectVersion,
        after: ProjectVersion,
        code_only: ProjectVersion | None,
        *,
        is_restored: bool,
    ) -> None:
        self._is_restored = is_restored
        self._before, self._after, self._code_only = before, after, code_only
        self._entries: dict[str, TableDiff] = {}
        self._origins: dict[Field, list[Origin]] = {}
        """Of each column whose values differ, and of each table whose rows came or went."""
        self._delivered: dict[str, set[str] | None] = {}
        """The periods of each table that a delivery may have moved. None stands for all."""

    def holds_back_an_edit(self, name: str) -> bool:
        """Whether a table keeps rows that were built before an edit of it, or of a field that it reads."""
        before, after = self._before, self._after
        table = after.tables.get(name)
        if not (table and table.keeps_history and name in before.tables) or table.kind in _DELIVERED:
            return False
        if self._is_restored or was_refreshed(before, after, name):
            return False
        if rule_changed(before, after, name):
            return True
        traced = after.graph.traced(name)
        read = {edge.source for _, edge in traced.inputs()}
        is_traced = name in after.graph and not (traced.unknown or traced.rows_unknown)
        return any(
            origin.kind == EDIT
            for source, origins in self._origins.items()
            if source[0] in table.parents and (source in read or source[1] == ROWS or not is_traced)
            for origin in origins
        )

    def explain(self, entry: TableDiff, alone: Mapping[str, TableDiff]) -> None:
        """`alone` has the table's differences by the edit alone and by the delivery alone, where both are known."""
        name, before, after = entry.model, self._before, self._after
        table = after.tables.get(name) or before.tables[name]
        parents = [self._entries[p] for p in table.parents if p in self._entries]
        own = self._own_origins(name, table.kind, bool(parents))
        if table.kind in _DELIVERED:
            entry.sources = [name]
        else:
            entry.rules = _joined([*(p.rules for p in parents), [name] * rule_changed(before, after, name)])
            entry.sources = _joined(parent.sources for parent in parents)
            entry.cause = "data" if not entry.rules else "data and rule" if entry.sources else "rule"
        if before.checksum(name) == after.checksum(name):
            return
        self._delivered[name] = self._reach_of_deliveries(entry, parents, own)
        self._entries[name] = entry
        keys = [column.name for column in entry.columns if column.name in (entry.key or ())]
        if _has_other_rows(entry) or entry.unknown or not table.stored:
            # A row whose key has changed is one removed and one added.
            identity = keys if entry.key is not None else [c.name for c in entry.columns if c.values_differ]
            found = self._trace(after, (name, ROWS), identity, own, parents)
            ruled_out = {kind for kind, part in alone.items() if not (_has_other_rows(part) or part.unknown)}
            entry.row_origins = [origin for origin in found if origin.kind not in ruled_out] or found
            self._origins[name, ROWS] = entry.row_origins
        has_shaped_rows = entry.total.added and self.holds_back_an_edit(name)
        for column in entry.columns:
            found = []
            if column.values_differ or column.change:
                applies = [o for o in own if o.kind != EDIT] if self._is_still_a_copy(entry, column) else own
                side = before if column.change == "removed" else after
                within = self._only_table_read(entry, column)
                found = self._trace(side, (name, column.name), [column.name], applies, parents, within)
            elif has_shaped_rows:
                # An edit that leaves the kept rows alone still shapes those that are added.
                found = self._trace(after, (name, column.name), [column.name], own, parents)
                found = [origin for origin in found if origin.kind == EDIT and origin.traced]
            column.origins = _distinct([*found, *entry.row_origins])
            self._conclude(entry, column, alone)
            if column.cause == EITHER and not column.values_differ and has_shaped_rows:
                column.cause = EITHER if any(o.kind == EDIT for o in entry.row_origins) else BOTH
            if found:
                self._origins[name, column.name] = [o for o in found if o in column.origins] or found
            edited = [o for o in found if (o.kind, o.model) == (EDIT, name)]
            # A delivery can give a pivot a column, whatever else was edited in it.
            is_delivered = alone and any(c["column"] == column.name for c in alone[DELIVERY].schema)
            if edited and column.change in ("added", "removed") and not is_delivered:
                column.cause, column.origins = EDIT, edited
        if not (entry.rules or entry.sources):
            kinds = [origin.kind for origin in entry.origins]
            entry.cause = kinds[0] if kinds and set(kinds) <= set(CIRCUMSTANCES) else entry.cause

    def _only_table_read(self, entry: TableDiff, column: ColumnDiff) -> str | None:
        """Name the table from whose one row both the column and the key are made, if no row came or went."""
        traced = self._after.graph.traced(entry.model)
        outputs = [column.name, *(entry.key or ())]
        if (
            not entry.key
            or column.change
            or _has_other_rows(entry)
            or not all(map(traced.fields.get, outputs))
        ):
            return None
        edges = [edge for output in outputs for edge in traced.fields[output]]
        is_by_row = all(edge.subtype in (IDENTITY, TRANSFORMATION, CONDITIONAL) for edge in edges)
        return edges[0].table if is_by_row and len({edge.table for edge in edges}) == 1 else None

    def _is_still_a_copy(self, entry: TableDiff, column: ColumnDiff) -> bool:
        """Whether it and the key are plain copies of one table's, before and after, and changed as that did."""
        old, new = (side.graph.table(entry.model).latest for side in (self._before, self._after))
        if not entry.key or column.change or old.rows != new.rows or [e.column for e in new.rows] != [ROWS]:
            return False
        if not all(
            copied(new, name) and copied(new, name) == copied(old, name) for name in (column.name, *entry.key)
        ):
            return False
        [(table, name, *_)] = new.fields[column.name]
        theirs = self._entries[table].columns if table in self._entries else []
        return any((c.name, c.changed_rows) == (name, column.changed_rows) for c in theirs)

    def _own_origins(self, name: str, kind: str, has_moved_parents: bool) -> list[Origin]:
        before, after, code_only = self._before, self._after, self._code_only
        target = [Origin(TARGET, name, [])] if name in by_target(before, after) else []
        if (
            kind in _DELIVERED
            and target
            and (kind == "source" or not after.marks(name).items() ^ before.marks(name).items())
        ):
            return target
        if kind in _DELIVERED:
            # A seed is among the project's files, so whether it came with the edit shows only in `code_only`.
            middle = (code_only or before).checksum(name)
            moved = {EDIT: middle != before.checksum(name), DELIVERY: middle != after.checksum(name)}
            return [Origin(cause, name, []) for cause, is_moved in moved.items() if is_moved]
        is_harmless = code_only and code_only.checksum(name) == before.checksum(name)
        is_harmless = is_harmless and not self.holds_back_an_edit(name)
        found = [Origin(EDIT, name, [])] if rule_changed(before, after, name) and not is_harmless else []
        found += target
        old, new = before.marks(name), after.marks(name)
        for mark in sorted(old.keys() & new.keys()):
            what, _, subject = mark.partition(" ")
            if old[mark] != new[mark] and what in _OUTSIDE:
                found.append(Origin(DELIVERY, name, [], _OUTSIDE[what].format(subject)))
            elif old[mark] != new[mark] and what == "always":
                found.append(Origin(UNKNOWN, name, [], subject))
        table = after.tables.get(name)
        if self._is_restored and table and (table.keeps_history or not (found or has_moved_parents)):
            found.append(Origin(RESTORE, name, []))
        elif was_refreshed(before, after, name):
            found.append(Origin(REFRESH, name, []))
        return found or ([] if has_moved_parents else [self._with_no_change(name)])

    def _with_no_change(self, name: str) -> Origin:
        """Say why a model differs though its rule and its parents do not."""
        before, after = self._before, self._after
        was, now = before.tables.get(name), after.tables.get(name)
        if not (was and now):
            return Origin(UNKNOWN, name, [])
        own_rows, marks = f"node {name}", after.marks(name)
        if before.marks(name).get(own_rows) != marks.get(own_rows):
            return Origin(REBUILD, name, [], "it builds on its own rows")
        seen = [side.ledger.seen.get(name) for side in (before, after)]
        if before.marks(name) != marks or len({each and each.definition for each in seen}) > 1:
            return Origin(UNKNOWN, name, [])
        if was.version != now.version:
            return Origin(REBUILD, name, [], "it had been left stale")
        if now.keeps_history:
            return Origin(REBUILD, name, [], "--full or --full-refresh asked for it")
        return Origin(UNKNOWN, name, [])

    def _trace(
        self,
        side: ProjectVersion,
        field: Field,
        outputs: list[str],
        own: list[Origin],
        parents: list[TableDiff],
        within: str | None = None,
    ) -> list[Origin]:
        """List what can have moved these outputs of a table, or its rows, each by a path that ends at `field`.

        Where the outputs' own fields in the table `within` have moved, other tables are left out.
        """
        traced = side.graph.traced(field[0])
        inputs = [edge for output in outputs for edge in traced.fields.get(output, [])]
        edges = [*sorted(inputs, key=lambda edge: edge.subtype not in DIRECT), *traced.rows]
        sources = [*(edge.source for edge in edges), *((parent.model, ROWS) for parent in parents)]
        if within and any(edge.source in self._origins for edge in inputs):
            sources = [source for source in sources if source[0] == within]
        found = [origin for source in dict.fromkeys(sources) for origin in self._origins.get(source, [])]
        is_traced = not traced.rows_unknown and all(output in traced.fields for output in outputs)
        if not is_traced or not (found or own):
            fields = ((parent.model, column.name) for parent in parents for column in parent.columns)
            of_parents = _distinct(origin for source in fields for origin in self._origins.get(source, []))
            found += [replace(origin, traced=False) for origin in of_parents]
        # A column that reads no other, as the time of the build does, more likely follows from what is unknown.
        comes_first = is_traced and bool(outputs) and not inputs
        found = sorted([*own, *found], key=lambda o: ((o.kind == UNKNOWN) != comes_first, o.kind == REFRESH))
        label = f"{field[0]}.{field[1] or '*'}"
        return [_extended(origin, label) for origin in _distinct(found) or [Origin(UNKNOWN, field[0], [])]]

    def _reach_of_deliveries(
        self, entry: TableDiff, parents: list[TableDiff], own: list[Origin]
    ) -> set[str] | None:
        """A model that is built by period reads only its own period of a parent, and those of its lookback."""
        table, lookback = self._after.tables.get(entry.model), self._after.outline.model(entry.model).lookback
        differing = {part.period for part in entry.periods}
        bound = None if entry.unknown or not differing or periods.WHOLE in differing else differing
        if table is None or any(origin.kind != EDIT for origin in own):
            return bound
        reached: set[str] = set()
        for parent in parents:
            theirs, read = self._delivered[parent.model], self._after.tables.get(parent.model)
            if theirs == set():
                continue
            if (
                theirs is None
                or lookback is None
                or table.whole_because
                or not read
                or read.grain != table.grain
            ):
                return bound
            for period in theirs:
                is_dated = periods.is_period(period)
                reached |= {periods.shift(period, n) for n in range(lookback + 1)} if is_dated else {period}
        return reached

    def _conclude(self, entry: TableDiff, column: ColumnDiff, alone: Mapping[str, TableDiff]) -> None:
        kinds = {origin.kind for origin in column.origins}
        if {EDIT, DELIVERY} <= kinds:
            proved = self._proved_by_building(column, alone) or self._proved_by_periods(entry, column)
            column.cause = proved or EITHER
            if proved in (EDIT, DELIVERY):
                column.origins = [origin for origin in column.origins if origin.kind in (proved, UNKNOWN)]
        else:
            column.cause = column.origins[0].kind if column.origins else None

    def _proved_by_building(self, column: ColumnDiff, alone: Mapping[str, TableDiff]) -> str | None:
        if not alone or any(part.unknown for part in alone.values()):
            return None
        moved = [kind for kind, part in alone.items() if _moves(part, column)]
        return BOTH if len(moved) > 1 else next(iter(moved), None)

    def _proved_by_periods(self, entry: TableDiff, column: ColumnDiff) -> str | None:
        delivered = self._delivered[entry.model]
        moved = column.periods | {part.period for part in entry.periods if part.added or part.removed}
        if delivered is None or not moved or periods.WHOLE in moved:
            return None
        if moved.isdisjoint(delivered):
            return EDIT
        column.edit_periods = sorted(moved - delivered)
        return None


def _has_other_rows(entry: TableDiff) -> bool:
    return bool(entry.total.added or entry.total.removed)


def _moves(step: TableDiff, column: ColumnDiff) -> bool:
    """Whether one step of a change moved a column: in its rows, or through rows that came or went."""
    own = next((each for each in step.columns if each.name == column.name), None)
    if own is None:
        return step.differs
    if own.values_differ or own.change:
        return True
    has_same_sum = own.sum_before == own.sum_after and not own.restricted
    return _has_other_rows(step) and not (column.values_differ and has_same_sum)


def _joined(lists: Iterable[list[str]]) -> list[str]:
    return sorted({name for names in lists for name in names})


def _extended(origin: Origin, step: str) -> Origin:
    path = [*origin.path, step]
    return replace(
        origin, path=path if len(path) <= PATH_STEPS else [path[0], "...", *path[2 - PATH_STEPS :]]
    )


def _distinct(origins: Iterable[Origin]) -> list[Origin]:
    """Keep the first path from each change, and the first changes of each kind."""
    found: dict[object, Origin] = {}
    counts: Counter[str] = Counter()
    for origin in origins:
        if (key := (origin.kind, origin.model, origin.detail)) not in found and counts[
            origin.kind
        ] < _MOST_OF_A_KIND:
            found[key] = origin
            counts[origin.kind] += 1
    return list(found.values())
