"""Aggregates and window functions."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sqlglot import exp

from orchestration.engines.translate import times
from orchestration.engines.translate.casts import cast
from orchestration.engines.translate.scope import TypedScope, refusal, require_only
from orchestration.engines.translate.target import current, own
from orchestration.engines.translate.values import (
    SqlValue,
    constant,
    fill,
    filled,
    scale_of,
    stored_as,
    text_of,
    type_of,
)
from orchestration.engines.translation import Unsupported
from orchestration.sql import types
from orchestration.sql.trees import Expr, render
from orchestration.sql.type_names import FLOATS

Translate = Callable[[Expr, TypedScope], SqlValue]

_RANKS = dict.fromkeys(["row_number", "rank", "dense_rank", "ntile"], "BIGINT")
_RANKS |= dict.fromkeys(["percent_rank", "cume_dist"], "DOUBLE")
_PICKS = ("lag", "lead", "first_value", "last_value", "nth_value")
_SPREADS = ("stddev", "stddev_samp", "stddev_pop", "variance", "var_pop")
_BETWEEN = "if({at} % 1 = 0, {low}, {low} * (1 - {at} % 1) + {high} * ({at} % 1))"
_MOST_ARGUMENTS = dict.fromkeys(["nth_value", "arg_min", "arg_max", "quantile_cont", "listagg"], 2)
_MOST_ARGUMENTS |= dict.fromkeys(["lag", "lead"], 3)
_ORDER_FIX = "Add an `order by`: rows have no order of their own."


@dataclass
class Call:
    """Writes a call with its DISTINCT, FILTER, ORDER BY and OVER. One of DuckDB's calls may need several."""

    scope: TypedScope
    distinct: bool = False
    where: str | None = None
    keys: list[tuple[str, Expr]] = field(default_factory=list)
    """Each value of the call's own ORDER BY, with the node that has its direction."""
    nulls: str = ""
    over: str | None = None
    partition: str | None = None
    """The window's PARTITION BY, if it has nothing else."""

    @property
    def order(self) -> str:
        return f"order by {', '.join(sort_key(*key) for key in self.keys)}" if self.keys else ""

    def __call__(self, name: str, *arguments: str, ordered: bool = False) -> str:
        *first, last = arguments or ("",)
        if self.over is not None:
            # The engines have no FILTER on a window. The functions that get here skip NULL.
            listed = ", ".join([*first, f"if({self.where}, {last})" if self.where else last])
            return f"{name}({listed}){self.nulls} over ({self.over})"
        distinct, order = "distinct " if self.distinct else "", f" {self.order}" if ordered else ""
        inside = distinct + ", ".join(arguments) + order
        return f"{name}({inside})" + (f" filter (where {self.where})" if self.where else "")


def is_aggregate(node: Expr) -> bool:
    return isinstance(node, exp.AggFunc | exp.Window | exp.Filter)


def sort_key(value: str, item: Expr) -> str:
    require_only(item, "this", "desc", "nulls_first")
    direction = " desc" if item.args.get("desc") else ""
    return f"{value}{direction} nulls {'first' if item.args.get('nulls_first') else 'last'}"


def aggregate(node: Expr, scope: TypedScope, translate: Translate) -> SqlValue:
    call, whole = Call(scope), node
    if isinstance(node, exp.Window):
        _enter_window(call, node, translate)
        node = node.this
    if isinstance(node, exp.Filter):
        call.where, node = cast(translate(node.expression.this, scope), "BOOLEAN").sql, node.this
    if isinstance(node, exp.IgnoreNulls | exp.RespectNulls):
        call.nulls, node = " ignore nulls" if isinstance(node, exp.IgnoreNulls) else "", node.this
    name = render(node, pretty=False).partition("(")[0].lower()
    operands = [node.args[key] for key in node.arg_types if isinstance(node.args.get(key), Expr)]
    operands += node.expressions
    if operands and isinstance(operands[0], exp.Order):
        call.keys = [(current().compared(translate(i.this, scope)).sql, i) for i in operands[0].expressions]
        operands[0] = operands[0].this
    if operands and isinstance(operands[0], exp.Distinct):
        call.distinct, operands[:1] = True, operands[0].expressions
    if call.over is not None and (
        call.distinct or call.order or (call.where and name in (*_PICKS, "array_agg"))
    ):
        raise refusal(whole, name)
    if name == "count" and [render(operand) for operand in operands] in ([], ["*"]):
        return SqlValue(call("count", "1" if call.where and call.over is not None else "*"), "BIGINT")
    if name not in _FUNCTIONS or (call.nulls and name not in _PICKS):
        raise Unsupported(f"the function {name}()", word=name)
    if len(operands) > _MOST_ARGUMENTS.get(name, 1):
        raise refusal(whole, name)
    return _FUNCTIONS[name](call, name, *(translate(operand, scope) for operand in operands))


def _enter_window(call: Call, window: Expr, translate: Translate) -> None:
    require_only(window, "this", "partition_by", "order", "spec", "over")
    scope, spec, order = call.scope, window.args.get("spec"), window.args.get("order")
    keys = [translate(key, scope).sql for key in window.args.get("partition_by") or []]
    parts = [f"partition by {', '.join(keys)}" if keys else ""]
    call.partition = None if spec or order else parts[0]
    by_time = spec is not None and spec.find(exp.Interval) is not None
    if order:
        values = [current().compared(translate(item.this, scope)) for item in order.expressions]
        sort_by = (times.moment(value).sql if by_time else value.sql for value in values)
        parts.append(f"order by {', '.join(map(sort_key, sort_by, order.expressions))}")
    if spec:
        require_only(spec, "kind", "start", "start_side", "end", "end_side")
        ends = (_frame_end(spec, end, scope, translate) for end in ("start", "end"))
        parts.append(f"{spec.text('kind').lower()} between {' and '.join(ends)}")
    call.over = " ".join(filter(None, parts))


def _frame_end(spec: Expr, end: str, scope: TypedScope, translate: Translate) -> str:
    bound, side = spec.args.get(end) or "current row", spec.text(f"{end}_side")
    if isinstance(bound, exp.Interval):
        unit = bound.text("unit").lower().removesuffix("s")
        if not bound.name.isdecimal() or unit not in ("year", "month", "day", "hour", "minute", "second"):
            raise refusal(bound)
        bound = f"interval '{bound.name}' {unit}"
    elif isinstance(bound, Expr):
        bound = translate(bound, scope).sql
    return f"{bound} {side}".strip().lower()


def _require_order(call: Call, name: str) -> None:
    if not call.order and "order by" not in (call.over or ""):
        raise Unsupported(f"{name}() without an order", _ORDER_FIX, name)


def _rank(call: Call, name: str, *arguments: SqlValue) -> SqlValue:
    _require_order(call, name)
    return SqlValue(call(name, *(value.sql for value in arguments)), _RANKS[name])


def _pick(call: Call, name: str, value: SqlValue, *others: SqlValue) -> SqlValue:
    _require_order(call, name)
    wanted = (own("type of an offset", "BIGINT"), value.type)
    rest = [cast(other, type_).sql for other, type_ in zip(others, wanted, strict=False)]
    return SqlValue(call(name, value.sql, *rest), value.type)


def _sum(call: Call, name: str, value: SqlValue) -> SqlValue:
    type_ = type_of(f"{name}(@0)", value)
    return SqlValue(call("sum", fill(f"cast(@0 as {stored_as(type_)})", value)), type_)


def _avg(call: Call, name: str, value: SqlValue) -> SqlValue:
    """Divide the sum by the count, since the engines' own `avg` rounds decimals."""
    if not types.is_numeric(value.type):
        raise Unsupported(f"the function avg({value.type})", word=name)
    scale = scale_of(value.type) if scale_of(value.type) < 10 else 0
    total = _sum(call, "sum", value).sql + (f" * {10**scale}" if scale else "")
    return SqlValue(f"(cast({total} as double) / ({call('count', value.sql)} * 1e{scale}))", "DOUBLE")


def _extreme(call: Call, name: str, value: SqlValue) -> SqlValue:
    key = current().compared(value)
    found = call(name, value.sql) if key == value else call(f"{name}_by", value.sql, key.sql)
    if name == "max" and value.type in FLOATS:
        has_nan = call("bool_or", f"is_nan({value.sql})")
        found = f"if({has_nan}, cast(nan() as {stored_as(value.type)}), {found})"
    return SqlValue(found, value.type, unit=value.unit)


def _at_extreme(call: Call, name: str, value: SqlValue, key: SqlValue) -> SqlValue:
    """Translate `arg_min` or `arg_max`. DuckDB skips a row in which either argument is NULL."""
    ranked = "row(is_nan(@1), if(is_nan(@1), 0, @1))" if key.type in FLOATS else "@1"
    present = fill(f"if(@0 is not null and @1 is not null, {ranked})", value, current().compared(key))
    return SqlValue(call(f"{name.removeprefix('arg_')}_by", value.sql, present), value.type)


def _of_type(type_: str) -> Callable[..., SqlValue]:
    return lambda call, name, value: SqlValue(call(name, cast(value, type_).sql), type_)


def _array_agg(call: Call, name: str, value: SqlValue) -> SqlValue:
    _require_order(call, name)
    if call.distinct and not call.order.startswith(f"order by {current().compared(value).sql} "):
        raise Unsupported(f"{name}(distinct ...) in the order of another value", "Order it by itself.", name)
    return SqlValue(current().ordered_list(call, value), f"{value.type}[]")


def _string_agg(call: Call, name: str, value: SqlValue, separator: SqlValue | None = None) -> SqlValue:
    texts = cast(_array_agg(call, "string_agg", value), "VARCHAR[]")
    between = cast(separator, types.TEXT) if separator else constant("','")
    return SqlValue(f"if({call('count', value.sql)} > 0, array_join({texts.sql}, {between.sql}))", types.TEXT)


def _quantile(call: Call, name: str, value: SqlValue, share: SqlValue | None = None) -> SqlValue:
    """Compute an exact quantile, as DuckDB does. Trino's own percentiles are estimates."""
    if value.kind != "integer" and value.type != "DOUBLE":
        raise Unsupported(f"the function {name}({value.type})", "`cast` the value to double.", name)
    share = cast(share or constant("0.5"), "DOUBLE")
    if not 0 <= float(text_of(share, "a quantile")) <= 1:
        raise Unsupported("a quantile that is not between 0 and 1")
    number = cast(value, "DOUBLE").sql
    if call.over is None:
        ordered = f"array_sort(filter({call('array_agg', number)}, _item -> _item is not null))"
        at = f"((cardinality(@0) - 1) * {share.sql})"
        low, high = (f"element_at(@0, cast({side}({at}) as integer) + 1)" for side in ("floor", "ceil"))
        return filled(
            "DOUBLE", f"if(cardinality(@0) > 0, {_BETWEEN.format(low=low, high=high, at=at)})", ordered
        )
    ranks = call.scope.ranks
    if ranks is None or call.partition is None or call.where:
        fix = "Give it only `partition by`, in a query of one table that has no `group by`."
        raise Unsupported(f"this window of {name}()", fix, name)
    position, count = (
        ranks.setdefault(window, f"_weir_rank_{len(ranks) + 1}")
        for window in (
            f"row_number() over ({call.partition} order by {number} nulls last) - 1",
            f"count({number}) over ({call.partition})",
        )
    )
    at = f"(({count} - 1) * {share.sql})"
    low, high = (call("min", f"if({position} = {side}({at}), {number})") for side in ("floor", "ceil"))
    return SqlValue(_BETWEEN.format(low=low, high=high, at=at), "DOUBLE")


_FUNCTIONS: dict[str, Callable[..., SqlValue]] = {
    **dict.fromkeys(_RANKS, _rank),
    **dict.fromkeys(_PICKS, _pick),
    **dict.fromkeys(_SPREADS, _of_type("DOUBLE")),
    **dict.fromkeys(["bool_and", "bool_or"], _of_type("BOOLEAN")),
    "sum": _sum,
    "count_if": lambda call, _, test: _sum(call, "sum", cast(test, "BOOLEAN")),
    **dict.fromkeys(["min", "max"], _extreme),
    **dict.fromkeys(["arg_min", "arg_max"], _at_extreme),
    **dict.fromkeys(["median", "quantile_cont"], _quantile),
    "count": lambda call, name, value: SqlValue(call(name, value.sql), "BIGINT"),
    "avg": _avg,
    "array_agg": _array_agg,
    "listagg": _string_agg,
}


def names() -> list[str]:
    return sorted(_FUNCTIONS)
