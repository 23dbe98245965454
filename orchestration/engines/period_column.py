"""SQL that picks a table's periods, and that measures them."""

from collections.abc import Collection
from dataclasses import dataclass

from orchestration.core import periods
from orchestration.core.ledger import Columns, Measure, Table
from orchestration.core.periods import UNDATED, WHOLE, Grain
from orchestration.core.storage import digest
from orchestration.engines.database import Database
from orchestration.sql import ident, literal
from orchestration.sql.type_names import family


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
    def is_time(self) -> bool:
        return family(self.type.upper()) == "date"

    @property
    def _text(self) -> str:
        return ident(self.name) if self.type.upper() == "VARCHAR" else f"cast({ident(self.name)} as varchar)"

    @property
    def group(self) -> str:
        """A cheap expression to group rows by, of which `key` then makes the period."""
        return f"date_trunc('{self.grain}', {ident(self.name)})" if self.is_time else self._text

    def key(self, expression: str | None = None) -> str:
        """The period, as text, of the column or of its `group`."""
        text = f"cast({expression or ident(self.name)} as varchar)"
        return f"coalesce(substr({text}, 1, {periods.WIDTH[self.grain]}), '{UNDATED}')"

    def within(self, chosen: Collection[str]) -> str:
        """A predicate for these periods, as ranges, which let the engine skip whole blocks."""
        terms = [f"{ident(self.name)} is null"] if UNDATED in chosen else []
        for first, last in periods.ranges(period for period in chosen if period != UNDATED):
            if self.is_time:
                start, end = periods.first_day(first), periods.last_day(last)
                column = ident(self.name)
                terms.append(f"({column} >= date '{start}' and {column} < date '{end}' + interval '1' day)")
            else:
                # Every text that starts with `last` sorts before this, and no later period does. It ends in
                # digits because a language's collation puts other characters in another order.
                after = f"{last[:-2]}{int(last[-2:]) + 1:02}" if periods.is_period(last) else f"{last}~"
                terms.append(f"({self._text} >= {literal(first)} and {self._text} < {literal(after)})")
        return f"({' or '.join(terms) or 'false'})"


def measure(
    database: Database,
    relation: str,
    columns: Columns,
    period: PeriodColumn | None = None,
    only: Collection[str] | None = None,
) -> dict[str, Measure]:
    """Compute the row count and checksum of each period that has rows, or of the whole.

    The checksum is a sum of row hashes: order does not count, and a repeated row does.
    """
    total = f"count(*) as row_count, sum({database.row_hash(columns)}) as total"
    if period is None:
        query = f"select '{WHOLE}', {total} from {relation}"
    else:
        where = "" if only is None else f"where {period.within(only)}"
        grouped = f"select {period.group} as grouped, {total} from {relation} {where} group by 1"
        query = f"select {period.key('grouped')}, sum(row_count), sum(total) from ({grouped}) group by 1"
    return {
        key: Measure(rows, digest(columns, rows, total or 0)) for key, rows, total in database.fetch(query)
    }
