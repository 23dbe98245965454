"""Conditions that are known to hold between rows, and what their equalities imply."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from orchestration.sql.locality.terms import RowCell, RowVar, Term, sides, substitute


@dataclass(frozen=True)
class Binding:
    """Says which term a cell of a union or a full join stands for in one case."""

    cell: RowCell
    term: Term


Fact = Term | Binding


def unbind(facts: Iterable[Fact]) -> tuple[list[Term], Callable[[Term], Term]]:
    """Return the conditions with every bound cell replaced, and a function that does so to any term."""
    facts = list(facts)
    bound = {fact.cell: fact.term for fact in facts if isinstance(fact, Binding)}

    def expand(term: Term) -> Term:
        if not bound:
            return term
        return substitute(term, lambda cell: expand(bound[cell]) if cell in bound else cell)

    return [expand(fact) for fact in facts if not isinstance(fact, Binding)], expand


def components(members: Iterable[RowVar], links: Iterable[set[RowVar]]) -> list[set[RowVar]]:
    """Group the rows that links connect, directly or through other rows."""
    groups = [{row} for row in sorted(members)]
    for link in filter(None, links):
        joined = link.union(*(group for group in groups if group & link))
        groups = [*(group for group in groups if not group & link), joined]
    return groups


def equal_periods(conditions: Iterable[Term]) -> dict[RowCell, RowCell]:
    """Map each period cell that the conditions equate with others to the first of them.

    Cells of different types are kept apart, since comparing them converts one.
    """
    found: dict[RowVar, RowCell] = {}
    links = []
    for left, right in filter(None, map(sides, conditions)):
        if not (isinstance(left, RowCell) and isinstance(right, RowCell)):
            continue
        if left.row.grain and right.row.grain and left.type == right.type:
            found |= {left.row: left, right.row: right}
            links.append({left.row, right.row})
    return {found[row]: found[min(group)] for group in components((), links) for row in group}
