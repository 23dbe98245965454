"""Which of a table's columns look like its key, its measure and its grouping."""

import re
from collections.abc import Container
from itertools import combinations

from orchestration.core.ledger import Columns
from orchestration.engines.database import Database
from orchestration.landing.spec import BOOKKEEPING
from orchestration.sql import ident
from orchestration.sql.type_names import TEXT, family

_IDENTIFIER = re.compile(r"(?i)(.*[_ .])?(id|key|code|no|nr|number|year|month|day)|.*[a-z](?-i:Id|ID)")
_SAMPLE_ROWS = 200_000
_MOST_GROUPS = 50
_KEY_CANDIDATES = 6


def is_identifier(name: str) -> bool:
    """Whether a column is named like an id, a code or a part of a date, which have no unit."""
    return bool(_IDENTIFIER.fullmatch(name))


class TableStatistics:
    """Distinct counts over a sample of `rows`, which is SQL to put after FROM."""

    def __init__(self, database: Database, rows: str, columns: Columns) -> None:
        self._database = database
        self._sample = f"(select * from {rows} limit {_SAMPLE_ROWS})"
        self.types = {n: kind for n, kind in columns if n not in BOOKKEEPING and family(kind) != "nested"}
        self.distinct = dict(zip(self.types, self._count([[name] for name in self.types]), strict=True))

    def _count(self, groups: list[list[str]]) -> tuple[int, ...]:
        counts = ", ".join(f"count(distinct ({', '.join(map(ident, group))}))" for group in groups)
        return self._database.fetch(f"select {counts} from {self._sample}")[0] if groups else ()

    def is_measure(self, name: str) -> bool:
        return family(self.types[name]) == "number" and not is_identifier(name)

    def key(self) -> list[str]:
        """The column, or else the pair, that tells the most rows apart."""
        names = [name for name in self.types if not self.is_measure(name)] or list(self.types)
        names = sorted(names, key=lambda name: not is_identifier(name))[:_KEY_CANDIDATES]
        options = [[name] for name in names] + [list(pair) for pair in combinations(names, 2)]
        counts = self._count(options)
        return options[counts.index(max(counts))] if options else []

    def measure(self, besides: set[str], preferred: Container[str] = ()) -> str | None:
        """The most varied number that is no identifier, of the preferred ones if it can be; failing that, any."""
        numbers = [n for n, kind in self.types.items() if family(kind) == "number" and n not in besides]
        filled = [name for name in numbers if self.distinct[name]]
        return max(
            filled,
            key=lambda name: (self.is_measure(name), name in preferred, self.distinct[name]),
            default=None,
        )

    def group(self, besides: set[str], key: list[str]) -> str | None:
        """The text with the fewest values, from three up if there is one, and if it can be not the key itself."""
        names = [name for name in self.types if name not in besides and self.distinct[name] > 1]

        def unfitness(name: str) -> tuple[bool, bool, bool, bool, int]:
            count, is_text = self.distinct[name], self.types[name].startswith((TEXT, "ENUM"))
            return count > _MOST_GROUPS, not is_text, key == [name], count < 3, count

        return min(names, key=unfitness, default=None)
