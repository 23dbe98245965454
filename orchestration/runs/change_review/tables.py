"""Compares the rows and columns of one table in two generations. Only periods whose checksums differ are paired."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from orchestration.core.ledger import Table
from orchestration.core.masking import MASK
from orchestration.core.periods import WHOLE
from orchestration.engines.database import Database, DatabaseError
from orchestration.engines.period_column import PeriodColumn
from orchestration.engines.warehouse import Generation, RowsOf
from orchestration.runs.change_review.hashed import HashedRows, hashed
from orchestration.runs.change_review.keys import PairingKey, choose_key
from orchestration.runs.change_review.profile import ColumnProfile, profile
from orchestration.runs.change_review.results import ColumnDiff, RowChanges, TableDiff
from orchestration.runs.change_review.rows import KINDS, PairedRows
from orchestration.runs.change_review.sides import Sides, earlier_names
from orchestration.runs.outline import Key
from orchestration.sql import ident

SAMPLE_ROWS = 5


@dataclass
class TableFacts:
    """What the project says of a table that is compared."""

    keys: Sequence[Key] = ()
    hidden: set[str] = field(default_factory=set)
    """Its restricted columns, in lower case."""
    copies: dict[str, str] = field(default_factory=dict)
    """The earlier name of each column that lineage shows to be renamed."""


class TableComparison:
    """Fills in a `TableDiff`. With a `limit` of 0 it fetches no rows."""

    def __init__(
        self, database: Database, rows_of: RowsOf, entry: TableDiff, facts: TableFacts, limit: int
    ) -> None:
        self._database, self._rows_of = database, rows_of
        self._entry, self._facts, self._limit = entry, facts, limit

    def run(self, old: Generation, new: Generation) -> None:
        entry = self._entry
        tables = (side.ledger.tables.get(entry.model) for side in (old, new))
        was, now = (table if table and table.stored else None for table in tables)
        entry.rows_before, entry.rows_after = was.rows if was else 0, now.rows if now else 0
        entry.schema = _schema_changes(was, now) if was and now else []
        try:
            if was and now and was.checksum != now.checksum:
                self._both(old, was, new, now)
            elif now and not was:
                self._alone(new, now, "added")
            elif was and not now:
                self._alone(old, was, "removed")
        except DatabaseError as error:
            # A database's message may quote a value.
            cause = "" if self._facts.hidden else f": {str(error).splitlines()[0]}"
            entry.unknown = f"its rows could not be read{cause}"

    def _alone(self, generation: Generation, table: Table, change: str) -> None:
        entry, is_added = self._entry, change == "added"
        entry.periods = [RowChanges(WHOLE, entry.rows_after, entry.rows_before)]
        rows = self._rows_of(generation, table, "true")
        for name, found in profile(
            self._database, hashed(self._database, rows, table.columns), dict(table.columns)
        ).items():
            column = ColumnDiff(name, change, None, restricted=name.lower() in self._facts.hidden)
            entry.columns.append(_measured(column, *((None, found) if is_added else (found, None))))
        if self._limit and is_added:
            listed = ", ".join(
                f"'{MASK}' as {ident(c.name)}" if c.restricted else ident(c.name) for c in entry.columns
            )
            first = self._database.records(
                f"select {listed} from ({rows}) limit {min(SAMPLE_ROWS, self._limit)}"
            )
            entry.sample = [{"change": change, "before": None, "after": row, "columns": []} for row in first]

    def _both(self, old: Generation, was: Table, new: Generation, now: Table) -> None:
        entry, database, changed = self._entry, self._database, _changed_periods(was, now)
        earlier = earlier_names(was.columns, now.columns, self._facts.copies)
        old_types, new_types = dict(was.columns), dict(now.columns)
        # DuckDB reads one generation at a time, so all that is wanted of the earlier one is taken first.
        before, whole = self._side("before", old, was, changed, {o: new_types[n] for n, o in earlier.items()})
        measured = profile(database, whole, old_types)
        after, whole = self._side("after", new, now, changed, {n: old_types[o] for n, o in earlier.items()})
        sides = Sides(database, before, after, earlier)
        shared = {column.name: column for column in self._compare(sides, now.period if changed else None)}
        is_same_rows = not (entry.total.added or entry.total.removed)
        kept = {c.name for c in shared.values() if is_same_rows and not (c.periods or c.change)}
        again = profile(database, whole, new_types.keys() - kept)
        for name, _ in now.columns:
            column = shared.get(name) or self._unshared(name, "added")
            found = measured.pop(column.renamed_from or name) if name in shared else None
            entry.columns.append(_measured(column, found, again.get(name, found)))
        entry.columns += [
            _measured(self._unshared(n, "removed"), found, None) for n, found in measured.items()
        ]
        if not entry.differs:
            entry.unknown = "its checksum differs, but no row was found that does"

    def _unshared(self, name: str, change: str) -> ColumnDiff:
        return ColumnDiff(name, change, None, restricted=name.lower() in self._facts.hidden)

    def _side(
        self, name: str, generation: Generation, table: Table, changed: set[str] | None, types: dict[str, str]
    ) -> tuple[HashedRows, HashedRows]:
        """Set aside the rows of the periods that differ. Return those, and the whole table."""
        period = None if changed is None else PeriodColumn.of(table)
        is_whole = (
            all(p in changed for p, part in table.slices.items() if part.rows) if changed else not period
        )
        query = self._rows_of(
            generation, table, "true" if is_whole or not period else period.within(changed or ())
        )
        shown = period if period and period.name.lower() not in self._facts.hidden else None
        rows = hashed(self._database, query, table.columns, shown, types)
        rows.relation = self._database.scratch(f"weir_{name}", f"select * from {rows.relation}")
        if is_whole:
            return rows, rows
        return rows, hashed(self._database, self._rows_of(generation, table, "true"), table.columns)

    def _compare(self, sides: Sides, period: str | None) -> list[ColumnDiff]:
        """Pair the rows, and say how each shared column differs in them."""
        entry, shared = self._entry, sides.shared
        if not shared:
            is_empty = not (entry.rows_after or entry.rows_before)
            entry.periods = [] if is_empty else [RowChanges(WHOLE, entry.rows_after, entry.rows_before)]
            return []
        hidden = {
            n for n, c in enumerate(shared) if any(name.lower() in self._facts.hidden for name in c.names)
        }
        key = choose_key(sides, self._facts.keys, period)
        if key:
            entry.key, entry.key_source = [shared[n].name for n in key.places], key.source
            entry.key_repeats = not key.is_unique
        rows = PairedRows(sides, key)
        measures = [n for n, column in enumerate(shared) if column.is_numeric and n not in hidden and key]
        entry.periods, changes = rows.count(measures)
        unsure = self._unsure(sides, key, rows)
        unpaired = {part.period for part in entry.periods if part.added or part.removed}
        columns = []
        for place, (column, found) in enumerate(zip(shared, changes, strict=True)):
            changed = sum(found.by_period.values())
            diff = ColumnDiff(
                column.name, None, changed, restricted=place in hidden, periods=set(found.by_period)
            )
            if place in unsure:
                diff.changed_rows, diff.periods = None, diff.periods | unpaired
            elif changed and found.with_ratio == changed:
                diff.relative_change = [min(found.ratios) - 1, max(found.ratios) - 1]
            if column.names[0] != column.name:
                diff.change, diff.renamed_from = "renamed", column.names[0]
            elif column.types[0] != column.types[1]:
                diff.change = "retyped"
            columns.append(diff)
        self._fetch(rows, hidden, next((n for n in measures if changes[n].by_period), None))
        return columns

    def _unsure(self, sides: Sides, key: PairingKey | None, rows: PairedRows) -> set[int]:
        """Find the columns that may have changed in rows that could not be paired."""
        total = self._entry.total
        if (key and key.is_unique) or not (total.added and total.removed):
            return set()
        if key:
            return rows.ambiguous()
        steady = sides.equal if sides.equal and sides.are_equal_together(sides.equal) else []
        return set(range(len(sides.shared))) - set(steady)

    def _fetch(self, rows: PairedRows, hidden: set[int], measure: int | None) -> None:
        entry = self._entry
        counts = {kind: count for kind in KINDS if (count := getattr(entry.total, kind))}
        if not self._limit or not counts:
            return
        each = -(-min(SAMPLE_ROWS, self._limit) // len(counts))
        for kind in counts:
            if sum(counts.values()) <= self._limit:
                entry.values += (found := rows.fetch(kind, hidden))
            else:
                found = rows.sample(kind, each, hidden, measure if kind == "changed" else None)
            entry.sample += found[:each]


def _measured(column: ColumnDiff, before: ColumnProfile | None, after: ColumnProfile | None) -> ColumnDiff:
    """Enter the measures of each side that has the column."""
    old, new = before or ColumnProfile(), after or ColumnProfile()
    column.null_share_before, column.null_share_after = old.null_share, new.null_share
    column.distinct_before, column.distinct_after = old.distinct, new.distinct
    column.sum_before, column.sum_after = (
        MASK if column.restricted and side.sum is not None else side.sum for side in (old, new)
    )
    if (old.non_finite or new.non_finite) and not column.restricted:
        column.non_finite = {
            "values": [old.non_finite, new.non_finite],
            "sum": [side.finite_sum if side.non_finite else side.sum for side in (old, new)],
        }
    return column


def _schema_changes(was: Table, now: Table) -> list[dict[str, Any]]:
    old, new = dict(was.columns), dict(now.columns)
    if old == new:
        # A reader that goes by position sees another table.
        moved = (name for name, other in zip(new, old, strict=True) if name != other)
        return [{"column": name, "before": old[name], "after": new[name], "moved": True} for name in moved]
    return [
        {"column": name, "before": old.get(name), "after": new.get(name)}
        for name in old | new
        if old.get(name) != new.get(name)
    ]


def _changed_periods(was: Table, now: Table) -> set[str] | None:
    """Find the periods whose checksums differ, or None if the two tables are not divided alike."""
    if not was.period or (was.period, was.grain) != (now.period, now.grain):
        return None
    checksums = [{p: part.checksum for p, part in table.slices.items() if part.rows} for table in (was, now)]
    return {period for period, _ in checksums[0].items() ^ checksums[1].items()}
