"""Gives each value of a table a hash, once, so that all later steps compare integers whatever the type."""

from collections.abc import Mapping
from dataclasses import dataclass

from orchestration.core.ledger import Columns
from orchestration.core.periods import WHOLE
from orchestration.engines.database import Database
from orchestration.engines.period_column import PeriodColumn
from orchestration.sql import ident, literal, type_names

_EXACT_IN_A_DOUBLE = 2**53


@dataclass
class HashedRows:
    """A relation with the period `p` and, for the column at place N, the value `vN` and its hash `hN`.

    A numeric column is also there as a double, `dN`.
    """

    relation: str
    columns: Columns

    def place(self, name: str) -> int:
        return [own for own, _ in self.columns].index(name)


def hashed(
    database: Database,
    query: str,
    columns: Columns,
    period: PeriodColumn | None = None,
    other_types: Mapping[str, str] | None = None,
) -> HashedRows:
    """Hash a query's rows. `other_types` has the type that each column has in the version that it is compared with."""
    inner, outer = [f"{period.key() if period else literal(WHOLE)} as p"], ["p"]
    for n, (name, type_) in enumerate(columns):
        other = (other_types or {}).get(name, type_)
        inner.append(f"{ident(name)} as v{n}")
        if other == type_:
            outer.append(f"v{n}, {database.row_hash([(f'v{n}', type_)])} as h{n}")
        else:
            inner.append(f"{_as_common_text(database, ident(name), type_, other)} as t{n}")
            outer.append(f"v{n}, {database.row_hash([(f't{n}', type_names.TEXT)])} as h{n}")
        if type_names.is_numeric(type_):
            outer.append(f"cast(v{n} as double) as d{n}")
    return HashedRows(f"(select {', '.join(outer)} from (select {', '.join(inner)} from ({query})))", columns)


def _as_common_text(database: Database, value: str, type_: str, other: str) -> str:
    """Write a retyped value as a text that is the same in both types, as for 1 and 1.00."""
    text, types = database.dialect.as_text(value, type_), (type_, other)
    if set(map(type_names.family, types)) not in ({"number"}, {"date"}):
        return text
    common = type_names.common(types)
    text = f"coalesce(cast(try_cast({value} as {database.type(common)}) as varchar), {text})"
    if common in type_names.FLOATS and any(map(type_names.is_integer, types)):
        exact = f"cast(try_cast({value} as {database.type('HUGEINT')}) as varchar)"
        return f"coalesce(case when abs(cast({value} as double)) >= {_EXACT_IN_A_DOUBLE} then {exact} end, {text})"
    return text
