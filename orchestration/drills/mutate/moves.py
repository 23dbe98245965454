"""Measures how a mutant moves the numbers of a served table. Restricted values are left out."""

from typing import Any

from orchestration.core.json_values import jsonable
from orchestration.core.ledger import Columns, Ledger
from orchestration.core.masking import MASK
from orchestration.core.project import Node
from orchestration.drills.mutate.fingerprints import comparable, fingerprint, without
from orchestration.drills.mutate.replay import Replay
from orchestration.drills.mutate.results import ColumnMove, Move
from orchestration.lineage.masking import hidden_columns
from orchestration.runs.change_review.keys import is_identifier
from orchestration.runs.outline import outline_of
from orchestration.sql import ident
from orchestration.sql.dialect import is_finite
from orchestration.sql.type_names import family, is_numeric, kind

_MOST_EXAMPLES, _LONGEST_GUESSED_KEY = 3, 4


class ServedTable:
    def __init__(self, replay: Replay, ledger: Ledger, node: Node) -> None:
        self._database, self._node, self._sound = replay.database, node, replay.sound[node.name]
        self._hidden = hidden_columns(ledger, node.name)
        self._types = dict(without(self._sound.columns, self._sound.ignored))
        self._key = self._choose_key([key.columns for key in outline_of(ledger).model(node.name).keys])

    def _choose_key(self, declared: list[list[str]]) -> list[str] | None:
        """A tested or declared key, or else the fewest leading columns that are unique and no measures."""
        spelled = {name.lower(): name for name in self._types}
        known = [
            [spelled[n.lower()] for n in key] for key in declared if all(n.lower() in spelled for n in key)
        ]
        labels = [
            name
            for name, type_ in self._types.items()
            if kind(type_) != "number" and family(type_) != "nested"
        ]
        guesses = [labels[:size] for size in range(min(len(labels), _LONGEST_GUESSED_KEY) + 1)]
        keys = (key for key in [*known, *guesses] if len(key) < len(self._types))
        return next((key for key in keys if self._is_unique(self._sound.kept, key)), None)

    def _is_unique(self, relation: str, key: list[str]) -> bool:
        grouping = f"group by {', '.join(map(ident, key))}" if key else ""
        return not self._database.fetch(
            f"select count(*) from {relation} {grouping} having count(*) > 1 limit 1"
        )

    def move(self) -> Move:
        """Compare the table as it is now with the sound one."""
        database, relation = self._database, self._node.relation
        now = dict(database.columns(relation))
        shared = [name for name in self._types if name in now]
        old, new = [(name, self._types[name]) for name in shared], [(name, now[name]) for name in shared]
        before = fingerprint(database, self._sound.kept, old, beside=new, by_column=True)
        after = fingerprint(database, relation, new, beside=old, by_column=True)
        sums = self._sums(self._sound.kept, old), self._sums(relation, new)
        key = self._key
        is_paired = key is not None and set(key) <= now.keys() and self._is_unique(relation, key)
        counts = self._changed_rows(shared, now) if is_paired else {}
        columns = [
            ColumnMove(name) for name in {**self._types, **now} if name not in {*shared, *self._sound.ignored}
        ]
        for name in shared:
            has_other_values = before.rows == after.rows and before.columns[name] != after.columns[name]
            if counts.get(name) or has_other_values or sums[0].get(name) != sums[1].get(name):
                columns.append(
                    ColumnMove(name, counts.get(name) or None, sums[0].get(name), sums[1].get(name))
                )
        shown = [
            column for column in columns if column.changed_rows and column.name.lower() not in self._hidden
        ]
        for column in shown[:_MOST_EXAMPLES]:
            column.example = self._example(column.name, now)
        return Move(self._node.name, before.rows, after.rows, columns)

    def _sums(self, relation: str, columns: Columns) -> dict[str, Any]:
        names = [name for name, type_ in columns if is_numeric(type_) and not is_identifier(name)]
        names = [name for name in names if name.lower() not in self._hidden and name not in (self._key or ())]
        values = [f"cast({ident(name)} as double)" for name in names]
        sums = ", ".join(
            ["count(*)", *(f"sum({value}) filter (where {is_finite(value)})" for value in values)]
        )
        [(_, *totals)] = self._database.fetch(f"select {sums} from {relation}")
        return {name: _rounded(total) for name, total in zip(names, totals, strict=True)}

    def _sides(self, name: str, now: dict[str, str]) -> tuple[str, str]:
        old, new = self._types[name], now[name]
        return (
            comparable(self._database, f"sound.{ident(name)}", old, new),
            comparable(self._database, f"mutated.{ident(name)}", new, old),
        )

    def _pairs(self, now: dict[str, str]) -> str:
        same = " and ".join(" is not distinct from ".join(self._sides(name, now)) for name in self._key or ())
        return f"{self._sound.kept} as sound inner join {self._node.relation} as mutated on {same or 'true'}"

    def _differs(self, name: str, now: dict[str, str]) -> str:
        return " is distinct from ".join(self._sides(name, now))

    def _changed_rows(self, names: list[str], now: dict[str, str]) -> dict[str, int]:
        counts = ", ".join(["count(*)", *(f"count(*) filter (where {self._differs(n, now)})" for n in names)])
        [(_, *found)] = self._database.fetch(f"select {counts} from {self._pairs(now)}")
        return dict(zip(names, found, strict=True))

    def _example(self, name: str, now: dict[str, str]) -> dict[str, Any]:
        key = self._key or []
        keys = [f"sound.{ident(each)}" for each in key]
        listed = ", ".join([f"sound.{ident(name)}", f"mutated.{ident(name)}", *keys])
        order = f"order by {', '.join(keys)}" if keys else ""
        [(before, after, *values)] = jsonable(
            self._database.fetch(
                f"select {listed} from {self._pairs(now)} where {self._differs(name, now)} {order} limit 1"
            )
        )
        shown = {
            each: MASK if each.lower() in self._hidden else v for each, v in zip(key, values, strict=True)
        }
        return {"key": shown, "before": before, "after": after}


def _rounded(total: float | None) -> int | float | None:
    if total is None or (total.is_integer() and abs(total) < 2**53):
        return total if total is None else int(total)
    return float(f"{total:.11g}")
