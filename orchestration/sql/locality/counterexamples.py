"""Writes the SQL that searches the parents' distinct values for a counterexample to a claim."""

from collections import defaultdict
from enum import IntEnum

from orchestration.core.periods import WIDTH
from orchestration.sql import ident
from orchestration.sql.locality.claims import Claim
from orchestration.sql.locality.terms import HOLE, Formula, RowCell, RowVar, Term, cells, render, rows
from orchestration.sql.type_names import family

_UNDATED = -1_000_000_000
"""The number of the period of NULL, which is further from any other than a lookback reaches."""


class Violation(IntEnum):
    MALFORMED = 1
    EARLIER = 2
    LATER = 3
    UNDATED = 4


class _Layer:
    """One `select` for each row variable, which computes the parts of terms that need only that row."""

    def __init__(self) -> None:
        self._columns: dict[RowVar, dict[Term, RowCell]] = defaultdict(dict)

    def lift(self, term: Term) -> Term:
        """Rewrite a term to use this layer's columns."""
        found = rows(term)
        if len(found) == 1:
            [row] = found
            return self._columns[row].setdefault(term, RowCell(row, f"c{len(self._columns[row])}"))
        assert isinstance(term, Formula)
        return Formula(term.template, tuple(map(self.lift, term.arguments)))

    def select(self, row: RowVar) -> str:
        return ", ".join(f"{_sql(term)} AS {cell.column}" for term, cell in self._columns[row].items())

    def inputs(self, row: RowVar) -> list[Term]:
        return list(self._columns[row])


class Refutation:
    """The search for one claim's counterexample.

    Each table is cut down to the distinct values of the expressions that the claim needs before any join,
    so millions of timestamps usually become their days.
    """

    def __init__(self, claim: Claim, grain: str, lookback: int) -> None:
        values, numbers = _Layer(), _Layer()
        read: Term = claim.read
        if family(claim.read.type) == "date":
            read = Formula(f"CAST({HOLE} AS DATE)", (read,))
        output = numbers.lift(_number(values.lift(claim.output), grain, grain))
        first = numbers.lift(_number(values.lift(read), claim.read_grain, grain))
        last = numbers.lift(_number(values.lift(read), claim.read_grain, grain, last=True))
        joins = [numbers.lift(values.lift(fact)) for fact in claim.facts if len(rows(fact)) > 1]

        self.domains: dict[RowVar, str] = {}
        """For each row variable, the query of its distinct values."""
        for row in claim.rows:
            assert row.table
            filters = [fact for fact in claim.facts if rows(fact) == {row}]
            used = sorted(
                {ident(cell.column) for term in values.inputs(row) + filters for cell in cells(term)}
            )
            raw = f"SELECT DISTINCT {', '.join(used)} FROM {row.table.relation}"
            kept = " AND ".join(map(_sql, filters)) or "TRUE"
            computed = f"SELECT DISTINCT {values.select(row)} FROM ({raw}) AS raw WHERE {kept}"
            self.domains[row] = f"SELECT DISTINCT {numbers.select(row)} FROM ({computed}) AS computed"

        def joined(term: Term) -> str:
            return render(term, lambda cell: f"t{claim.rows.index(cell.row)}.{cell.column}")

        tables = ", ".join(f"({sql}) AS t{number}" for number, sql in enumerate(self.domains.values()))
        violation = _violation(joined(output), joined(first), joined(last), lookback)
        conditions = " AND ".join(map(joined, joins)) or "TRUE"
        found = f"SELECT {violation} AS violation FROM {tables} WHERE {conditions}"
        # Stopping at the first counterexample spares a large join. A small one goes without the filter,
        # which the engine would move below the `distinct` and compute for every timestamp.
        if len(self.domains) > 2:
            found += f" AND {violation} IS NOT NULL LIMIT 1"
        self.sql = f"SELECT min(violation) FROM ({found}) AS found"
        """The query of a `Violation`, or of NULL if the claim holds."""


def _sql(term: Term) -> str:
    return render(term, lambda cell: ident(cell.column))


def _number(value: Term, own_grain: str, grain: str, *, last: bool = False) -> Formula:
    """Count, in months or days, to the start or the end of a value's period, or give NULL if it has none.

    The period is the start of the value's text, as it is when a table is sliced.
    """
    text = f"CAST({HOLE} AS VARCHAR)"
    key = f"substr({text}, 1, {WIDTH[own_grain]})"
    key = key if own_grain == "day" else f"({key} || '-01')"
    day = f"TRY_CAST({key} AS DATE)"
    if grain == "month":
        number = f"year({day}) * 12 + month({day})"
    elif last and own_grain == "month":
        number = f"date_diff('day', DATE '1970-01-01', CAST({day} + INTERVAL '1' MONTH AS DATE)) - 1"
    else:
        number = f"date_diff('day', DATE '1970-01-01', {day})"
    template = (
        f"CASE WHEN {HOLE} IS NULL THEN {_UNDATED} WHEN CAST({day} AS VARCHAR) = {key} THEN {number} END"
    )
    return Formula(template, (value,) * template.count(HOLE))


def _violation(output: str, first: str, last: str, lookback: int) -> str:
    return (
        f"CASE WHEN {output} IS NULL OR {first} IS NULL OR {last} IS NULL THEN {Violation.MALFORMED}"
        f" WHEN ({output} = {_UNDATED}) <> ({first} = {_UNDATED}) THEN {Violation.UNDATED}"
        f" WHEN {last} < {output} - {lookback} THEN {Violation.EARLIER}"
        f" WHEN {first} > {output} THEN {Violation.LATER} END"
    )
