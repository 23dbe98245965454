"""Has the engine settle claims, in few queries and with a bound on their cost."""

from dataclasses import dataclass
from math import prod

from orchestration.sql.dialect import Fetch
from orchestration.sql.locality.claims import Claim, is_join_key
from orchestration.sql.locality.counterexamples import Refutation, Violation
from orchestration.sql.locality.facts import components
from orchestration.sql.locality.inputs import NotLocal, too_complex
from orchestration.sql.locality.terms import RowVar, rows

_MOST_COMPARISONS = 200_000_000
_MOST_SEARCHES = 64
_SCANS_IN_ONE_QUERY = 16
"""Trino limits the number of stages in a query."""


@dataclass(frozen=True)
class Evaluator:
    fetch: Fetch
    grain: str
    lookback: int

    def prove(self, claims: list[Claim]) -> None:
        """Give up unless every claim holds. Each is first tried with only the facts that are cheap to join on."""
        cheap = {claim: easier for claim in claims if (easier := claim.with_equalities_only()).is_bounded}
        failures = self._failures(list(cheap.values()))
        for claim, easier in cheap.items():
            if easier == claim and easier in failures:
                raise NotLocal(f"{claim.construct} {failures[easier]}")
        rest = [claim for claim in claims if claim not in cheap or cheap[claim] in failures]
        failures = self._failures(rest)
        for claim in rest:
            if claim in failures:
                raise NotLocal(f"{claim.construct} {failures[claim]}")

    def _failures(self, claims: list[Claim]) -> dict[Claim, str]:
        """Say how each claim that cannot be proved fails."""
        searches = {claim: Refutation(claim, self.grain, self.lookback) for claim in claims}
        if len({search.sql for search in searches.values()}) > _MOST_SEARCHES:
            raise too_complex()
        crossed = {claim: groups for claim in claims if len(groups := _crossed(claim)) > 1}
        counts = {
            (claim, row): f"SELECT count(*) FROM ({domain}) AS counted"
            for claim in crossed
            for row, domain in searches[claim].domains.items()
        }
        sizes = self._numbers(dict.fromkeys(counts.values(), 1))
        failures = {}
        for claim, groups in crossed.items():
            if prod(max(sizes[counts[claim, row]] or 0 for row in g) for g in groups) > _MOST_COMPARISONS:
                failures[claim] = f"compares too many distinct values of {claim.parent} to check"
                del searches[claim]
        found = self._numbers({search.sql: len(search.domains) for search in searches.values()})
        for claim, search in searches.items():
            if (violation := found[search.sql]) is not None:
                failures[claim] = self._describe(Violation(violation), claim)
        return failures

    def _numbers(self, scans: dict[str, int]) -> dict[str, int | None]:
        """Run queries of one number each, several at a time, given how many tables each one scans."""
        batches: list[list[str]] = []
        for query, count in scans.items():
            if not batches or sum(scans[other] for other in batches[-1]) + count > _SCANS_IN_ONE_QUERY:
                batches.append([])
            batches[-1].append(query)
        numbers: dict[str, int | None] = {}
        for batch in batches:
            [row] = self.fetch("SELECT " + ", ".join(f"({query})" for query in batch))
            numbers.update(zip(batch, row, strict=True))
        return numbers

    def _describe(self, violation: Violation, claim: Claim) -> str:
        return {
            Violation.MALFORMED: f"meets a value that is not a {self.grain} in {claim.parent} or in its result",
            Violation.EARLIER: f"reads earlier {self.grain}s than its lookback of {self.lookback} covers",
            Violation.LATER: f"can read later {self.grain}s than the one being built",
            Violation.UNDATED: "mixes rows that have a period with rows that have none",
        }[violation]


def _crossed(claim: Claim) -> list[set[RowVar]]:
    """Group the row variables so that the search's cost is about the product of the groups' sizes."""
    joins = [fact for fact in claim.facts if len(rows(fact)) > 1]
    is_cheap = all(map(is_join_key, joins)) and len(rows(claim.output)) == 1
    return components(claim.rows, map(rows, joins) if is_cheap else ())
