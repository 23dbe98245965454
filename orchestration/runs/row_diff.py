"""The rows that differ between the tables `before` and `after` of a scratch database."""

from dataclasses import dataclass
from typing import Any

from orchestration.periods import WHOLE
from orchestration.sql import ident
from orchestration.warehouse.database import Database
from orchestration.warehouse.slices import PeriodColumn

MASK = "***"
_MEASURES = ("DECIMAL", "DOUBLE", "FLOAT")


@dataclass
class RowChanges:
    period: str
    added: int = 0
    removed: int = 0
    changed: int = 0


def compare_rows(
    database: Database, period: PeriodColumn | None, hidden: set[str], limit: int
) -> tuple[list[str] | None, list[RowChanges], list[dict[str, Any]]]:
    """The key that pairs rows, the counts by period, and the rows if few. Only shared columns are compared."""
    old, new = dict(database.columns('"before"')), dict(database.columns('"after"'))
    shared = [name for name in new if name in old]
    if not shared:
        [(removed, added)] = database.fetch(
            'select (select count(*) from "before"), (select count(*) from "after")'
        )
        return None, [RowChanges(WHOLE, added, removed)], []
    listed = ", ".join(
        ident(n) if old[n] == new[n] else f"cast({ident(n)} as varchar) as {ident(n)}" for n in shared
    )
    for name, one, other in (("gone", "before", "after"), ("came", "after", "before")):
        database.create(
            "main", name, f'select {listed} from "{one}" except all select {listed} from "{other}"'
        )
    key = _find_key(
        database, [name for name in shared if not new[name].startswith(_MEASURES)], shared, period
    )
    on = (
        "false"
        if key is None
        else " and ".join(["true", *(f"g.{ident(n)} is not distinct from c.{ident(n)}" for n in key)])
    )
    pairs = (
        "from (select *, true as weir_there from gone) as g "
        f"full join (select *, true as weir_there from came) as c on {on}"
    )
    kind = "case when g.weir_there is null then 'added' when c.weir_there is null then 'removed' else 'changed' end"
    of_period = (
        period.key(f"coalesce(c.{ident(period.name)}, g.{ident(period.name)})") if period else f"'{WHOLE}'"
    )
    counts: dict[str, RowChanges] = {}
    total = 0
    for label, change, rows in database.fetch(
        f"select {of_period}, {kind}, count(*) {pairs} group by all order by all"
    ):
        setattr(counts.setdefault(label, RowChanges(label)), change, rows)
        total += rows
    if total > limit:
        return key, list(counts.values()), []
    sides = ", ".join(f"{side}.{ident(name)}" for side in "gc" for name in shared)
    values = []
    for change, *row in database.fetch(f"select {kind}, {sides} {pairs} order by all"):
        before, after = (
            dict(zip(shared, side, strict=True)) for side in (row[: len(shared)], row[len(shared) :])
        )
        differing = [name for name in shared if before[name] != after[name]]
        values.append(
            {
                "change": change,
                "before": None if change == "added" else _masked(before, hidden),
                "after": None if change == "removed" else _masked(after, hidden),
                "columns": differing if change == "changed" else [],
            }
        )
    return key, list(counts.values()), values


def _masked(row: dict[str, Any], hidden: set[str]) -> dict[str, Any]:
    folded = {name.lower() for name in hidden}
    return {name: MASK if name.lower() in folded else value for name, value in row.items()}


def _find_key(
    database: Database, candidates: list[str], shared: list[str], period: PeriodColumn | None
) -> list[str] | None:
    """The period and the fewest leading columns that are unique on both sides. Measures are never keys."""
    always = [period.name] if period else []
    others = [name for name in candidates if name not in always]
    for size in range(len(others) + 1):
        key = [name for name in shared if name in always or name in others[:size]]
        grouping = f"group by {', '.join(map(ident, key))}" if key else ""
        repeats = (
            f'select count(*) from "{side}" {grouping} having count(*) > 1 limit 1'
            for side in ("before", "after")
        )
        if len(key) < len(shared) and not any(map(database.fetch, repeats)):
            return key
    return None
