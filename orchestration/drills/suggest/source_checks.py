"""Generic tests that may notice a fault in the rows of a source or a seed, the most telling first."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from orchestration.core import periods
from orchestration.drills.suggest.generic_tests import TESTED, GenericTests, sql_name
from orchestration.drills.suggest.proposal import Proposal
from orchestration.drills.suggest.references import referring_columns
from orchestration.drills.suggest.tables import Tables, entity_of
from orchestration.drills.target import DrillTarget
from orchestration.landing.spec import BOOKKEEPING
from orchestration.sql import ident
from orchestration.sql.type_names import family

_WARN = {"severity": "warn"}
_HEADROOM: tuple[tuple[int, dict[str, str]], ...] = ((100, {}), (10, _WARN))
"""How far above the largest value so far a ceiling is, with the test's config."""
_HELD_OUT_SHARE = 0.3
_COLLISIONS = 20
"""A key must be free of repeats where chance would have given this many."""
_FEWEST_PERIODS = 6
_TOLERANCES = (0.15, 0.1, 0.05, 0.02)
_ROWS_FOR_A_STEADY_TOTAL = 30


class SourceChecks:
    """None of these has been run yet."""

    def __init__(self, tables: Tables, target: DrillTarget) -> None:
        self._tables, self._target, self._node = tables, target, target.node
        self._tests, self._relation = GenericTests(tables, target.node), target.relation
        self._fetch = tables.baseline.database.fetch

    def against(self, drill: str) -> Iterator[Proposal]:
        if drill == "duplicated":
            yield from self._keys()
        elif drill in ("unit_changed", "type_drift"):
            yield from self._ceilings()
            yield from self._steady_totals()
            yield from self._is_number() if drill == "type_drift" else ()
        elif drill == "schema_changed":
            yield from self._ceilings()
            why = "It fails if the column is gone, and looks at no row."
            yield from self._tests.compiles(self._target.column, "false", why) if self._target.column else ()
        else:
            yield from self._steady_rows()
            yield from self._references()
            yield from self._present_size()

    def _on_copies(self, column: str) -> Iterator[tuple[GenericTests, str]]:
        """A package's source takes no test, but the project's model that renames its columns does."""
        for table, name in self._tables.copies(self._node.name, column):
            yield GenericTests(self._tables, self._tables.project.nodes[table]), name

    def _keys(self) -> Iterator[Proposal]:
        if identity := self._tables.identity(self._node.name):
            for tests, column in self._on_copies(identity):
                yield from tests.unique(
                    [column], f"{column} names the rows, so a repeat is a row sent twice."
                )
        target = self._target
        is_given = target.chosen.get("key", {}).get("from") in ("flag", "meta")
        whole = [
            name
            for name, kind in target.table.columns
            if name not in BOOKKEEPING and family(kind) != "nested"
        ]
        period = [self._node.period] if self._node.period and self._node.period not in target.key else []
        for key in filter(None, [target.key, period and [*target.key, *period], whole]):
            is_lasting = (is_given and key is target.key) or self._chance_repeats(key) >= _COLLISIONS
            why = f"No two rows have the same {', '.join(key)}"
            why += ", so a repeat is a row sent twice." if is_lasting else ", though that may be chance."
            yield from (replace(proposal, is_lasting=is_lasting) for proposal in self._tests.unique(key, why))

    def _chance_repeats(self, key: list[str]) -> float:
        """Count the pairs of rows that would share a key, if its columns had nothing to do with each other."""
        [(rows,)] = self._fetch(f"select count(*) from {self._relation}")
        expected = pairs = rows * (rows - 1) / 2
        for column in key:
            counts = f"select cast(count(*) as double) as n from {self._relation} group by {ident(column)}"
            [(alike,)] = self._fetch(f"select sum(n * (n - 1) / 2) from ({counts}) as counts")
            expected *= alike / pairs if pairs else 0
        return float(expected)

    def _ceilings(self) -> Iterator[Proposal]:
        measure = self._target.measure
        # A limit would tell of a restricted value.
        if not measure or measure.lower() in self._tables.hidden(self._node.name):
            return
        largest, earlier = self._largest(measure)
        if not largest or not 0 < largest < math.inf:
            return
        for headroom, config in _HEADROOM:
            limit = _round_up(largest * headroom)
            why = f"The limit is {headroom} or more times the largest {measure} so far, so a new unit crosses it."
            # It only warns unless the same rule, learned without the newest rows, leaves those well below it.
            is_steady = earlier is not None and largest <= earlier * math.sqrt(headroom)
            for tests, column in self._on_copies(measure):
                for proposal in tests.ceiling(column, limit, why, config if is_steady else _WARN):
                    # An id grows without limit.
                    yield replace(proposal, is_lasting=entity_of(measure) is None)

    def _largest(self, measure: str) -> tuple[float | None, float | None]:
        """Find the largest value of all rows, and of those that are not held out as the newest."""
        dates = [name for name, kind in self._target.table.columns if family(kind) == "date"]
        order = ", ".join(
            map(ident, [*filter(None, [self._node.period]), *dates[:1], *self._target.key] or [measure])
        )
        ranked = (
            f"select cast({ident(measure)} as double) as v, percent_rank() over (order by {order}) as place"
        )
        earlier = f"max(case when place <= {1 - _HELD_OUT_SHARE} then v end)"
        [(largest, before)] = self._fetch(
            f"select max(v), {earlier} from ({ranked} from {self._relation}) as ranked"
        )
        return largest, before

    def _is_number(self) -> Iterator[Proposal]:
        if measure := self._target.measure:
            why = "It fails if the column is gone or is no longer a number, and looks at no row."
            yield from self._tests.compiles(measure, f"abs({sql_name(measure)}) < 0", why)

    def _counts(self) -> list[int]:
        """Count the rows of each period, if there are at least three periods and none is missing."""
        table = self._tables.baseline.ledger.tables[self._node.name]
        dated = [period for period in table.periods if periods.is_period(period)]
        is_unbroken = len(dated) > 2 and len(periods.ranges(dated)) == 1
        return [table.slices[period].rows for period in dated] if is_unbroken else []

    def _by_period(self, test: str, arguments: dict[str, Any], why: str) -> Iterator[Proposal]:
        """A period that fills up over several deliveries looks short until the last, so there the test only warns."""
        count = len(self._counts())
        [(values,)] = self._fetch(
            f"select count(distinct {ident(self._node.period or '')}) from {self._relation}"
        )
        is_lasting = count >= _FEWEST_PERIODS
        for proposal in self._tests.by_period(
            test, arguments, why, _WARN if is_lasting and values > count else {}
        ):
            yield replace(proposal, is_lasting=is_lasting)

    def _steady_rows(self) -> Iterator[Proposal]:
        if not (counts := self._counts()):
            return
        if group := self._target.group:
            why = f"Every {group} has had rows in every period."
            yield from self._by_period("cell_completeness", {"group_column": group}, why)
        step = max(abs(later - earlier) / max(earlier, 1) for earlier, later in pairwise(counts))
        for tolerance in (tolerance for tolerance in _TOLERANCES if step <= tolerance / 2):
            why = "Every period has had about as many rows as the one before."
            yield from self._by_period("row_ratio", {"tolerance": tolerance}, why)

    def _steady_totals(self) -> Iterator[Proposal]:
        if self._target.measure and min(self._counts(), default=0) >= _ROWS_FOR_A_STEADY_TOTAL:
            arguments = {"column_name": self._target.measure, "tolerance": 9}
            why = "A change of unit takes a period's total to over ten times the usual."
            yield from self._by_period("volatility", arguments, why)

    def _references(self) -> Iterator[Proposal]:
        tables, nodes = self._tables, self._tables.project.nodes
        if (key := tables.identity(self._node.name)) is None:
            return

        def models_first(table: str, column: str) -> list[tuple[str, str]]:
            own, *copies = tables.copies(table, column) or [(table, column)]
            return [*copies[:1], own]

        for referring in referring_columns(tables, self._node.name, key):
            for child, column in models_first(*referring):
                for parent, field in models_first(self._node.name, key):
                    why = f"Each row of {child} refers to a row of {parent}, so one that is lost leaves it without."
                    yield from GenericTests(tables, nodes[child]).relationships(
                        column, nodes[parent], field, why
                    )

    def _present_size(self) -> Iterator[Proposal]:
        [(rows,)] = self._fetch(f"select count(*) from {self._relation}")
        why = (
            "The table has no steady count per period, and no other table refers to its rows. "
            "So this only keeps it from falling below today's rows, and notices less as it grows."
        )
        sql = f"select count(*) from {TESTED} having count(*) < {rows}"
        for proposal in self._tests.make("min_rows", None, {"rows": rows}, sql, why):
            yield replace(proposal, is_lasting=False)


def _round_up(number: float) -> float:
    """Round up to 1, 2 or 5 times a power of ten."""
    power = math.floor(math.log10(number))
    limit = next(limit for digit in (1, 2, 5, 10) if (limit := float(f"{digit}e{power}")) >= number)
    return int(limit) if 1 <= limit < 1e18 else limit
