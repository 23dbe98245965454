"""Measures the columns of a whole table: their sums, NULLs and distinct values."""

import decimal
from dataclasses import dataclass

from orchestration.core.ledger import Columns
from orchestration.engines.database import Database, DatabaseError
from orchestration.runs.change_review.results import Number
from orchestration.runs.change_review.sides import FLOATS
from orchestration.sql import ident, type_names
from orchestration.sql.dialect import is_finite

EXACT = decimal.Context(prec=120, traps=[])
"""Arithmetic with room for any sum of an engine's decimals."""
_COLUMNS_IN_A_SCAN = 12
"""Each distinct count holds all its values in memory until the scan ends."""


@dataclass
class ColumnProfile:
    null_share: float | None = None
    distinct: int | None = None
    sum: Number | None = None
    non_finite: int = 0
    finite_sum: Number | None = None


def profile(database: Database, query: str, columns: Columns) -> dict[str, ColumnProfile]:
    """Measure these columns of a query's rows."""
    found: dict[str, ColumnProfile] = {}
    for start in range(0, len(columns), _COLUMNS_IN_A_SCAN):
        some = columns[start : start + _COLUMNS_IN_A_SCAN]
        try:
            found |= _scan(database, query, some)
        except DatabaseError:
            # A sum has overflowed. Any other error comes again.
            found |= _scan(database, query, some, with_sums=False)
            for name, type_ in some:
                if type_names.is_numeric(type_):
                    found[name].sum = _sum_of_any_size(database, query, name, type_)
    return found


def _scan(
    database: Database, query: str, columns: Columns, with_sums: bool = True
) -> dict[str, ColumnProfile]:
    parts = []
    for name, type_ in columns:
        value, is_float = ident(name), with_sums and type_ in FLOATS
        finite = f"case when {is_finite(value)} then cast({value} as double) end"
        parts += [
            f"count({value})",
            f"count(distinct case when {value} is not null then {database.row_hash([(name, type_)])} end)",
            _sum(database, value, type_) if with_sums and type_names.is_numeric(type_) else "null",
            f"count({value}) - count({finite})" if is_float else "0",
            f"sum({finite})" if is_float else "null",
        ]
    [(rows, *numbers)] = database.fetch(f"select count(*), {', '.join(parts)} from ({query})")
    found = {}
    for place, (name, type_) in enumerate(columns):
        present, distinct, total, *floats = numbers[5 * place : 5 * place + 5]
        total = int(total) if total is not None and type_names.is_integer(type_) else total
        found[name] = ColumnProfile((rows - present) / rows if rows else None, distinct, total, *floats)
    return found


def _sum(database: Database, value: str, type_: str) -> str:
    wider = "DOUBLE" if type_ in FLOATS else "HUGEINT" if type_ in ("BIGINT", "UHUGEINT") else None
    return f"sum(cast({value} as {database.type(wider)}))" if wider else f"sum({value})"


def _sum_of_any_size(database: Database, query: str, name: str, type_: str) -> Number | None:
    """Add a column here, if its sum is more than the engine can hold."""
    value = ident(name)
    try:
        return database.fetch(f"select {_sum(database, value, type_)} from ({query})")[0][0]
    except DatabaseError:
        counts = database.fetch(
            f"select {value}, count(*) from ({query}) where {value} is not null group by 1"
        )
    with decimal.localcontext(EXACT):
        return sum(number * count for number, count in counts)
