"""Runs a model and its mutants on a few given rows, as a dbt unit test would, without dbt."""

import math
import random
import re
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from orchestration.core.cancelling import stop_if_cancelled
from orchestration.drills.suggest.inputs import Fixture, Input, on_rows
from orchestration.drills.suggest.tables import JINJA
from orchestration.engines.database import Database, DatabaseError, TooCostlyError
from orchestration.sql import ident

_MOST_ROWS = 300
_MOST_SECONDS = 10
_LONGEST_TEXT = 200
_MAY_FOLLOW_ORDER = re.compile(
    r"(?i)\b(over|limit|distinct\s+on|first|last|any_value|arbitrary|mode|\w*_agg|list|listagg|group_concat"
    r"|arg_?m(in|ax)|m(in|ax)_by|asof)\b"
)


@dataclass(frozen=True)
class Output:
    columns: list[str]
    rows: list[tuple[Any, ...]]

    def only(self, columns: list[str]) -> "Output":
        places = [self.columns.index(column) for column in columns]
        return Output(columns, [tuple(row[place] for place in places) for row in self.rows])

    def values(self, column: str) -> list[Any]:
        return [value for (value,) in self.only([column]).rows]

    def is_same(self, other: "Output") -> bool:
        return Counter(self.rows) == Counter(other.only(self.columns).rows)

    def differs_clearly(self, other: "Output") -> bool:
        """A value that only has another type or other last digits is no difference to rely on."""
        ours, theirs = (
            Counter(tuple(map(_rough, row)) for row in o.only(self.columns).rows) for o in (self, other)
        )
        return ours != theirs


def _rough(value: Any) -> Any:
    if isinstance(value, float | Decimal):
        return float(f"{value:.9g}") if value % 1 else value
    return datetime(value.year, value.month, value.day) if type(value) is date else value


def can_write(value: Any) -> bool:
    """Whether a value can stand in a unit test and be read back the same. dbt would render Jinja in it."""
    if isinstance(value, str):
        return len(value) <= _LONGEST_TEXT and value.isprintable() and not JINJA.search(value)
    return not isinstance(value, float) or math.isfinite(value)


class Bench:
    """`others` are forms of the model's SQL that must give the same rows, and `tied` one that breaks ties at random."""

    def __init__(
        self,
        database: Database,
        sql: str,
        inputs: list[Input],
        columns: list[str],
        others: list[str],
        tied: str | None,
    ) -> None:
        self._database, self.sql, self.inputs, self.columns = database, sql, inputs, columns
        self._others, self._tied = others, tied
        self._follows_order = bool(_MAY_FOLLOW_ORDER.search(sql))
        self._too_costly: set[str] = set()

    def run(self, sql: str, fixture: Fixture, columns: list[str]) -> Output | None:
        """Return None if the query fails on these rows."""
        stop_if_cancelled()
        if sql in self._too_costly:
            return None
        query = on_rows(sql, self.inputs, fixture, self._database, ", ".join(map(ident, columns)))
        try:
            with self._database.time_limit(_MOST_SECONDS):
                rows = self._database.fetch(f"{query} limit {_MOST_ROWS + 1}")
        except TooCostlyError:
            self._too_costly.add(sql)
            return None
        except DatabaseError:
            return None
        return Output(columns, [tuple(v if _is_scalar(v) else str(v) for v in row) for row in rows])

    def today(self, fixture: Fixture, columns: list[str]) -> Output | None:
        """Run the model itself. Return None unless it gives some rows, and not too many."""
        output = self.run(self.sql, fixture, columns)
        return output if output and 0 < len(output.rows) <= _MOST_ROWS else None

    def lasting(self, fixture: Fixture, output: Output, *, tries: int = 1) -> Output | None:
        """Keep the columns that depend on neither the day, the environment, a tie nor the order of the rows."""
        orders = [_reordered(fixture, seed) for seed in range(tries)]
        runs = [*((self.sql, order) for order in orders), *((sql, fixture) for sql in self._others)]
        others = [self.run(sql, rows, output.columns) for sql, rows in runs]
        if self._tied:
            # The SQL that sqlglot wrote may not run, which says nothing of the model's own.
            others += filter(None, (self.run(self._tied, fixture, output.columns) for _ in range(3 * tries)))
        ran = [other for other in others if other]
        columns = [
            column
            for column in output.columns
            if all(map(can_write, output.values(column))) and all(map(output.only([column]).is_same, ran))
        ]
        kept = output.only(columns)
        return kept if columns and len(ran) == len(others) and all(map(kept.is_same, ran)) else None

    def catches(self, fixture: Fixture, expected: Output, mutant: str) -> bool:
        """Whether the mutant gives other rows, and not by the luck of their order."""
        orders = [fixture, _reordered(fixture, 0)] if self._follows_order else [fixture]
        outputs = (self.run(mutant, rows, expected.columns) for rows in orders)
        return all(output is not None and expected.differs_clearly(output) for output in outputs)


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, list | dict | bytearray)


def _reordered(fixture: Fixture, seed: int) -> Fixture:
    """Reverse each input's rows, or shuffle them for any seed but 0."""
    shuffler = random.Random(seed)
    return {name: shuffler.sample(rows, len(rows)) if seed else rows[::-1] for name, rows in fixture.items()}
