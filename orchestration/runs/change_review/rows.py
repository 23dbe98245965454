"""Pairs the rows of two versions of a table, counts those that differ, and fetches some."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from orchestration.core.masking import MASK
from orchestration.runs.change_review.keys import PairingKey
from orchestration.runs.change_review.results import RowChanges
from orchestration.runs.change_review.sides import HASH_TYPE, Sides
from orchestration.sql import type_names
from orchestration.sql.dialect import is_finite

KINDS = {
    "added": "b.p is null",
    "changed": "b.p is not null and a.p is not null and b.whole <> a.whole",
    "removed": "a.p is null",
}
_MOST_SORT_COLUMNS = 12


@dataclass
class ChangedValues:
    """The paired rows in which one column differs."""

    by_period: dict[str, int] = field(default_factory=dict)
    ratios: list[float] = field(default_factory=list)
    """The extremes of after over before, in each period."""
    with_ratio: int = 0
    """How many of the rows have a ratio, which none from zero or NULL has."""


class PairedRows:
    """A join of the rows before, `b`, and after, `a`."""

    def __init__(self, sides: Sides, key: PairingKey | None) -> None:
        self._sides, self._key, self._database = sides, key, sides.database
        if key and key.is_unique:
            self._rows = [f"(select *, k as pair from {sides.rows(side, key.places)})" for side in (0, 1)]
        else:
            self._rows = self._leftovers()

    def _joined(self, where: str = "true") -> str:
        before, after = (f"(select * from {rows} where {where})" for rows in self._rows)
        return f"{before} as b full join {after} as a on b.pair = a.pair"

    def _leftovers(self) -> list[str]:
        """Cancel equal rows, one for one. Those left with one key can be paired if each side's are all alike."""
        rows = [self._sides.rows(side, self._key.places if self._key else ()) for side in (0, 1)]
        both = f"select whole, -1 as n from {rows[0]} union all select whole, 1 from {rows[1]}"
        surplus = self._database.scratch(
            "weir_surplus", f"select whole, sum(n) as n from ({both}) group by 1 having sum(n) <> 0"
        )
        are_alike = "min(whole) over (partition by k) = max(whole) over (partition by k)"
        nth_of_key = self._database.row_hash([("k", HASH_TYPE), ("nth", "BIGINT")])
        pair = f"case when {are_alike} then {nth_of_key} else whole end" if self._key else "whole"
        found = []
        for side, excess in enumerate(["-s.n", "s.n"]):
            numbered = (
                f"select r.*, {excess} as excess, row_number() over (partition by r.whole) as nth "
                f"from {rows[side]} as r join {surplus} as s on r.whole = s.whole where {excess} > 0"
            )
            left = f"select *, {pair} as pair from ({numbered}) where nth <= excess"
            found.append(self._database.scratch(f"weir_left_{side}", left))
        return found

    def ambiguous(self) -> set[int]:
        """Find the columns that vary among the rows of a key whose removed and added rows could not be paired."""
        places = range(len(self._sides.shared))
        values = (f"coalesce(a.h{n}, b.h{n})" for n in places)
        varies = ", ".join(f"min({value}) <> max({value}) as x{n}" for n, value in enumerate(values))
        [found] = self._database.fetch(
            f"select {', '.join(f'bool_or(x{n})' for n in places)} from (select {varies} from {self._joined()} "
            "where a.p is null or b.p is null group by coalesce(a.k, b.k) having count(a.p) > 0 and count(b.p) > 0)"
        )
        return {n for n in places if found[n]}

    def count(self, with_ratios: Collection[int]) -> tuple[list[RowChanges], list[ChangedValues]]:
        """Count in one pass the rows that differ in each period, and those in which each shared column does."""
        places = range(len(self._sides.shared))
        parts = [f"count(case when {KINDS[kind]} then 1 end)" for kind in ("added", "removed")]
        parts += [f"count(case when b.h{n} <> a.h{n} then 1 end)" for n in places]
        for n in with_ratios:
            ratio = f"a.d{n} / nullif(b.d{n}, 0)"
            ratio = f"case when b.h{n} <> a.h{n} and {is_finite(ratio)} then {ratio} end"
            parts += [f"count({ratio})", f"min({ratio})", f"max({ratio})"]
        periods, columns = [], [ChangedValues() for _ in places]
        for period, rows, added, removed, *numbers in self._database.fetch(
            f"select coalesce(a.p, b.p), count(*), {', '.join(parts)} from {self._joined()} "
            "where b.p is null or a.p is null or b.whole <> a.whole group by 1 order by 1"
        ):
            periods.append(RowChanges(period, added, removed, rows - added - removed))
            for column, changed in zip(columns, numbers, strict=False):
                column.by_period |= {period: changed} if changed else {}
            for at, n in enumerate(with_ratios):
                count, *extremes = numbers[len(places) + 3 * at :][:3]
                columns[n].with_ratio += count
                columns[n].ratios += extremes if count else []
        return periods, columns

    def sample(self, kind: str, most: int, hidden: Collection[int], by: int | None) -> list[dict[str, Any]]:
        """Fetch a few rows of one kind: those in which the column `by` moved most. Only their values are read."""
        first = [] if by is None else [f"abs(a.d{by} - b.d{by}) desc nulls last"]
        chosen = self._database.fetch(
            f"select coalesce(a.pair, b.pair) from {self._joined()} where {KINDS[kind]} "
            f"order by {', '.join([*first, '1'])} limit {most}"
        )
        pairs = ", ".join(f"cast('{pair}' as {self._database.type('HUGEINT')})" for (pair,) in chosen)
        return self.fetch(kind, hidden, f"pair in ({pairs})", first, f"limit {most}")

    def fetch(
        self,
        kind: str,
        hidden: Collection[int],
        where: str = "true",
        first: Sequence[str] = (),
        limit: str = "",
    ) -> list[dict[str, Any]]:
        """Fetch the rows of one kind, in the order of their key."""
        shared, side = self._sides.shared, "b" if kind == "removed" else "a"
        places = range(len(shared))
        # An order by restricted values would say something of them.
        sortable = [
            n
            for n in dict.fromkeys([*(self._key.places if self._key else ()), *places])
            if n not in hidden and all(type_names.family(t) != "nested" for t in shared[n].types)
        ]
        order = ", ".join([*first, *(f"{side}.v{n}" for n in sortable[:_MOST_SORT_COLUMNS]), f"{side}.whole"])
        listed = ", ".join(f"b.v{n}, a.v{n}, b.h{n} <> a.h{n}" for n in places)
        query = f"select {listed} from {self._joined(where)} where {KINDS[kind]} order by {order} {limit}"

        def values(row: tuple[Any, ...]) -> dict[str, Any]:
            return {column.name: MASK if n in hidden else row[n] for n, column in enumerate(shared)}

        return [
            {
                "change": kind,
                "before": None if kind == "added" else values(row[0::3]),
                "after": None if kind == "removed" else values(row[1::3]),
                "columns": [
                    column.name for column, differs in zip(shared, row[2::3], strict=True) if differs
                ],
            }
            for row in self._database.fetch(query)
        ]
