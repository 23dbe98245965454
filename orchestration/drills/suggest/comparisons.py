"""What a query compares its inputs' columns with: each other, and constants."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope

Cell = tuple[str, str]
"""An input's name in the query, and a column in lower case."""

_COMPARING = (exp.Predicate, exp.Nullif, exp.Greatest, exp.Least)


@dataclass
class Comparisons:
    joins: set[tuple[Cell, Cell]] = field(default_factory=set)
    """Columns that are equated as they are. Each pair is there both ways round."""
    related: set[tuple[Cell, Cell]] = field(default_factory=set)
    """Those, and the columns that are compared in any other way, or after some arithmetic."""
    constants: dict[Cell, set[str]] = field(default_factory=dict)


def find_comparisons(sql: str, inputs: Mapping[str, Sequence[str]], dialect: str) -> Comparisons:
    """Follow each compared value back to the inputs. Nothing is found in SQL that sqlglot cannot resolve."""
    found, resolver = Comparisons(), _Resolver(inputs)
    schema: dict[str, Any] = {name: dict.fromkeys(columns, "unknown") for name, columns in inputs.items()}
    try:
        tree = sqlglot.parse_one(sql, read=dialect)
        tree = qualify(tree, dialect=dialect, schema=schema, validate_qualify_columns=False)
        for scope in traverse_scope(tree):
            for node in scope.walk():
                for sides in _sides(node):
                    _note(found, sides, [resolver.origins(side, scope) for side in sides], node)
    except (SqlglotError, RecursionError):
        pass
    return found


def _sides(node: exp.Expr) -> list[list[exp.Expr]]:
    if isinstance(node, exp.Case) and node.this:
        return [[node.this, branch.this] for branch in node.args["ifs"]]
    return [list(node.iter_expressions())] if isinstance(node, _COMPARING) else []


def _note(found: Comparisons, sides: list[exp.Expr], origins: list[dict[Cell, bool]], node: exp.Expr) -> None:
    constants = {
        re.sub("[%_]", "", text) if isinstance(node, exp.Like | exp.ILike) else text
        for side in sides
        for literal in side.find_all(exp.Literal)
        for text in ["-" * isinstance(literal.parent, exp.Neg) + literal.name]
    }
    for cell in (cell for side in origins for cell in side if constants):
        found.constants.setdefault(cell, set()).update(constants)
    for left, right in combinations(origins, 2):
        for a, b in (pair for pair in product(left, right) if pair[0] != pair[1]):
            found.related |= {(a, b), (b, a)}
            if left[a] and right[b] and isinstance(node, exp.EQ | exp.NullSafeEQ | exp.In):
                found.joins |= {(a, b), (b, a)}


class _Resolver:
    """Gives the input columns that a value is made of, each with whether the value is that column unchanged."""

    def __init__(self, inputs: Mapping[str, Sequence[str]]) -> None:
        self._inputs = inputs
        self._outputs: dict[tuple[int, int], dict[Cell, bool]] = {}

    def origins(self, node: exp.Expr, scope: Scope) -> dict[Cell, bool]:
        node = node.unalias().unnest()
        if inner := next((each for each in scope.subquery_scopes if each.expression is node), None):
            return self._output(inner, 0)
        if not isinstance(node, exp.Column):
            return {
                cell: False for column in node.find_all(exp.Column) for cell in self.origins(column, scope)
            }
        owner: Scope | None = scope
        while owner and node.table not in owner.sources:
            owner = owner.parent
        source = owner.sources[node.table] if owner else None
        if isinstance(source, exp.Table):
            return {(source.name, node.name.lower()): True} if source.name in self._inputs else {}
        if isinstance(source, Scope) and node.name in (
            names := getattr(source.expression, "named_selects", [])
        ):
            return self._output(source, names.index(node.name))
        return {}

    def _output(self, scope: Scope, position: int) -> dict[Cell, bool]:
        if (key := (id(scope), position)) not in self._outputs:
            found = self._outputs[key] = {}
            for branch in scope.set_operation_scopes:
                found |= self._output(branch, position)
            if isinstance(scope.expression, exp.Select) and position < len(scope.expression.selects):
                found |= self.origins(scope.expression.selects[position], scope)
        return self._outputs[key]
