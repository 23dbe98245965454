"""What is left to prove once a query has been followed: that each period read is within the lookback."""

from dataclasses import dataclass, field, replace

from orchestration.sql.locality.facts import components, equal_periods, unbind
from orchestration.sql.locality.inputs import NotLocal
from orchestration.sql.locality.namespaces import named, with_unique_names
from orchestration.sql.locality.relations import Case, KnownRows, RowRead
from orchestration.sql.locality.terms import (
    HOLE,
    Formula,
    Opaque,
    RowCell,
    RowVar,
    Term,
    rows,
    sides,
    substitute,
)
from orchestration.sql.type_names import family

_TO_DAY = {f"cast(({HOLE}) as date)", f"date_trunc('day', ({HOLE}))"}
_TO_MONTH = {f"date_trunc('month', ({HOLE}))"}


@dataclass(frozen=True)
class Claim:
    """Wherever the facts hold, the period of `read` is within the lookback of the period of `output`."""

    output: Term
    read: RowCell
    read_grain: str
    facts: tuple[Term, ...]
    construct: str = field(compare=False)
    parent: str = field(compare=False)

    @property
    def rows(self) -> list[RowVar]:
        return sorted(rows(self.output, self.read, *self.facts))

    @property
    def is_bounded(self) -> bool:
        """Whether any chain of facts ties the row read to the output's period."""
        links = [rows(fact) for fact in self.facts]
        return any(self.read.row in g and g & rows(self.output) for g in components(self.rows, links))

    def relaxed(self, facts: list[Term]) -> "Claim":
        """Keep only those of these facts that can tie the row read to the output.

        With fewer facts a claim covers more rows, so proving it proves the original.
        """
        needed = rows(self.output, self.read)
        while True:
            links = [rows(fact) for fact in facts]
            ends = {
                row
                for row in rows(*facts) - needed
                if len(set().union(*(link for link in links if row in link))) <= 2
            }
            if not ends:
                break
            facts = [fact for fact, link in zip(facts, links, strict=True) if not link & ends]
        tied = set().union(*(group for group in components(needed, links) if group & needed))
        return replace(self, facts=tuple(dict.fromkeys(fact for fact in facts if rows(fact) & tied)))

    def with_equalities_only(self) -> "Claim":
        """Drop the facts that would make the engine compare every pair of two rows' values."""
        return self.relaxed([fact for fact in self.facts if len(rows(fact)) == 1 or is_join_key(fact)])


def is_join_key(fact: Term) -> bool:
    pair = sides(fact)
    return pair is not None and len(rows(pair[0])) == len(rows(pair[1])) == 1


def open_claims(relation: KnownRows, period: str, grain: str) -> list[Claim]:
    """List the claims that equalities alone do not settle, and give up if one is plainly false."""
    found = named(with_unique_names(relation.columns, []), period.lower())
    if not found:
        raise NotLocal(f"it has no column {period}")
    [output] = found
    if isinstance(output, Opaque):
        raise NotLocal(f"its period comes from {output.origin}, and not from a parent's period alone")
    if not all(case.origins for case in relation.cases):
        raise NotLocal("it can give rows that come from no row of a parent with periods")
    claims = [
        _claim(case, read, output, period) for case in relation.cases for read in case.origins + case.reads
    ]
    claims = [claim for claim in claims if not _is_same_period(claim, grain)]
    for claim in claims:
        if not claim.is_bounded:
            raise NotLocal(f"{claim.construct} reads every period of {claim.parent}")
    return list(dict.fromkeys(claims))


def _claim(case: Case, read: RowRead, output: Term, period: str) -> Claim:
    facts, expand = unbind((*case.facts, *read.facts))
    first = equal_periods(facts)

    def merge(term: Term) -> Term:
        return substitute(term, lambda cell: first.get(cell, cell))

    output, row, construct = merge(expand(output)), read.period.row, read.construct
    cell = first.get(read.period, read.period)
    if not construct or (read in case.origins and cell.row in rows(output)):
        written = output.written if isinstance(output, Formula) else ""
        construct = f"its period {written or period}"
    assert row.table and row.grain
    return Claim(output, cell, row.grain, (), construct, row.table.name).relaxed(list(map(merge, facts)))


def _is_same_period(claim: Claim, grain: str) -> bool:
    """Tell whether the output is the period column that is read, or that cut to the model's grain."""
    output, type_ = claim.output, claim.read.type
    if output == claim.read and claim.read_grain == grain:
        return True
    if family(type_) != "date" or "ZONE" in type_ or "TZ" in type_:
        return False
    keeping = _TO_DAY | _TO_MONTH if grain == "month" else _TO_DAY
    while isinstance(output, Formula) and output.template.lower() in keeping:
        [output] = output.arguments
    return output == claim.read
