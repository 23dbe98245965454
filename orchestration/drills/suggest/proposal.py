"""A check that could be added to the project, and the choice of few that catch the most."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

UNIT_TEST = "unit_test"


@dataclass(frozen=True)
class Missed:
    """A fault or a mutant that no check catches."""

    table: str
    what: str
    """In words."""
    is_mutant: bool = False
    sql: str | None = None
    """The model's SQL with the defect, for a mutant and for a rule drill."""
    has_effect: bool = True
    """False for a mutant that changes no output on today's data. No check is added for it alone."""


@dataclass(eq=False)
class Proposal:
    table: str
    test: str
    """The generic test, or `UNIT_TEST`."""
    label: str
    """The unit test's name, or the column that a generic test is on."""
    why: str
    file: Path
    documents: list[dict[str, Any]]
    """What to merge into the file. There may be several forms, the most usual first."""
    sql: str = ""
    """For a generic test, a query for its failing rows."""
    needs_weir: bool = False
    """It is one of weir's tests, whose macros plain dbt lacks."""
    is_lasting: bool = True
    """False if ordinary new rows may fail it, or leave it catching nothing. Only a drill's advice offers those."""
    catches: list[Missed] = field(default_factory=list)

    @property
    def cost(self) -> float:
        """A unit test has to be read, and one of weir's tests ties the project to its macros."""
        return 3 if self.test == UNIT_TEST else 1.5 if self.needs_weir else 1


def choose_few(proposals: Iterable[Proposal], missed: Iterable[Missed]) -> list[Proposal]:
    """Cover all that can be caught, by the greedy rule for a weighted set cover. The earlier wins a tie."""
    wanted = {each for each in missed if each.has_effect}
    covers = {proposal: wanted.intersection(proposal.catches) for proposal in proposals}
    chosen, left = [], set().union(*covers.values())
    while left:
        chosen.append(max(covers, key=lambda proposal: len(covers[proposal] & left) / proposal.cost))
        left -= covers[chosen[-1]]
    # A later choice may catch all that an earlier one was chosen for.
    for proposal in sorted(chosen, key=lambda proposal: -proposal.cost):
        if covers[proposal] <= set().union(*(covers[other] for other in chosen if other is not proposal)):
            chosen.remove(proposal)
    return [proposal for proposal in covers if proposal in chosen]
