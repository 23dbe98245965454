"""Parsing, and the lists of the syntax that the proof understands."""

from collections.abc import Iterator
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokens import TokenType

from orchestration.sql import statements
from orchestration.sql.dialect import Dialect
from orchestration.sql.locality.inputs import NotLocal
from orchestration.sql.locality.terms import HOLE

_LONGEST_QUOTE = 90

COMPARISONS = {
    *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ),
    *(exp.Is, exp.In, exp.Between),
}
ARITHMETIC = {exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg}
TRACKED = {
    *COMPARISONS,
    *ARITHMETIC,
    *(exp.And, exp.Or, exp.Not, exp.Paren, exp.Case, exp.If, exp.DPipe, exp.Array),
    *(exp.Cast, exp.TryCast, exp.Extract, exp.Substring, exp.Floor, exp.Ceil, exp.Interval),
    *(exp.Literal, exp.Boolean, exp.Null, exp.Var, exp.DataType, exp.DataTypeParam),
}
"""Deterministic nodes that sqlglot writes back with the meaning that they were read with."""

AGGREGATES = {
    *(exp.Min, exp.Max, exp.ArgMin, exp.ArgMax, exp.GroupConcat, exp.WithinGroup),
    *(exp.Quantile, exp.ApproxQuantile, exp.PercentileCont, exp.PercentileDisc),
}
"""The aggregates that have syntax of their own. The others are looked up by name."""

ROW_WISE = {
    *TRACKED,
    *(exp.Like, exp.ILike, exp.SimilarTo, exp.Glob, exp.Escape, exp.RegexpLike, exp.RegexpFullMatch),
    *(exp.Pow, exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseXor, exp.BitwiseNot),
    *(exp.BitwiseLeftShift, exp.BitwiseRightShift, exp.ArrayContainsAll, exp.ArrayOverlaps),
    *(exp.Trim, exp.StrPosition, exp.Chr, exp.Overlay, exp.Normalize, exp.AtTimeZone, exp.Collate),
    *(exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp, exp.Localtime, exp.Localtimestamp),
    *(exp.Tuple, exp.Struct, exp.ToMap, exp.PropertyEQ, exp.Kwarg, exp.Bracket, exp.Slice, exp.Dot),
    *(exp.JSONExtract, exp.JSONExtractScalar, exp.JSONObject, exp.JSONKeyValue),
    *(exp.JSONPath, exp.JSONPathRoot, exp.JSONPathKey, exp.JSONPathSubscript, exp.JSONPathWildcard),
    *(exp.Lambda, exp.Identifier, exp.ColumnDef, exp.ByteString, exp.RawString, exp.UnicodeString),
    *(exp.Distinct, exp.Order, exp.Ordered, exp.Filter, exp.Where, exp.IgnoreNulls, exp.RespectNulls),
    *(exp.WindowSpec, exp.Exists, exp.Any, exp.All),
}
"""Nodes that read nothing but their operands."""

QUERIES = (exp.Select, exp.SetOperation, exp.Subquery)

_CLAUSES = {
    "sample": "sampling",
    "pivots": "a pivot",
    "laterals": "a lateral join",
    "joins": "joins in parentheses",
    "recursive": "a recursive CTE",
    "when": "time travel",
    "version": "time travel",
    "rename": "a star with rename",
    "match": "match_recognize",
}


def parse(sql: str, dialect: Dialect) -> tuple[exp.Expr, set[str]]:
    """Return the query's tree, and every word that stands before a parenthesis.

    Calls are kept as they are written. sqlglot would otherwise accept names that the engine leaves to
    macros, and write some functions back as others.
    """
    tokens = statements.tokenize(sql, dialect.name) or []
    for token in tokens:
        token.comments = ["sqlglot.anonymous"] if token.token_type == TokenType.R_PAREN else []
    trees = [statements.parse(sql, statement, dialect.name) for statement in statements.by_statement(tokens)]
    if len(trees) != 1 or trees[0] is None or HOLE in sql:
        raise NotLocal("its SQL could not be parsed as one query")
    return trees[0], {a.text.lower() for a, b in pairwise(tokens) if b.token_type == TokenType.L_PAREN}


def write(node: exp.Expr, dialect: Dialect) -> str:
    return node.sql(dialect.name, comments=False, normalize_functions="lower")


def quote(node: exp.Expr, dialect: Dialect) -> str:
    """Write a node briefly and in lower case, for a message."""
    text = " ".join(write(node, dialect).lower().split())
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."


def unsupported(construct: str) -> NotLocal:
    return NotLocal(f"it uses {construct}, which the proof does not cover")


def allow_only(node: exp.Expr, *clauses: str) -> None:
    """Give up if the node has any clause but these."""
    for clause, value in node.args.items():
        if value and clause not in clauses:
            raise unsupported(_CLAUSES.get(clause, f"a {clause.strip('_').replace('_', ' ')} clause"))


def unwrap(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    condition = unwrap(condition)
    if isinstance(condition, exp.And):
        yield from conjuncts(condition.this)
        yield from conjuncts(condition.expression)
    else:
        yield condition


def may_be_misparsed(node: exp.Expr) -> bool:
    """Tell whether the engine may read this node otherwise than sqlglot does."""
    if isinstance(node, exp.Cast) and node.this.is_string:
        # sqlglot reads Trino's `decimal '1.5'` as a cast, which would round it.
        return node.to.is_type("decimal", "char", "time") and not node.to.expressions
    operands = {type(child) for child in node.iter_expressions()}
    if type(node) in COMPARISONS:
        return bool(operands & {*COMPARISONS, exp.Not})
    if type(node) is exp.DPipe:
        return bool(operands & ARITHMETIC)
    # sqlglot reads `day - interval 1 day + 2` as the sum of two intervals.
    is_sum_of_intervals = type(node) is exp.Add and operands == {exp.Interval}
    return type(node) in ARITHMETIC and (exp.DPipe in operands or is_sum_of_intervals)
