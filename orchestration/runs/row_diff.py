"""The rows that differ between two relations."""

from dataclasses import dataclass
from typing import Any

from orchestration.core.masking import MASK
from orchestration.core.periods import WHOLE
from orchestration.engines.database import Database
from orchestration.engines.period_column import PeriodColumn
from orchestration.sql import ident, type_names


@dataclass
class RowChanges:
    """How many rows of one period differ."""

    period: str
    added: int = 0
    removed: int = 0
    changed: int = 0


def compare_rows(
    database: Database, sides: tuple[str, str], period: PeriodColumn | None, hidden: set[str], limit: int
) -> tuple[list[str] | None, list[RowChanges], list[dict[str, Any]]]:
    """Compare the shared columns. Return the key that pairs rows, the counts by period, and the rows if few."""
    old, new = (dict(database.columns(side)) for side in sides)
    shared = [name for name in new if name in old]
    if not shared:
        removed, added = (database.fetch(f"select count(*) from {side}")[0][0] for side in sides)
        return None, [RowChanges(WHOLE, added, removed)], []
    listed = ", ".join(
        ident(n) if old[n] == new[n] else f"cast({ident(n)} as varchar) as {ident(n)}" for n in shared
    )
    before, after = (f"select {listed} from {side}" for side in sides)
    differing = database.scratch(
        "differing",
        f"select 'before' as weir_side, * from ({before} except all {after}) "
        f"union all select 'after', * from ({after} except all {before})",
    )
    candidates = [name for name in shared if type_names.kind(new[name]) != "number"]
    key = _find_key(database, sides, candidates, shared, period)
    by_key = f"partition by {', '.join(map(ident, key))}" if key else ""
    paired = "false" if key is None else f"count(*) over ({by_key}) = 2"
    kind = f"case when {paired} then 'changed' when weir_side = 'after' then 'added' else 'removed' end"
    rows = f"(select {kind} as weir_change, * from {differing})"
    of_period = period.key() if period else f"'{WHOLE}'"
    counts: dict[str, RowChanges] = {}
    total = 0
    for label, change, count in database.fetch(
        f"select {of_period}, weir_change, count(*) from {rows} "
        "where weir_change <> 'changed' or weir_side = 'after' group by 1, 2 order by 1, 2"
    ):
        setattr(counts.setdefault(label, RowChanges(label)), change, count)
        total += count
    if total > limit:
        return key, list(counts.values()), []
    order = [ident(name) for name in shared if "MAP(" not in new[name]]
    found = database.fetch(f"select * from {rows} order by {', '.join(['1', '2 desc', *order])}")
    return key, list(counts.values()), _paired(found, shared, key or [], hidden)


def _paired(
    rows: list[tuple[Any, ...]], names: list[str], key: list[str], hidden: set[str]
) -> list[dict[str, Any]]:
    """Make one entry for each row that was added or removed, and one for both sides of a row that changed."""
    pairs: dict[object, dict[str, Any]] = {}
    for number, (change, side, *values) in enumerate(rows):
        row = dict(zip(names, values, strict=True))
        identity = repr([row[name] for name in key]) if change == "changed" else number
        pairs.setdefault(identity, {"change": change, "before": None, "after": None})[side] = row
    for pair in pairs.values():
        before, after = pair["before"], pair["after"]
        pair["columns"] = [name for name in names if before and after and before[name] != after[name]]
        pair["before"], pair["after"] = (row and _masked(row, hidden) for row in (before, after))
    return list(pairs.values())


def _masked(row: dict[str, Any], hidden: set[str]) -> dict[str, Any]:
    return {name: MASK if name.lower() in hidden else value for name, value in row.items()}


def _find_key(
    database: Database,
    sides: tuple[str, str],
    candidates: list[str],
    shared: list[str],
    period: PeriodColumn | None,
) -> list[str] | None:
    """Find a key unique on both sides: the period and the fewest leading columns, but never a measure."""
    always = [period.name] if period else []
    others = [name for name in candidates if name not in always]
    for size in range(len(others) + 1):
        key = [name for name in shared if name in always or name in others[:size]]
        grouping = f"group by {', '.join(map(ident, key))}" if key else ""
        repeats = (f"select count(*) from {side} {grouping} having count(*) > 1 limit 1" for side in sides)
        if len(key) < len(shared) and not any(map(database.fetch, repeats)):
            return key
    return None
