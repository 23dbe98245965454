"""Restates Trino's SQL so that DuckDB's parser, on which lineage is built, can read it.

The result is never run. It need not give the same values, only pass the same inputs to the same outputs, so each
function becomes a DuckDB function of its kind. A transpiler would add casts, drop arguments and keep clauses whose
meaning differs. Here a construct is either listed, with each of its parts, or refused.
"""

from collections.abc import Callable, Iterable
from typing import Any

from sqlglot import exp
from sqlglot.dialects.trino import Trino
from sqlglot.errors import ErrorLevel, SqlglotError
from sqlglot.tokens import TokenType

from orchestration.engines.tracing import Untraceable
from orchestration.engines.trino.to_duckdb_functions import AGGREGATES, KEYWORDS, OWN_SYNTAX, STAND_INS

_REWRITTEN = {*Trino.parser_class.FUNCTIONS, *Trino.parser_class.FUNCTION_PARSERS}
_MARK = "\0"
_HYDRATED = "-- Hydrated by weir"

_SET_OPERATION = "this expression distinct with_ order limit offset"
_KEPT: dict[type[exp.Expr], str] = {
    exp.Select: "expressions from_ joins where group having windows order limit offset distinct with_",
    **dict.fromkeys([exp.Union, exp.Except, exp.Intersect], _SET_OPERATION),
    exp.Subquery: "this alias order limit offset with_ sample joins",
    exp.With: "expressions recursive",
    exp.CTE: "this alias",
    exp.Table: "this db catalog alias joins sample version",
    exp.TableAlias: "this columns",
    exp.Values: "expressions alias",
    exp.Unnest: "expressions alias offset",
    exp.Lateral: "this alias",
    exp.Join: "this on using side kind method",
    exp.Group: "expressions rollup cube grouping_sets",
    exp.Order: "this expressions",
    exp.Ordered: "this desc nulls_first",
    exp.Window: "this alias partition_by order spec over",
    exp.WindowSpec: "kind start start_side end end_side",
    exp.Column: "this table db catalog",
    exp.Identifier: "this quoted",
    exp.Literal: "this is_string",
    exp.Alias: "this alias",
    exp.Case: "this ifs default",
    exp.If: "this true false",
    exp.In: "this expressions query",
    exp.Between: "this low high",
    exp.Div: "this expression typed safe",
    exp.DPipe: "this expression safe",
    exp.Anonymous: "this expressions",
    exp.Bracket: "this expressions",
    exp.Coalesce: "this expressions",
    exp.Lambda: "this expressions",
    **dict.fromkeys([exp.Star, exp.Null], ""),
    **dict.fromkeys([exp.From, exp.Where, exp.Having, exp.Paren, exp.Not, exp.Neg, exp.Boolean], "this"),
    **dict.fromkeys([exp.Exists, exp.Any, exp.All, exp.IgnoreNulls, exp.RespectNulls], "this"),
    **dict.fromkeys([exp.Distinct, exp.Tuple, exp.Array, exp.Struct, exp.Grouping], "expressions"),
    **dict.fromkeys([exp.Rollup, exp.Cube, exp.GroupingSets], "expressions"),
    **dict.fromkeys(
        [exp.And, exp.Or, exp.Add, exp.Sub, exp.Mul, exp.Mod, exp.Dot, exp.Filter], "this expression"
    ),
    **dict.fromkeys([exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE], "this expression"),
}
# Each is worked out from its operands, and from nothing else.
_OPERATORS = (
    *(exp.Cast, exp.Try, exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ),
    *(exp.Like, exp.Escape, exp.Interval, exp.AtTimeZone),
    *(exp.Extract, exp.Substring, exp.Trim, exp.StrPosition, exp.Normalize, exp.Map, exp.ParseJSON),
    *(exp.HexString, exp.UnicodeString, exp.CurrentUser, exp.CurrentCatalog, exp.CurrentSchema),
    *(exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp, exp.Localtime, exp.Localtimestamp),
)
_NO_OPERAND = (exp.DataType, exp.Var, exp.IntervalSpan)
_READS_NO_COLUMN = ("limit", "offset", "sample", "version")
_CLAUSES = {"match": "MATCH_RECOGNIZE", "all": "GROUP BY ALL", "FunctionSpecification": "WITH FUNCTION"}


def restate(sql: str) -> str:
    """Rewrite a query as DuckDB SQL with the same lineage. Raises Untraceable unless all of it is understood."""
    try:
        query = _parse(sql)
        if _HYDRATED in sql.lstrip().partition("\n")[0]:
            _drop_storage_casts(query)
        query = _restated(query)
        return query.sql(identify=True, comments=False, copy=False, unsupported_level=ErrorLevel.RAISE)
    except SqlglotError as error:
        said = getattr(error, "errors", None)
        place = f" at line {said[0]['line']}, near '{said[0]['highlight']}'" if said else ""
        raise Untraceable(
            f"The SQL has Trino syntax that is not understood{place.replace(_MARK, '')}."
        ) from None
    except RecursionError:
        raise Untraceable("The SQL nests too deeply.") from None


def _parse(sql: str) -> exp.Expr:
    """Parse one query. Function names are marked, so that sqlglot leaves their arguments as they are."""
    dialect = Trino()
    tokens = dialect.tokenize(sql)
    for token, bracket, first in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_call = bracket.token_type == TokenType.L_PAREN and first.token_type != TokenType.WHERE
        name = token.text.lower()
        is_known = token.token_type in (TokenType.VAR, TokenType.IDENTIFIER) and name.upper() in _REWRITTEN
        if is_call and (is_known or name in KEYWORDS) and name not in OWN_SYNTAX:
            token.token_type, token.text = TokenType.VAR, token.text + _MARK
    statements = [
        found for found in dialect.parser().parse(tokens, sql) if not isinstance(found, exp.Semicolon)
    ]
    if len(statements) != 1 or not isinstance(statements[0], exp.Query | exp.Values):
        raise Untraceable("The SQL is not one plain query.")
    return statements[0]


def _drop_storage_casts(query: exp.Expr) -> None:
    """Remove a transform's casts of its inputs and outputs to Iceberg's names for the types that they have.

    They change no value, and only they are of a bare column under its own name.
    """
    for item in list(query.find_all(exp.Alias)):
        column = item.this.this if type(item.this) is exp.Cast else None
        if isinstance(column, exp.Column) and not column.table and column.name == item.alias:
            item.set("this", column)


def _restated(node: exp.Expr) -> exp.Expr:
    def again(child: Any) -> Any:
        if isinstance(child, list):
            return [again(item) for item in child]
        return _restated(child) if isinstance(child, exp.Expr) else child

    if isinstance(node, exp.Cast) and isinstance(node.this, exp.Struct) and node.to.is_type("struct"):
        names = [field.name if isinstance(field, exp.ColumnDef) else "" for field in node.to.expressions]
        return _row(again(node.this.expressions), names)
    if isinstance(node, _OPERATORS):
        operands = [child for child in node.iter_expressions() if not isinstance(child, _NO_OPERAND)]
        return _call("concat", *again(operands))
    if isinstance(node, exp.GroupConcat):
        return _call("sum", again(node.this))
    if isinstance(node, exp.JSONValue):
        return _unknown("json_value")
    if isinstance(node, exp.Func) and type(node) not in _KEPT:
        return _unknown(node.sql_name().replace("J_S_O_N", "JSON"))
    _require_understood(node)
    for key, child in list(node.args.items()):
        is_dropped = key in _READS_NO_COLUMN and not isinstance(node, exp.Unnest)
        node.set(key, None if is_dropped else again(child))
    if isinstance(node, exp.Anonymous):
        return _function(node)
    return _REWRITES.get(type(node), lambda same: same)(node)


def _require_understood(node: exp.Expr) -> None:
    given = [key for key, value in node.args.items() if value]
    name = type(node).__name__
    others = [key for key in given if key not in _KEPT[type(node)].split()] if type(node) in _KEPT else [name]
    if isinstance(node, exp.Join):
        # Trino has no other kind, so such a word is a table's alias.
        others += {node.kind, node.method} - {"", "INNER", "OUTER", "CROSS", "NATURAL"}
    elif isinstance(node, exp.Dot) and not isinstance(node.expression, exp.Identifier):
        others.append("a function of a catalog, or the fields of an expression")
    elif isinstance(node, exp.Table) and not isinstance(node.this, exp.Identifier | exp.Table | exp.Subquery):
        others.append("a table function")
    if others:
        raise Untraceable(
            f"The SQL has a construct that is not understood ({_CLAUSES.get(others[0], others[0])})."
        )


def _function(node: exp.Anonymous) -> exp.Expr:
    name, given = node.name.removesuffix(_MARK).lower(), node.expressions
    if name in OWN_SYNTAX:
        return _unknown(name)
    # A plugin's aggregate shows itself only by the clauses that pick or order its rows.
    has_clause = isinstance(node.parent, exp.Filter) or any(
        isinstance(g, exp.Order | exp.Distinct) for g in given
    )
    if name in STAND_INS:
        return _call(STAND_INS[name], *given)
    values = [argument for argument in given if not isinstance(argument, exp.Lambda)]
    # Any of the other arguments may reach any parameter of a lambda.
    applied = [
        _call("reduce", _call("concat", *(value.copy() for value in values)), argument)
        for argument in given
        if isinstance(argument, exp.Lambda)
    ]
    return _call("sum" if name in AGGREGATES or has_clause else "concat", *(applied or values))


def _call(name: str, *given: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=list(given))


def _unknown(name: str) -> exp.Expr:
    """Make a call whose value alone is unknown. The space keeps it from naming a function of DuckDB's."""
    return exp.Anonymous(this=exp.to_identifier(f"{name.lower()} ", quoted=True))


def _row(values: list[exp.Expr], names: Iterable[str] = ()) -> exp.Expr:
    """Make a struct of the values. A field without a name is named by its position."""
    named = dict(enumerate(names, 1))
    fields = (
        exp.PropertyEQ(
            this=exp.to_identifier(named.get(n, "").removesuffix(_MARK) or str(n)), expression=value
        )
        for n, value in enumerate(values, 1)
    )
    return _call("struct_pack", *fields)


def _subscript(node: exp.Bracket) -> exp.Expr:
    (index,) = node.expressions
    # sqlglot counts from 0 in whatever might be an array, as any column might. Elsewhere, any field may be meant.
    is_counted = index.is_int and isinstance(node.this, exp.Column)
    key = exp.Literal.number(index.to_py() + 1) if is_counted else _call("concat", index)
    return _call("list_extract", node.this, key)


def _unnest(node: exp.Unnest) -> exp.Expr:
    alias, ordinality = node.args.get("alias"), node.args.get("offset")
    if alias and isinstance(ordinality, exp.Identifier):
        alias.append("columns", ordinality)
    return exp.Table(this=_call("unnest", *node.expressions), alias=alias, ordinality=bool(ordinality))


_REWRITES: dict[type[exp.Expr], Callable[[Any], exp.Expr]] = {
    exp.Identifier: lambda node: exp.to_identifier(node.name.removesuffix(_MARK)),
    exp.Literal: lambda node: exp.Literal.string("") if node.is_string else node,
    exp.Array: lambda node: _call("list_value", *node.expressions),
    exp.Struct: lambda node: _row(node.expressions),
    exp.Bracket: _subscript,
    exp.Lambda: lambda node: exp.Lambda(this=exp.Paren(this=node.this), expressions=node.expressions),
    exp.IgnoreNulls: lambda node: node.this,
    exp.RespectNulls: lambda node: node.this,
    exp.Unnest: _unnest,
    # DuckDB's tree does not tell a lateral subquery from another.
    exp.Lateral: lambda node: exp.Table(this=_call("lateral_query", node.this), alias=node.args.get("alias")),
}
