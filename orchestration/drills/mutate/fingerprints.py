"""Tells whether two builds of a table hold the same values, whatever their order, types or last digits."""

from collections.abc import Collection
from dataclasses import dataclass

from orchestration.core.ledger import Columns
from orchestration.engines.database import Database
from orchestration.sql import ident
from orchestration.sql.type_names import FLOATS, is_numeric

_DIGITS = 11
"""Beyond these, a sum of floats depends on the order of its terms."""


@dataclass(frozen=True)
class Fingerprint:
    rows: int
    whole: object
    """A sum of the rows' hashes."""
    columns: dict[str, object]
    """The same for each column alone, where that was asked for."""


def comparable(database: Database, value: str, type_: str, other_type: str) -> str:
    """Write an expression that is equal for the same value in either of two types. It is text, or `value` itself."""
    if type_ == other_type and type_ not in FLOATS:
        return value
    if is_numeric(type_) and is_numeric(other_type):
        # Adding zero makes one value of 0 and -0.
        return database.dialect.significant(f"({value} + 0)", _DIGITS)
    return database.dialect.as_text(value, type_)


def fingerprint(
    database: Database,
    relation: str,
    columns: Columns,
    *,
    beside: Columns | None = None,
    by_column: bool = False,
) -> Fingerprint:
    """It is exact, unless it is to be compared `beside` that of a table with those types."""
    others, cells, hashed = dict(beside or ()), [], []
    for name, type_ in columns:
        cell = comparable(database, ident(name), type_, others[name]) if name in others else ident(name)
        cells.append(f"{cell} as {ident(name)}")
        hashed.append((name, type_ if cell == ident(name) else "VARCHAR"))
    groups = [hashed] * bool(hashed) + [[column] for column in hashed if by_column]
    sums = ["count(*)", *(f"sum({database.row_hash(group)})" for group in groups)]
    [(rows, *found)] = database.fetch(
        f"select {', '.join(sums)} from (select {', '.join(cells) or '1 as one'} from {relation})"
    )
    each = dict(zip((name for name, _ in columns), found[1:], strict=False))
    return Fingerprint(rows, found[0] if found else None, each)


def without(columns: Columns, names: Collection[str]) -> Columns:
    return [column for column in columns if column[0] not in names]
