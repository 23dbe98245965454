"""Lines up the columns of two versions of a table, so that every value is compared by a hash, whatever its type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orchestration.core.ledger import Columns
from orchestration.core.periods import WHOLE
from orchestration.engines.database import Database
from orchestration.engines.period_column import PeriodColumn
from orchestration.sql import ident, literal, type_names

FLOATS = ("FLOAT", "DOUBLE")
_EXACT_IN_A_DOUBLE = 2**53


@dataclass
class Side:
    """The rows of one version, or those of its periods that differ."""

    relation: str
    columns: Columns
    period: PeriodColumn | None = None


@dataclass(frozen=True)
class SharedColumn:
    """A column that both versions have, with its name and its type before and after."""

    names: tuple[str, str]
    types: tuple[str, str]

    @property
    def name(self) -> str:
        return self.names[1]

    @property
    def is_numeric(self) -> bool:
        return all(map(type_names.is_numeric, self.types))


class Sides:
    """Two versions of a table. In `rows`, the shared column at place N has the value `vN` and the hash `hN`."""

    def __init__(self, database: Database, before: Side, after: Side, copies: Mapping[str, str]) -> None:
        """`copies` gives the earlier name of each column that lineage shows to be renamed."""
        self.database, self._sides = database, (before, after)
        self.shared = _match(database, before, after, copies)

    def rows(self, side: int, key: Sequence[int] = ()) -> str:
        """Write a relation of the rows before (0) or after (1). `p` is the period, and `k` hashes the key."""
        own, places = self._sides[side], range(len(self.shared))
        inner = [f"{own.period.key() if own.period else literal(WHOLE)} as p"]
        for place, column in enumerate(self.shared):
            value = ident(column.names[side])
            inner += [f"{value} as v{place}", f"{self._comparable(column, side)} as c{place}"]
        outer = ["p", *(f"v{n}, {self._hash([n])} as h{n}" for n in places)]
        outer += [f"{self._hash(key) if key else 0} as k", f"{self._hash(places)} as whole"]
        return f"(select {', '.join(outer)} from (select {', '.join(inner)} from {own.relation}))"

    def _hash(self, places: Sequence[int]) -> str:
        types = (self.shared[place].types for place in places)
        named = zip(places, (old if old == new else type_names.TEXT for old, new in types), strict=True)
        return self.database.row_hash([(f"c{place}", type_) for place, type_ in named])

    def _comparable(self, column: SharedColumn, side: int) -> str:
        """Write the value; or for a retyped column a text, which is the same for 1 and 1.00."""
        value, type_, database = ident(column.names[side]), column.types[side], self.database
        if column.types[0] == column.types[1]:
            return value
        text = database.dialect.as_text(value, type_)
        if {type_names.family(each) for each in column.types} not in ({"number"}, {"date"}):
            return text
        common = type_names.common(column.types)
        text = f"coalesce(cast(try_cast({value} as {database.type(common)}) as varchar), {text})"
        if common in FLOATS and any(map(type_names.is_integer, column.types)):
            exact = f"cast(try_cast({value} as {database.type('HUGEINT')}) as varchar)"
            return f"coalesce(case when abs(cast({value} as double)) >= {_EXACT_IN_A_DOUBLE} then {exact} end, {text})"
        return text

    def equal_columns(self) -> list[int]:
        """Find the columns that hold the same values on both sides, though perhaps in other rows."""
        sums = ", ".join(f"sum(h{place})" for place in range(len(self.shared)))
        old, new = (self.database.fetch(f"select {sums} from {self.rows(side)}")[0] for side in (0, 1))
        return [place for place in range(len(self.shared)) if old[place] == new[place]]

    def are_equal_together(self, places: Sequence[int]) -> bool:
        """Whether the two sides have the same rows in these columns."""
        old, new = (self.database.fetch(f"select sum(k) from {self.rows(side, places)}") for side in (0, 1))
        return old == new

    def is_unique(self, key: Sequence[int]) -> bool:
        counts = (f"select count(*) - count(distinct k) from {self.rows(side, key)}" for side in (1, 0))
        return not any(self.database.fetch(query)[0][0] for query in counts)


def _match(database: Database, before: Side, after: Side, copies: Mapping[str, str]) -> list[SharedColumn]:
    """Match columns by name, then by name in any case or by lineage, and then by their values."""
    old, new = dict(before.columns), dict(after.columns)
    earlier = {name: name for name in new if name in old}
    folded = {name.lower(): name for name in old}
    for name in (name for name in new if name not in earlier):
        was = folded.get(name.lower()) or copies.get(name)
        if was in old and was not in earlier.values():
            earlier[name] = was
    gone = [column for column in before.columns if column[0] not in earlier.values()]
    come = [column for column in after.columns if column[0] not in earlier]
    if gone and come:
        was_in, now_in = _by_values(database, before, gone), _by_values(database, after, come)
        earlier |= {now_in[values]: was_in[values] for values in was_in.keys() & now_in.keys()}
    return [SharedColumn((earlier[n], n), (old[earlier[n]], new[n])) for n in new if n in earlier]


def _by_values(database: Database, side: Side, columns: Columns) -> dict[object, str]:
    """Give each column's name by a checksum of its values, unless it has none or another has the same."""
    parts = ", ".join(f"count({ident(name)}), sum({database.row_hash([(name, t)])})" for name, t in columns)
    [row] = database.fetch(f"select {parts} from {side.relation}")
    marks = [(type_, *row[2 * n : 2 * n + 2]) for n, (_, type_) in enumerate(columns)]
    return {m: name for m, (name, _) in zip(marks, columns, strict=True) if m[1] and marks.count(m) == 1}
