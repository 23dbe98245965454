"""Rows that come from one of several branches: set operations, and the three parts of a full join."""

from orchestration.sql.locality.facts import Binding
from orchestration.sql.locality.inputs import NotLocal
from orchestration.sql.locality.relations import KnownRows, RowVars, bounded, where
from orchestration.sql.locality.terms import ColumnValue, Opaque, RowCell, RowVar, coerce, null_like, type_of


def union(branches: list[KnownRows], variables: RowVars, *, same_types: bool = False) -> KnownRows:
    """Stack the branches by position. A column is tracked only if every branch tracks it."""
    if len({len(branch.columns) for branch in branches}) > 1:
        raise NotLocal("the branches of its set operation have different numbers of columns")
    row = variables.new(RowVar(0))
    columns: list[tuple[str, ColumnValue]] = []
    bindings: list[list[Binding]] = [[] for _ in branches]
    for position, (name, _) in enumerate(branches[0].columns):
        values = [branch.columns[position][1] for branch in branches]
        terms = [value for value in values if not isinstance(value, Opaque)]
        if len(terms) < len(values):
            columns.append((name, next(value for value in values if isinstance(value, Opaque))))
            continue
        if not same_types:
            terms = [coerce(term, terms) for term in terms]
        cell = RowCell(row, str(position), type_of(terms[0]), f"({null_like(terms[0]).template})")
        columns.append((name, cell))
        for found, term in zip(bindings, terms, strict=True):
            found.append(Binding(cell, term))
    cases = (
        case for branch, found in zip(branches, bindings, strict=True) for case in where(branch.cases, found)
    )
    return KnownRows(tuple(columns), bounded(cases))


def by_name(branches: list[KnownRows]) -> list[KnownRows]:
    """Give the branches the same columns in the same order, as `union by name` does."""
    named = [dict(branch.columns) for branch in branches]
    if any("" in found or len(found) < len(b.columns) for found, b in zip(named, branches, strict=True)):
        raise NotLocal("its union by name has a column with no name of its own")
    names = list(dict.fromkeys(name for found in named for name in found))
    missing = Opaque("a column that one branch of its union lacks")
    return [
        KnownRows(tuple((name, found.get(name, missing)) for name in names), branch.cases)
        for found, branch in zip(named, branches, strict=True)
    ]
