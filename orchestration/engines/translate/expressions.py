"""Translates one expression, from its leaves up. A node that has no entry here is refused."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlglot import exp

from orchestration.engines.translate import aggregates, functions, json, operators, times
from orchestration.engines.translate.casts import alike, as_text, cast, try_cast
from orchestration.engines.translate.scope import TypedFromItem, TypedScope, refusal, require_only
from orchestration.engines.translate.target import current, own
from orchestration.engines.translate.values import (
    SqlValue,
    constant,
    fill,
    filled,
    stored_as,
    substituted,
    text_of,
    type_of,
)
from orchestration.engines.translation import Unsupported
from orchestration.sql import ident, literal, types
from orchestration.sql.json_values import OWN_OPERATION
from orchestration.sql.native import NATIVE_SQL
from orchestration.sql.nested_types import nesting
from orchestration.sql.run_values import RUN_ID, RUN_STARTED_AT
from orchestration.sql.trees import Expr, render
from orchestration.sql.type_names import FLOATS

RUN_VALUE = "\0{}\0"
"""What stands in the SQL for a value of the run. No text of a spec holds this character."""
VERBATIM = "weir_verbatim"
"""The call whose one string is SQL that a spec has in the target's own dialect."""
_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.IntDiv: "//", exp.Mod: "%"}
_COMPARISONS = {exp.EQ: "=", exp.NEQ: "<>", exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="}
_ARGUMENT = re.compile(r"weir_(\d+)|'(?:[^']|'')*'|[\d.]+(?:[eE][+-]?\d+)?")
_CALL = re.compile(rf"(?P<name>\w+)\((?P<arguments>(?:(?:{_ARGUMENT.pattern})(?:, )?)*)\)")


def translate(node: Expr, scope: TypedScope) -> SqlValue:
    if native := node.meta.get(NATIVE_SQL):
        return SqlValue(f"{VERBATIM}({literal(native.text)})", native.type)
    value = _translate(node, scope)
    return value if isinstance(node, exp.Column | exp.Paren) or value.constant else current().typed(value)


def _translate(node: Expr, scope: TypedScope) -> SqlValue:
    if aggregates.is_aggregate(node):
        return aggregates.aggregate(node, replace(scope, aliases_compete=False), translate)
    handle = _NODES.get(type(node), _function)
    source, text = _source_read(node, scope) or (None, None)
    if source is None or text is None:
        return handle(node, scope)
    derived, source.derived = source.derived, None
    value = handle(node, scope)
    source.derived = derived
    is_whole_number = isinstance(node, exp.Case) and value.kind == "integer"
    return source.derive(current().read_number(text, value) if is_whole_number else value)


def _source_read(node: Expr, scope: TypedScope) -> tuple[TypedFromItem | None, SqlValue] | None:
    """If the node only converts a text column, find its FROM item, which can compute that once, and the column."""
    column = node.find(exp.Column) if isinstance(node, exp.TryCast | exp.Case | exp.Coalesce) else None
    text = scope.own(column.name.lower(), column.table.lower()) if column else None
    if column is None or text is None or text.type != types.TEXT:
        return None
    is_plain = isinstance(node, exp.TryCast) and node.this is column
    if is_plain or any(node == types.convert(column, types.TEXT, type_) for type_ in current().read_once):
        return scope.source_of(text), text
    return None


def condition(node: Expr, scope: TypedScope) -> str:
    return cast(translate(node, scope), "BOOLEAN").sql


def _truth(text: str) -> SqlValue:
    return SqlValue(text, "BOOLEAN")


def _sides(node: Expr, scope: TypedScope) -> tuple[SqlValue, SqlValue]:
    return translate(node.this, scope), translate(node.expression, scope)


def _function(node: Expr, scope: TypedScope) -> SqlValue:
    """Translate a call by the name and arguments that DuckDB gets, which are more regular than sqlglot's node."""
    operands: list[Expr] = []

    def stand_in(part: Any) -> Any:
        if isinstance(part, list):
            return [*map(stand_in, part)]
        if not isinstance(part, Expr) or isinstance(part, exp.Literal | exp.Var | exp.DataType):
            return part.copy() if isinstance(part, Expr) else part
        operands.append(part)
        return exp.column(f"weir_{len(operands) - 1}")

    if isinstance(node, exp.Anonymous) and node.meta.get(OWN_OPERATION):
        return current().json_operations[node.name](
            *(translate(argument, scope) for argument in node.expressions)
        )
    if not isinstance(node, exp.Func) or isinstance(node, exp.Columns):
        raise refusal(node)
    text = render(type(node)(**{key: stand_in(part) for key, part in node.args.items()}), pretty=False)
    if not (call := _CALL.fullmatch(text)):
        raise refusal(node)
    name = call["name"].lower()
    if name == "getvariable" and node.expressions[0].name in (RUN_ID, RUN_STARTED_AT):
        return SqlValue(f"'{RUN_VALUE.format(node.expressions[0].name)}'", types.TEXT)
    if name not in functions.names():
        raise Unsupported(f"the function {name}()", word=name)
    arguments = [
        translate(operands[int(found[1])], scope) if found[1] else constant(found[0])
        for found in _ARGUMENT.finditer(call["arguments"])
    ]
    return functions.call(name, arguments)


def _column(node: Expr, scope: TypedScope) -> SqlValue:
    *path, name = (part.name.lower() for part in getattr(node, "parts", [node]))
    table = path[0] if path else ""
    column, alias = scope.own(name, table), None if path else scope.aliases.get(name)
    if alias and (column is None or scope.aliases_compete):
        others = {key: value for key, value in scope.aliases.items() if key != name}
        aliased = translate(alias, replace(scope, aliases=others, aliases_compete=False))
        if column not in (None, aliased):
            raise Unsupported(f"'{name}' as both a column and an alias", "Give the alias another name.", name)
        return aliased
    if len(path) <= 1 and (found := column or scope.inherited(name, table)):
        return found
    if not path:
        raise refusal(node)
    *rest, last = path
    return _field(_column(exp.column(last, *reversed(rest)), scope), name)


def _field(struct: SqlValue, name: str) -> SqlValue:
    kind, fields = nesting(struct.type)
    type_ = next((type_ for field, type_ in fields if field.lower() == name.lower()), None)
    if kind != "struct" or type_ is None:
        raise Unsupported(f"`.{name}` on {struct.type}", "For JSON, use `json_extract`.", name)
    return SqlValue(f"({struct.sql}).{ident(name.lower())}", type_)


def _dot(node: Expr, scope: TypedScope) -> SqlValue:
    if not isinstance(node.expression, exp.Identifier):
        raise refusal(node)
    return _field(translate(node.this, scope), node.expression.name)


def _item(node: Expr, scope: TypedScope) -> SqlValue:
    items = translate(node.this, scope)
    index = re.search(r"\[(-?[1-9]\d*)\]\Z", render(node, pretty=False))
    if items.kind != "list" or not index:
        raise refusal(node)
    return SqlValue(f"element_at({items.sql}, {index[1]})", items.item_type)


def _cast(node: Expr, scope: TypedScope) -> SqlValue:
    require_only(node, "this", "to", "safe", "requires_string")
    value, target = translate(node.this, scope), type_of(f"cast(null as {render(node.args['to'])})")
    if value.sql == f"'{RUN_VALUE.format(RUN_STARTED_AT)}'" and target == "TIMESTAMP":
        return SqlValue(f"cast({value.sql} as timestamp(6))", target)
    return try_cast(value, target) if isinstance(node, exp.TryCast) else cast(value, target)


def _negative(node: Expr, scope: TypedScope) -> SqlValue:
    value = translate(node.this, scope)
    if value.constant:
        return constant(f"- {value.constant}")
    return replace(value, sql=f"(-{value.sql})")


def _is(node: Expr, scope: TypedScope) -> SqlValue:
    require_only(node, "this", "expression")
    value, other = _sides(node, scope)
    if isinstance(node.expression, exp.Null):
        return _truth(f"({value.sql} is null)")
    return operators.same(cast(value, "BOOLEAN"), other)


def _same(node: Expr, scope: TypedScope) -> SqlValue:
    sides = (node.this, node.expression)
    tables = {side.table for side in sides if isinstance(side, exp.Column)}
    return operators.same(*_sides(node, scope), joins=len(tables) == 2)


def _between(node: Expr, scope: TypedScope) -> SqlValue:
    require_only(node, "this", "low", "high")
    value, low, high = operators.comparable(
        [translate(node.args[key], scope) for key in ("this", "low", "high")]
    )
    return _truth(
        f"({operators.compare('>=', value, low).sql} and {operators.compare('<=', value, high).sql})"
    )


def _in(node: Expr, scope: TypedScope) -> SqlValue:
    require_only(node, "this", "expressions", "query")
    value = translate(node.this, scope)
    if query := node.args.get("query"):
        rows = scope.subquery(query, scope)
        name, type_ = next(iter(rows.columns.items()))
        value, key = operators.comparable([value, SqlValue(ident(name), type_)])
        if value.type in FLOATS or value.kind in ("list", "nested"):
            raise Unsupported(f"`in (select ...)` on {value.type}", "Use a join.")
        template = own("in a query", "(@0 in (select @1 from (@2)))")
        return _truth(substituted(template, [value.sql, key.sql, rows.sql]))
    value, *options = operators.comparable([value, *(translate(item, scope) for item in node.expressions)])
    if value.type in FLOATS or value.kind in ("list", "nested"):
        return _truth(f"({' or '.join(operators.compare('=', value, option).sql for option in options)})")
    return _truth(f"({value.sql} in ({', '.join(option.sql for option in options)}))")


def _like(node: Expr, scope: TypedScope) -> SqlValue:
    require_only(node, "this", "expression", "negate")
    sides = [*map(as_text, _sides(node, scope))]
    if isinstance(node, exp.ILike):
        sides = [functions.call("lower", [side]) for side in sides]
    pattern = own("like pattern", "{}").format("@1")
    return _truth(fill(f"(@0 {'not ' if node.args.get('negate') else ''}like {pattern})", *sides))


def _case(node: Expr, scope: TypedScope) -> SqlValue:
    branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
    default = node.args.get("default") or node.args.get("false")
    subject = translate(node.this, scope) if isinstance(node, exp.Case) and node.this else None
    tests = [
        operators.compare("=", subject, translate(branch.this, scope)).sql
        if subject
        else condition(branch.this, scope)
        for branch in branches
    ]
    outcomes = [*(branch.args["true"] for branch in branches), *filter(None, [default])]
    results = alike([translate(outcome, scope) for outcome in outcomes])
    parts = [f"when {test} then {result.sql}" for test, result in zip(tests, results, strict=False)]
    otherwise = f" else {results[-1].sql}" if default else ""
    return SqlValue(f"case {' '.join(parts)}{otherwise} end", results[0].type)


def _list(node: Expr, scope: TypedScope) -> SqlValue:
    require_only(node, "expressions", "bracket_notation")
    items = alike([translate(item, scope) for item in node.expressions] or [constant("NULL")])
    listed = ", ".join(item.sql for item in items[: len(node.expressions)])
    type_ = f"{items[0].type}[]"
    return SqlValue(f"cast(array[{listed}] as {stored_as(type_)})", type_)


def _struct(node: Expr, scope: TypedScope) -> SqlValue:
    if not node.expressions or not all(isinstance(pair, exp.PropertyEQ) for pair in node.expressions):
        raise refusal(node)
    members = {pair.name: translate(pair.expression, scope) for pair in node.expressions}
    sql = current().struct(members)
    fields = ", ".join(f"{ident(name)} {value.type}" for name, value in members.items())
    return SqlValue(sql, type_of(f"cast(null as struct({fields}))"))


def _each(node: Expr, scope: TypedScope) -> SqlValue:
    items, function = translate(node.this, scope), node.expression
    if not isinstance(function, exp.Lambda) or len(function.expressions) != 1 or items.kind != "list":
        raise refusal(node)
    item = SqlValue(f"_each_{len(scope.variables)}", items.item_type)
    inner = replace(scope, variables=scope.variables | {function.expressions[0].name.lower(): item})
    if isinstance(node, exp.ArrayFilter):
        return SqlValue(f"filter({items.sql}, {item.sql} -> {condition(function.this, inner)})", items.type)
    result = translate(function.this, inner)
    return SqlValue(f"transform({items.sql}, {item.sql} -> {result.sql})", f"{result.type}[]")


def _interval(node: Expr, scope: TypedScope) -> SqlValue:
    count = node.this
    is_whole = count.is_string and re.fullmatch(r"-?\d+", count.name)
    return times.interval(constant(count.name) if is_whole else translate(count, scope), node.text("unit"))


def _json(node: Expr, scope: TypedScope) -> SqlValue:
    path = node.expression
    written = constant(render(path)) if isinstance(path, exp.JSONPath) else translate(path, scope)
    if node.expressions:
        raise refusal(node)
    return json.extracted(cast(translate(node.this, scope), "JSON"), text_of(written, "a JSON path"))


def _scalar(node: Expr, scope: TypedScope) -> SqlValue:
    rows = scope.subquery(node, scope)
    return SqlValue(f"({rows.sql})", next(iter(rows.columns.values())))


def _connected(node: Expr, scope: TypedScope) -> SqlValue:
    word = " and " if isinstance(node, exp.And) else " or "
    return _truth(f"({word.join(condition(part, scope) for part in node.flatten())})")


_NODES: dict[type, Callable[[Any, TypedScope], SqlValue]] = {
    **dict.fromkeys([exp.Literal, exp.Boolean, exp.Null], lambda node, _: constant(render(node))),
    **dict.fromkeys([exp.Column, exp.Identifier], _column),
    **dict.fromkeys([exp.Cast, exp.TryCast], _cast),
    **dict.fromkeys([exp.And, exp.Or], _connected),
    **dict.fromkeys([exp.Like, exp.ILike], _like),
    **dict.fromkeys([exp.Case, exp.If], _case),
    **dict.fromkeys([exp.ArrayFilter, exp.Transform], _each),
    **dict.fromkeys(
        _ARITHMETIC, lambda n, scope: operators.arithmetic(_ARITHMETIC[type(n)], *_sides(n, scope))
    ),
    **dict.fromkeys(
        _COMPARISONS, lambda n, scope: operators.compare(_COMPARISONS[type(n)], *_sides(n, scope))
    ),
    exp.Paren: lambda node, scope: translate(node.this, scope),
    exp.Not: lambda node, scope: _truth(f"(not {condition(node.this, scope)})"),
    exp.Neg: _negative,
    exp.Is: _is,
    exp.NullSafeEQ: _same,
    exp.NullSafeNEQ: lambda node, scope: _truth(f"(not {operators.same(*_sides(node, scope)).sql})"),
    exp.Between: _between,
    exp.In: _in,
    exp.DPipe: lambda n, scope: filled(types.TEXT, "(@0 || @1)", *map(as_text, _sides(n, scope))),
    exp.Dot: _dot,
    exp.Bracket: _item,
    exp.Array: _list,
    exp.Struct: _struct,
    exp.Interval: _interval,
    exp.Extract: lambda node, scope: times.part(node.name, translate(node.expression, scope)),
    exp.AtTimeZone: lambda n, scope: times.at_zone(
        translate(n.this, scope), translate(n.args["zone"], scope)
    ),
    exp.CurrentDate: lambda *_: cast(functions.call("now", []), "DATE"),
    exp.CurrentTimestamp: lambda *_: functions.call("now", []),
    exp.JSONExtractScalar: _json,
    exp.Subquery: _scalar,
    exp.Exists: lambda node, scope: _truth(f"(exists ({scope.subquery(node.this, scope).sql}))"),
}
