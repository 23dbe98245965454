"""SQL that picks a table's periods, and that measures them."""

from collections.abc import Collection
from dataclasses import dataclass

from orchestration import periods
from orchestration.periods import UNDATED, WHOLE, Grain
from orchestration.sql import ident, literal
from orchestration.storage import digest
from orchestration.warehouse.database import Database
from orchestration.warehouse.ledger import Columns, Measure, Table

_HASHED_AS_THEY_ARE = {
    "BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT",
    "FLOAT", "DOUBLE", "DATE", "TIME", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE",
}  # fmt: skip
_SHORT_BYTES = 12


@dataclass(frozen=True)
class PeriodColumn:
    """A column of text (`2026-07`, or longer text that starts so), of dates or of timestamps."""

    name: str
    type: str
    grain: Grain

    @classmethod
    def find(cls, columns: Columns, name: str | None, grain: Grain) -> "PeriodColumn | None":
        return next(
            (cls(n, type_, grain) for n, type_ in columns if name and n.lower() == name.lower()), None
        )

    @classmethod
    def of(cls, table: Table) -> "PeriodColumn | None":
        return cls.find(table.columns, table.period, table.grain)

    @property
    def _is_time(self) -> bool:
        return self.type.upper().startswith(("DATE", "TIMESTAMP"))

    @property
    def _text(self) -> str:
        return ident(self.name) if self.type.upper() == "VARCHAR" else f"cast({ident(self.name)} as varchar)"

    @property
    def group(self) -> str:
        """A cheap expression to group rows by, of which `key` then makes the period."""
        return f"date_trunc('{self.grain}', {ident(self.name)})" if self._is_time else self._text

    def key(self, expression: str | None = None) -> str:
        """The period, as text, of the column or of its `group`."""
        text = f"cast({expression or ident(self.name)} as varchar)"
        return f"coalesce(substr({text}, 1, {7 if self.grain == 'month' else 10}), '{UNDATED}')"

    def within(self, chosen: Collection[str]) -> str:
        """A predicate for these periods, as ranges, which let the engine skip whole blocks."""
        terms = [f"{ident(self.name)} is null"] if UNDATED in chosen else []
        for first, last in periods.ranges(period for period in chosen if period != UNDATED):
            if self._is_time:
                start, end = periods.first_day(first), periods.last_day(last)
                column = ident(self.name)
                terms.append(f"({column} >= date '{start}' and {column} < date '{end}' + interval '1' day)")
            else:
                # Every text that starts with `last` sorts before that followed by a tilde.
                terms.append(f"({self._text} >= {literal(first)} and {self._text} < {literal(last + '~')})")
        return f"({' or '.join(terms) or 'false'})"


def measure(
    database: Database,
    relation: str,
    columns: Columns,
    period: PeriodColumn | None = None,
    only: Collection[str] | None = None,
) -> dict[str, Measure]:
    """The row count and checksum of each period that has rows, or of the whole.

    The checksum is a sum of row hashes: order does not count, and a repeated row does.
    """
    total = f"count(*) as row_count, sum({_row_hash(columns)}) as total"
    if period is None:
        query = f"select '{WHOLE}', {total} from {relation}"
    else:
        where = "" if only is None else f"where {period.within(only)}"
        grouped = f"select {period.group} as grouped, {total} from {relation} {where} group by 1"
        query = f"select {period.key('grouped')}, sum(row_count), sum(total) from ({grouped}) group by 1"
    return {
        key: Measure(rows, digest(columns, rows, total or 0)) for key, rows, total in database.fetch(query)
    }


def _row_hash(columns: Columns) -> str:
    # Hashing the hash keeps two rows that swap a value from cancelling out in the sum.
    return f"hash(hash(1, {', '.join(_hashable(ident(name), type_) for name, type_ in columns)}))"


def _hashable(column: str, type_: str) -> str:
    """DuckDB's `hash` is made for joins, and is equal for `[]` and NULL, a 128-bit -1 and 0, a month and 30 days.

    So such values are hashed as text. It also mixes the last bytes of each 8 poorly, so that changes to two
    of them often cancel. So longer text is hashed a second time, moved along by 4 bytes.
    """
    is_decimal = type_.startswith("DECIMAL(") and type_.endswith(")")
    if type_ in _HASHED_AS_THEY_ARE or (is_decimal and int(type_[8:].split(",")[0]) <= 18):
        return column
    text = column if type_ == "VARCHAR" else f"cast({column} as varchar)"
    moved = f"case when strlen({text}) > {_SHORT_BYTES} then hash(encode('....' || {text})) end"
    return f"encode({text}), {moved}"
