"""A similar column used in place of the right one: of the same table, the same kind of type, and a like name."""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher

from sqlglot import exp

from orchestration.core.ledger import Columns
from orchestration.drills.mutate.defects.defect import Defect, one
from orchestration.drills.mutate.defects.tokens import Tokens
from orchestration.runs.change_review.keys import is_identifier
from orchestration.sql import ident
from orchestration.sql.statements import parse, tokenize
from orchestration.sql.trees import cte_of
from orchestration.sql.type_names import family

KIND = "similar_column_used"
MOST = 12
"""For each model. A wide one has hundreds of columns that it only passes on."""

Describe = Callable[[str], Columns]
"""Gives the columns of a query, and none if it does not bind."""


def similar_columns(tokens: Tokens, whole_sql: str, describe: Describe) -> list[Defect]:
    """`whole_sql` has the tokens at the same offsets, and also the ephemeral models that they read."""
    tree = parse(whole_sql, tokenize(whole_sql, tokens.dialect) or [], tokens.dialect)
    indexes = {token.start: index for index, token in enumerate(tokens.tokens)}
    tables, ranked = _Tables(tokens.dialect, describe), []
    for column in tree.find_all(exp.Column, bfs=False) if tree else ():
        at, select = indexes.get(column.this.meta.get("start", -1)), column.parent_select
        if at is None or select is None or column.is_star or column.find_ancestor(exp.Group, exp.Star):
            continue
        if _only_sorts(column, select):
            continue
        is_listed = column.parent is select
        is_passed_on = is_listed or (isinstance(column.parent, exp.Alias) and column.parent.parent is select)
        if found := _most_similar(column.name, tables.beside(column, select), by_type_too=not is_passed_on):
            likeness, name = found
            alias = f" as {tokens.text(one(at))}" * is_listed
            edits = [(one(at), ident(name) + alias)]
            edits += [(one(indexes[start]), ident(name)) for start in _grouped_as(column, select)]
            detail = f"`{name}` stands in for {tokens.quote(one(at))}{_where(column)}"
            ranked.append(((is_listed, -likeness, at), Defect(KIND, detail, one(at), tuple(edits))))
    return [defect for _, defect in sorted(ranked, key=lambda pair: pair[0])[:MOST]]


def _only_sorts(column: exp.Column, select: exp.Select) -> bool:
    """Whether it is in the query's ORDER BY, where another column would change no value, or would not bind."""
    order, clauses = column.find_ancestor(exp.Order), select.args
    chooses_rows = any(clauses.get(clause) for clause in ("limit", "offset", "distinct"))
    return bool(order and order.parent is select and (clauses.get("group") or not chooses_rows))


def _where(column: exp.Column) -> str:
    holder = column.find_ancestor(exp.Alias, exp.Join, exp.Where, exp.Having, exp.Qualify, exp.Select)
    if isinstance(holder, exp.Alias):
        return f" in `{holder.alias}`"
    return (
        ""
        if isinstance(holder, exp.Select)
        else " in a join"
        if isinstance(holder, exp.Join)
        else " in a filter"
    )


def _grouped_as(column: exp.Column, select: exp.Select) -> Iterator[int]:
    """Where the GROUP BY names a selected column, which would no longer bind if only one of the two changed."""
    group = select.args.get("group")
    if group and column.find_ancestor(exp.AggFunc, exp.Join, exp.Where, exp.Having, exp.Select) is select:
        yield from (each.this.meta["start"] for each in group.find_all(exp.Column) if each == column)


def _most_similar(name: str, columns: Columns, *, by_type_too: bool) -> tuple[float, str] | None:
    """Names are alike if they share a word. With `by_type_too`, so are any two measures, and any two dates."""
    own = next((family(type_) for other, type_ in columns if other.lower() == name.lower()), None)
    found = []
    for other, type_ in columns:
        if other.lower() == name.lower() or family(type_) != own:
            continue
        shares_word = bool(_words(name) & _words(other))
        are_values = own in ("number", "date") and not (is_identifier(name) or is_identifier(other))
        if shares_word or (by_type_too and are_values):
            found.append((shares_word + SequenceMatcher(None, name.lower(), other.lower()).ratio(), other))
    return max(found, key=lambda pair: pair[0], default=None)


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+(?![a-z])", name)}


class _Tables:
    """The columns of what each SELECT reads, as the engine gives them."""

    def __init__(self, dialect: str, describe: Describe) -> None:
        self._dialect, self._describe = dialect, describe
        self._columns: dict[int, Columns] = {}
        self._texts: dict[int, str] = {}

    def beside(self, column: exp.Column, select: exp.Select) -> Columns:
        """All the columns of the table that has this one."""
        clauses = [select.args.get("from_"), *(select.args.get("joins") or [])]
        for source in (clause.this for clause in clauses if clause):
            if column.table.lower() in ("", source.alias_or_name.lower()):
                columns = self._of(source)
                if any(name.lower() == column.name.lower() for name, _ in columns):
                    return columns
        return []

    def _of(self, source: exp.Expr) -> Columns:
        if id(source) not in self._columns:
            ctes = ", ".join(map(self._text, self._needed(source, {}).values()))
            opening = f"with recursive {ctes} " if self._is_recursive(source) else ctes and f"with {ctes} "
            self._columns[id(source)] = self._describe(f"{opening}select * from {self._text(source)}")
        return self._columns[id(source)]

    def _needed(self, node: exp.Expr, found: dict[int, exp.CTE]) -> dict[int, exp.CTE]:
        """The CTEs outside a node that it reads, each after those that it reads itself."""
        for cte in filter(None, map(cte_of, node.find_all(exp.Table))):
            if id(cte) not in found and not _is_within(cte, node):
                self._needed(cte, found)
                found[id(cte)] = cte
        return found

    def _is_recursive(self, source: exp.Expr) -> bool:
        return any(
            cte.parent and cte.parent.args.get("recursive") for cte in self._needed(source, {}).values()
        )

    def _text(self, node: exp.Expr) -> str:
        if id(node) not in self._texts:
            self._texts[id(node)] = node.sql(self._dialect, comments=False)
        return self._texts[id(node)]


def _is_within(inner: exp.Expr | None, outer: exp.Expr) -> bool:
    while inner is not None and inner is not outer:
        inner = inner.parent
    return inner is outer
