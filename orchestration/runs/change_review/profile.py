"""Measures the columns of a whole table: their sums, NULLs and distinct values."""

import decimal
from collections.abc import Collection
from dataclasses import dataclass

from orchestration.engines.database import Database, DatabaseError
from orchestration.errors import EngineError
from orchestration.runs.change_review.hashed import HashedRows
from orchestration.runs.change_review.results import Number
from orchestration.sql import type_names
from orchestration.sql.dialect import is_finite
from orchestration.sql.type_names import FLOATS

EXACT = decimal.Context(prec=120, traps=[])
"""Arithmetic with room for any sum of an engine's decimals."""
_OVERFLOW = (DatabaseError, EngineError)
"""Trino reports the overflow of a decimal sum as an error of its own."""
_COLUMNS_IN_A_SCAN = 12
"""Each distinct count holds all its values in memory until the scan ends."""


@dataclass
class ColumnProfile:
    null_share: float | None = None
    distinct: int | None = None
    sum: Number | None = None
    non_finite: int = 0
    finite_sum: Number | None = None


def profile(database: Database, rows: HashedRows, names: Collection[str]) -> dict[str, ColumnProfile]:
    """Measure the columns of these names."""
    chosen = [(place, type_) for place, (name, type_) in enumerate(rows.columns) if name in names]
    found: dict[int, ColumnProfile] = {}
    for start in range(0, len(chosen), _COLUMNS_IN_A_SCAN):
        some = chosen[start : start + _COLUMNS_IN_A_SCAN]
        try:
            found |= _scan(database, rows.relation, some)
        except _OVERFLOW:
            # A sum has overflowed. Any other error comes again.
            found |= _scan(database, rows.relation, some, with_sums=False)
            for place, type_ in some:
                if type_names.is_numeric(type_):
                    found[place].sum = _sum_of_any_size(database, rows.relation, f"v{place}", type_)
    return {rows.columns[place][0]: each for place, each in found.items()}


def _scan(
    database: Database, relation: str, columns: list[tuple[int, str]], with_sums: bool = True
) -> dict[int, ColumnProfile]:
    parts = []
    for n, type_ in columns:
        is_float, finite = type_ in FLOATS, f"case when {is_finite(f'd{n}')} then d{n} end"
        value = f"case when v{n} is not null then h{n} end"
        parts += [
            f"count(v{n})",
            # Trino counts every row where the value is a constant, as that of a view's column may be.
            f"case when min({value}) = max({value}) then 1 else count(distinct {value}) end",
            _sum(database, f"v{n}", type_) if with_sums and type_names.is_numeric(type_) else "null",
            f"count(v{n}) - count({finite})" if is_float else "0",
            f"sum({finite})" if is_float else "null",
        ]
    [(rows, *numbers)] = database.fetch(f"select count(*), {', '.join(parts)} from {relation}")
    found = {}
    for at, (n, type_) in enumerate(columns):
        present, distinct, total, *floats = numbers[5 * at : 5 * at + 5]
        total = int(total) if total is not None and type_names.is_integer(type_) else total
        found[n] = ColumnProfile((rows - present) / rows if rows else None, distinct, total, *floats)
    return found


def _sum(database: Database, value: str, type_: str) -> str:
    wider = "DOUBLE" if type_ in FLOATS else "HUGEINT" if type_ in ("BIGINT", "UHUGEINT") else None
    return f"sum(cast({value} as {database.type(wider)}))" if wider else f"sum({value})"


def _sum_of_any_size(database: Database, relation: str, value: str, type_: str) -> Number | None:
    """Add a column here, if its sum is more than the engine can hold."""
    try:
        return database.fetch(f"select {_sum(database, value, type_)} from {relation}")[0][0]
    except _OVERFLOW:
        counts = database.fetch(
            f"select {value}, count(*) from {relation} where {value} is not null group by 1"
        )
    with decimal.localcontext(EXACT):
        return sum(number * count for number, count in counts)
