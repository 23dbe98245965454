"""Tracked values: SQL expressions over the columns whose distinct values can be listed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from orchestration.sql.locality.inputs import Parent, too_complex

HOLE = "\0"
"""Stands for an argument in a formula's template."""

EQUAL = f"{HOLE} = {HOLE}"
SAME = f"{HOLE} IS NOT DISTINCT FROM {HOLE}"

_LARGEST_FORMULA = 2000


@dataclass(frozen=True, order=True)
class RowVar:
    """A variable that stands for any one row of a table.

    Each mention of a table has its own. One with no table stands for a row of a union or a full join,
    whose cells are bound to other terms case by case.
    """

    number: int
    table: Parent | None = field(default=None, compare=False)

    @property
    def grain(self) -> str | None:
        """The table's grain, or None if it is read whole."""
        return self.table.grain if self.table and self.table.period else None


@dataclass(frozen=True)
class RowCell:
    """A column of a row. Of a periodic table, only the period column is tracked."""

    row: RowVar
    column: str
    type: str = field(default="", compare=False)
    """Text that is equal for two cells only if their types are."""
    null: str = field(default="", compare=False)
    """SQL for a NULL of the cell's type."""


@dataclass(frozen=True)
class Formula:
    """A deterministic SQL expression, with a `HOLE` in its template for each argument."""

    template: str
    arguments: tuple["Term", ...] = ()
    written: str = field(default="", compare=False)
    """How the model writes it, for messages."""
    size: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        size = 1 + sum(part.size if isinstance(part, Formula) else 1 for part in self.arguments)
        if size > _LARGEST_FORMULA:
            raise too_complex()
        object.__setattr__(self, "size", size)


@dataclass(frozen=True)
class Opaque:
    """A value that is not tracked, and so may be anything."""

    origin: str
    """Where it comes from, as a phrase for messages."""


Term = RowCell | Formula
ColumnValue = Term | Opaque


def cells(term: Term) -> Iterator[RowCell]:
    if isinstance(term, RowCell):
        yield term
    else:
        for argument in term.arguments:
            yield from cells(argument)


def rows(*terms: Term) -> set[RowVar]:
    return {cell.row for term in terms for cell in cells(term)}


def substitute(term: Term, replacement: Callable[[RowCell], Term]) -> Term:
    if isinstance(term, RowCell):
        return replacement(term)
    return Formula(term.template, tuple(substitute(a, replacement) for a in term.arguments), term.written)


def render(term: Term, name: Callable[[RowCell], str]) -> str:
    """Write the term as SQL that needs no parentheses around it."""
    if isinstance(term, RowCell):
        return name(term)
    first, *rest = term.template.split(HOLE)
    filled = (render(argument, name) + text for argument, text in zip(term.arguments, rest, strict=True))
    return f"({first}{''.join(filled)})"


def type_of(term: Term) -> str:
    """Return text that is equal for two terms only if their types are."""
    return render(term, lambda cell: cell.type)


def null_like(term: Term) -> Formula:
    """Return a NULL of the term's type, which the engine works out."""
    return Formula(f"CASE WHEN FALSE THEN {render(term, lambda cell: cell.null)} END")


def coerce(term: Term, others: list[Term]) -> Term:
    """Convert the term to the type that it has in common with the others, as a union does."""
    different = {type_of(other): other for other in others if type_of(other) != type_of(term)}
    if not different:
        return term
    template = f"COALESCE({', '.join([HOLE] * (1 + len(different)))})"
    written = term.written if isinstance(term, Formula) else term.column
    return Formula(template, (term, *map(null_like, different.values())), written)


def sides(fact: Term) -> tuple[Term, Term] | None:
    """Return the two sides of a condition that is an equality."""
    if isinstance(fact, Formula) and fact.template in (EQUAL, SAME):
        return fact.arguments[0], fact.arguments[1]
    return None
