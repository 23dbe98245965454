"""Building sqlglot trees. Names and values enter as nodes, never as SQL text."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

from orchestration.sql.type_names import Schema as Schema

Expr = exp.Expr
Node = Expr
"""The name that patterns import."""

SOURCE = "source"
_SLOT = "weir_slot_"
_PLAIN = re.compile(r"[a-z_][a-z0-9_]*")
_LOOSE = (exp.Binary, exp.Unary, exp.Predicate, exp.AtTimeZone, exp.Bracket)
"""Nodes whose operands bind by precedence, and so may need parentheses."""


@cache
def _keywords() -> frozenset[str]:
    import duckdb

    query = "select keyword_name from duckdb_keywords() where keyword_category <> 'unreserved'"
    with duckdb.connect() as connection:
        reserved = {word for (word,) in connection.execute(query).fetchall()}
    return frozenset(reserved | {word.lower() for word in DuckDB.Tokenizer.KEYWORDS})


def identifier(name: str) -> exp.Identifier:
    """Make the node of a name, which is quoted unless it reads the same without quotes."""
    return exp.Identifier(this=name, quoted=not _PLAIN.fullmatch(name) or name in _keywords())


def column(name: str, table: str | None = None) -> exp.Column:
    return exp.Column(this=identifier(name), table=identifier(table) if table else None)


def table(name: str, alias: str | None = None) -> exp.Table:
    return exp.Table(this=identifier(name), alias=exp.TableAlias(this=identifier(alias)) if alias else None)


def constant(value: object) -> Expr:
    """Make a node of a Python value. Patterns import this as `literal`."""
    if value is None or isinstance(value, bool | int | float):
        return exp.convert(value)
    return exp.Literal.string(str(value))


@cache
def _template(text: str) -> Expr:
    return sqlglot.parse_one(re.sub(r"\$(\w+)", rf"{_SLOT}\1", text), read="duckdb")


def sql(template: str, /, **slots: Any) -> Any:
    """Parse constant DuckDB SQL and put a node in each `$slot`.

    A Python value becomes a literal, and a list fills a comma-separated list:
    `sql("coalesce($columns, $default)", columns=[a, b], default="none")`.
    """
    root = exp.Paren(this=_template(template).copy())
    for slot in list(root.find_all(exp.Column)):
        if not slot.name.startswith(_SLOT):
            continue
        given = slots[slot.name.removeprefix(_SLOT)]
        items = given if isinstance(given, list) else [given]
        nodes = [item.copy() if isinstance(item, Expr) else constant(item) for item in items]
        if isinstance(given, list):
            _splice(slot, nodes)
        else:
            slot.replace(_operand(nodes[0]) if _binds_tightly(slot.parent) else nodes[0])
    return root.this.pop()


def _binds_tightly(parent: Expr | None) -> bool:
    return isinstance(parent, _LOOSE) and not isinstance(parent, exp.Paren)


def _operand(node: Expr) -> Expr:
    return exp.Paren(this=node) if _binds_tightly(node) else node


def _splice(slot: Expr, nodes: list[Expr]) -> None:
    if isinstance(slot.parent, exp.Ordered):
        nodes = [node if isinstance(node, exp.Ordered) else ordered(node) for node in nodes]
        slot = slot.parent
    parent = slot.parent
    if parent is not None and slot.index is None:  # a function's first argument, which sqlglot keeps apart
        parent.set("expressions", [*nodes[1:], *parent.expressions])
        slot.replace(nodes[0])
    else:
        slot.replace(nodes)


def ordered(node: Expr, *, descending: bool = False, nulls_first: bool = False) -> exp.Ordered:
    return exp.Ordered(this=node, desc=descending or None, nulls_first=nulls_first)


def all_of(conditions: Iterable[Expr]) -> Expr:
    return exp.and_(*parts) if (parts := list(conditions)) else exp.true()


def any_of(conditions: Iterable[Expr]) -> Expr:
    return exp.or_(*parts) if (parts := list(conditions)) else exp.false()


def case(branches: Iterable[tuple[Expr, Expr]], default: Expr | None = None) -> Expr:
    """`CASE WHEN condition THEN value ... ELSE default END`."""
    ifs = [exp.If(this=condition.copy(), true=value.copy()) for condition, value in branches]
    if not ifs:
        return default.copy() if default else exp.null()
    return exp.Case(ifs=ifs, default=default.copy() if default else None)


def named(name: str, node: Expr) -> Expr:
    if isinstance(node, exp.Column) and node.name == name:
        return node.copy()
    return exp.Alias(this=node.copy(), alias=identifier(name))


def select(columns: dict[str, Expr] | Iterable[str], source: str | exp.Query = SOURCE) -> exp.Select:
    """`SELECT` these columns, or values by name, `FROM` the rows so far, another named table, or a query."""
    given = columns if isinstance(columns, dict) else {}
    nodes = {name: given[name] if isinstance(given.get(name), Expr) else column(name) for name in columns}
    origin = table(source) if isinstance(source, str) else source.subquery("nested")
    return exp.Select(expressions=[named(*item) for item in nodes.items()]).from_(origin, copy=False)


def union_all(queries: Sequence[exp.Query]) -> exp.Query:
    combined = queries[0]
    for query in queries[1:]:
        combined = exp.Union(this=combined, expression=query, distinct=False)
    return combined


def describe_values(names: Iterable[str]) -> Expr:
    """Make an expression for text such as `id = 7, region = north`, for a message."""
    template = "$label || coalesce(cast($value as varchar), 'NULL')"
    parts = [sql(template, label=f"{name} = ", value=column(name)) for name in names]
    return sql("concat_ws(', ', $parts)", parts=parts) if len(parts) > 1 else parts[0]


def same_values(names: Iterable[str], left: str, right: str) -> Expr:
    """Make the condition that two tables' rows agree in these columns, with NULL equal to NULL."""
    return all_of(sql("$a is not distinct from $b", a=column(n, left), b=column(n, right)) for n in names)


def repeated_keys(query: exp.Select, keys: Sequence[str], *, nulls_count: bool = False) -> exp.Select:
    """Group a query by these keys, and keep the keys that several rows have."""
    present = all_of(sql("$x is not null", x=column(key)) for key in keys if not nulls_count)
    return query.where(present).group_by(*map(column, keys)).having(sql("count(*) > 1"))


def render(node: Expr, dialect: str = "duckdb", *, pretty: bool = True) -> str:
    """Write a tree as SQL. What the dialect can't express is an error, and is never left out."""
    return node.sql(dialect, pretty=pretty, comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)


def cte_of(table: exp.Table) -> exp.CTE | None:
    """Find the CTE that a table's name refers to, if any, in a query or in any other statement.

    A CTE sees those before it, and never later ones. A recursive one also sees itself, after its UNION.
    """
    child: Expr = table
    in_recursive_part = False
    while not table.db and (parent := child.parent) is not None:
        if isinstance(parent, exp.With):
            visible = parent.expressions[: (child.index or 0) + (parent.recursive and in_recursive_part)]
        else:
            clause = parent.args.get("with_")
            visible = clause.expressions if clause is not None and clause is not child else []
        if named := [cte for cte in visible if cte.alias.lower() == table.name.lower()]:
            return named[-1]
        if not isinstance(parent, exp.CTE | exp.Subquery):
            in_recursive_part = isinstance(parent, exp.Union) and child is not parent.this
        child = parent
    return None


def find_name(name: str, known: Iterable[str]) -> str | None:
    """Find a name among `known`, ignoring case as SQL does, and return their spelling of it."""
    return next((option for option in known if option.lower() == name.lower()), None)
