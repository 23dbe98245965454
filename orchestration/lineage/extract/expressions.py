"""Traces an expression to its inputs."""

from collections.abc import Callable, Iterable

from orchestration.engines.tracing import Untraceable
from orchestration.lineage.edges import CONDITIONAL, TRANSFORMATION
from orchestration.lineage.extract import functions, parser, stars
from orchestration.lineage.extract.catalog import shaped
from orchestration.lineage.extract.flow import CONSTANT, Flow, combine, depending, either
from orchestration.lineage.extract.parser import NULL, Syntax, parts, understood
from orchestration.lineage.extract.scope import SelectScope

_OPERATORS = frozenset(
    {"OPERATOR_NOT", "OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL", "OPERATOR_TRY"}
    | {"OPERATOR_NULLIF", "COMPARE_IN", "COMPARE_NOT_IN", "ARRAY_SLICE", "ARRAY_CONSTRUCTOR"}
)


def trace(node: Syntax, scope: SelectScope) -> Flow:
    """Trace an expression. What is not understood makes this value unknown, and no other."""
    if node["class"] not in _HANDLERS:
        return Flow(unknown=f"The SQL has an expression that is not understood ({node['class']}).")
    handler, keys = _HANDLERS[node["class"]]
    try:
        understood(node, keys)
        return handler(node, scope)
    except Untraceable as reason:
        return Flow(unknown=str(reason))


def trace_all(nodes: Iterable[Syntax], scope: SelectScope, step: str) -> Flow:
    return combine([trace(node, scope) for node in nodes], step)


def _operands(*keys: str) -> Callable[[Syntax, SelectScope], Flow]:
    return lambda node, scope: trace_all((node[key] for key in keys), scope, TRANSFORMATION)


def _children(node: Syntax, scope: SelectScope) -> Flow:
    return trace_all(node.get("children", ()), scope, TRANSFORMATION)


def _cast(node: Syntax, scope: SelectScope) -> Flow:
    value = trace(node["child"], scope).through(TRANSFORMATION)
    if "STRUCT" in str(node.get("type_expr")).upper():
        return shaped(value, parser.type_of({**node, "child": NULL}))
    return value


def _operator(node: Syntax, scope: SelectScope) -> Flow:
    kind = node["type"]
    if kind in _OPERATORS:
        return _children(node, scope)
    if kind == "OPERATOR_UNPACK":
        return _unpacked(node, scope)
    if kind == "GROUPING_FUNCTION":
        return trace_all(node.get("children", ()), scope, CONDITIONAL)
    if kind == "OPERATOR_COALESCE":
        return _coalesced([trace(child, scope) for child in node["children"]])
    if kind in ("STRUCT_EXTRACT", "ARRAY_EXTRACT"):
        whole, key = node["children"]
        return functions.extract(trace(whole, scope), key, trace(key, scope))
    raise Untraceable(f"The SQL has an operator that is not understood ({kind}).")


def _coalesced(values: list[Flow]) -> Flow:
    """Trace COALESCE. Which value it takes depends on each as a whole, so every part depends on them all."""
    return depending(either(values).throughout(TRANSFORMATION), combine(values, TRANSFORMATION))


def choice(conditions: Iterable[Flow], results: list[Flow]) -> Flow:
    return depending(either(results).throughout(TRANSFORMATION), combine(conditions, CONDITIONAL))


def _case(node: Syntax, scope: SelectScope) -> Flow:
    checks = node["case_checks"]
    results = [*(check["then_expr"] for check in checks), node["else_expr"]]
    return choice([trace(check["when_expr"], scope) for check in checks], [trace(r, scope) for r in results])


def _subquery(node: Syntax, scope: SelectScope) -> Flow:
    relation = scope.context.trace(node["subquery"]["node"], scope.nested())
    values = [column.value for column in relation.columns]
    match node["subquery_type"]:
        case "EXISTS" | "NOT_EXISTS":
            return relation.rows
        case "SCALAR":
            return depending(values[0] if len(values) == 1 else combine(values), relation.rows)
        case "ANY":
            compared = combine([trace(node["child"], scope), *values], TRANSFORMATION)
            return combine((compared, relation.rows))
    raise Untraceable(f"The SQL has a subquery that is not understood ({node['subquery_type']}).")


def _position(node: Syntax, scope: SelectScope) -> Flow:
    columns = [column for binding in scope.source.bindings for column in binding.columns]
    if not 0 < node["index"] <= len(columns) or any(column.many for column in columns):
        raise Untraceable(f"The SQL reads #{node['index']}, which is not a known column.")
    return scope.read(columns[node["index"] - 1].value)


def _star(node: Syntax, scope: SelectScope) -> Flow:
    if node.get("columns") and scope.each_column is not None:
        return scope.read(scope.each_column)
    return scope.read(combine(column.value for column in stars.expand(node, scope)))


def _unpacked(node: Syntax, scope: SelectScope) -> Flow:
    """`*COLUMNS(...)` is all of its columns, even in an expression that is repeated for others."""
    repeated, scope.each_column = scope.each_column, None
    try:
        return _children(node, scope)
    finally:
        scope.each_column = repeated


_HANDLERS: dict[str, tuple[Callable[[Syntax, SelectScope], Flow], frozenset[str]]] = {
    "CONSTANT": (lambda node, scope: CONSTANT, parts("literal value")),
    "PARAMETER": (lambda node, scope: CONSTANT, parts("identifier")),
    "COLUMN_REF": (lambda node, scope: scope.resolve(node["column_names"]), parts("column_names")),
    "POSITIONAL_REFERENCE": (_position, parts("index")),
    "CAST": (_cast, parts("child type_expr cast_type try_cast")),
    "COLLATE": (_operands("child"), parts("child collation")),
    "COMPARISON": (_operands("left", "right"), parts("left right")),
    "BETWEEN": (_operands("input", "lower", "upper"), parts("input lower upper")),
    "CONJUNCTION": (_children, parts("children")),
    "OPERATOR": (_operator, parts("children")),
    # Where no function takes it as a lambda, the arrow is JSON's operator.
    "LAMBDA": (_operands("lhs", "expr"), parts("lhs expr syntax_type")),
    "CASE": (_case, parts("case_checks else_expr")),
    "SUBQUERY": (_subquery, parts("subquery_type subquery child comparison_type")),
    "STAR": (
        _star,
        parts("relation_name exclude_list qualified_exclude_list replace_list rename_list columns expr"),
    ),
    "FUNCTION": (
        lambda node, scope: functions.call(node, scope),
        parts("function_name qualified_name schema catalog arguments filter order_bys distinct is_operator")
        | {"export_state"},
    ),
    "WINDOW": (
        lambda node, scope: functions.window(node, scope),
        parts("function_name qualified_name schema catalog arguments partitions orders arg_orders start end")
        | parts("start_expr end_expr filter_expr ignore_nulls has_ignore_nulls exclude_clause distinct"),
    ),
}
