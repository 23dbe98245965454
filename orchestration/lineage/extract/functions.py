"""Traces calls: scalar functions, aggregates, windows, lambdas and macros."""

from dataclasses import replace

from orchestration.engines.tracing import SqlMacro, Untraceable
from orchestration.lineage.edges import AGGREGATION, CONDITIONAL, SORT, TRANSFORMATION, WINDOW
from orchestration.lineage.extract import expressions, parser
from orchestration.lineage.extract.catalog import shaped
from orchestration.lineage.extract.flow import CONSTANT, Flow, combine, depending, either, struct
from orchestration.lineage.extract.parser import NULL, Syntax
from orchestration.lineage.extract.scope import QueryContext, SelectScope

_HASHES = frozenset({"hash", "md5", "md5_number", "md5_number_lower", "md5_number_upper", "sha1", "sha256"})
_COUNTS = frozenset({"count", "approx_count_distinct"})
_FILTERS = frozenset({"list_filter", "array_filter", "filter"})
_MAPS = frozenset({"list_transform", "list_apply", "array_transform", "array_apply", "apply"})
_TAKE_LAMBDAS = _FILTERS | _MAPS | {"list_reduce", "array_reduce", "reduce", "invoke"}
_EXTRACTS = frozenset({"struct_extract", "list_extract", "list_element", "array_extract"})
_SYSTEM_SCHEMAS = frozenset({"main", "system", "pg_catalog"})
# Aggregates that pick one of their first argument's values by their second.
_PICK_BY = frozenset(
    {"arg_max", "arg_min", "argmax", "argmin", "max_by", "min_by", "arg_max_null", "arg_min_null"}
    | {"arg_max_nulls_last", "arg_min_nulls_last"}
)
_WITHIN_GROUP = frozenset({"mode", "quantile_cont", "quantile_disc", "percentile_cont", "percentile_disc"})
_PICK = frozenset({"first", "last", "any_value", "arbitrary"})
_EXTREMES = frozenset({"min", "max"})
# Window functions that give their first argument's value in another row, or else their third.
_FROM_OTHER_ROW = frozenset({"lag", "lead", "first_value", "last_value", "nth_value"})
_FROM_JSON = frozenset({"from_json", "from_json_strict", "json_transform", "json_transform_strict"})
_COLLECT = frozenset({"list", "array_agg"})
_MAX_MACRO_DEPTH = 16


def arguments(node: Syntax) -> list[Syntax]:
    return [argument["expression"] for argument in node.get("arguments", ())]


def constant(node: Syntax) -> str | None:
    """Give a literal's text, or None for any other expression."""
    if node["class"] == "CAST":
        return constant(node["child"])
    return node["literal"].get("text", "") if node["class"] == "CONSTANT" else None


def call(node: Syntax, scope: SelectScope) -> Flow:
    name = node["function_name"].lower()
    node = _undotted(node, scope)
    if macros := scope.context.catalog.macros(name, is_table=False):
        calls = ((_body(macro), macro_context(macro, node, scope)) for macro in overloads(macros, node))
        return either([_trace_in(body, scope, context) for body, context in calls])
    kind = parser.builtin_functions().get(name, "scalar" if name in ("coalesce", "ifnull") else None)
    if kind is None and not scope.context.tracing.has_macros:
        raise Untraceable(f"The SQL calls {name.strip()}(), whose inputs are not known.")
    if kind is None:
        raise Untraceable(
            f"The SQL calls {name}(), which is neither built in nor a macro whose text is known."
        )
    if kind == "aggregate":
        return _aggregate(name, node, scope)
    if name in _TAKE_LAMBDAS:
        return _with_lambda(name, arguments(node), scope)
    values = [expressions.trace(argument, scope) for argument in arguments(node)]
    if kind == "unnest":
        scope.unnested += values
        if name in ("unnest", "unlist") and len(values) == 1:
            return values[0].item()
    return _scalar(name, node, values)


def _undotted(node: Syntax, scope: SelectScope) -> Syntax:
    """Rewrite `email.lower()` as `lower(email)`."""
    *prefix, name = node["qualified_name"]["path"]
    if not prefix:
        return node
    if scope.find(prefix) is not None:
        receiver = {"class": "COLUMN_REF", "type": "COLUMN_REF", "column_names": prefix}
        return {**node, "arguments": [{"expression": receiver}, *node.get("arguments", ())]}
    if prefix[-1].lower() in _SYSTEM_SCHEMAS or scope.context.catalog.macros(name.lower(), is_table=False):
        return node
    raise Untraceable(f"The SQL calls {'.'.join(prefix)}.{name}(), whose text is not known.")


def _scalar(name: str, node: Syntax, values: list[Flow]) -> Flow:
    if name == "if" and len(values) == 3:
        return expressions.choice(values[:1], values[1:])
    if name in _EXTRACTS and len(values) == 2:
        return extract(values[0], arguments(node)[1], values[1])
    if name == "struct_pack":
        keys = [_field_name(argument) for argument in node.get("arguments", ())]
        if all(keys):
            return struct(dict(zip(keys, values, strict=True)))
    result = combine(values).through(TRANSFORMATION, masking=name in _HASHES)
    if name in _FROM_JSON and len(values) == 2:
        sample = {**NULL, "literal": {"kind": "STRING", "text": "null"}}
        empty_call = {**node, "arguments": [{"expression": sample}, node["arguments"][1]]}
        return shaped(result, parser.type_of(empty_call))
    if name == "list_value" and values:
        result.element = either(values).throughout(TRANSFORMATION)
    return result


def _field_name(argument: Syntax) -> str:
    return argument.get("name") or argument["expression"].get("column_names", [""])[-1]


def extract(whole: Flow, key: Syntax, key_value: Flow) -> Flow:
    """Trace `whole.key` or `whole[key]`."""
    if whole.members and (name := constant(key)) is not None:
        return whole.member(name)
    if whole.element:
        # In any other list, the list as a whole may decide which element stands at a position.
        deciding = [key_value] if whole.is_collected else [whole, key_value]
        return depending(whole.element, combine(deciding, TRANSFORMATION))
    return combine((whole, key_value), TRANSFORMATION)


def _aggregate(name: str, node: Syntax, scope: SelectScope) -> Flow:
    scope.aggregates = True
    scope.inside_aggregate += 1
    try:
        given, orders = arguments(node), node["order_bys"].get("orders", [])
        if name in _WITHIN_GROUP:
            given, orders = given + [order["expression"] for order in orders], []
        result = _aggregated(name, [expressions.trace(argument, scope) for argument in given], node)
        return depending(result, _selection(node.get("filter"), orders, scope))
    finally:
        scope.inside_aggregate -= 1


def _aggregated(name: str, values: list[Flow], node: Syntax) -> Flow:
    """Trace an aggregate. Where it picks or collects a struct, each field keeps its own inputs.

    It may skip a NULL, but whatever makes a struct NULL is already an input of each of its fields.
    """
    result = combine(values).through(AGGREGATION, masking=name in _COUNTS)
    each = values[0].throughout(AGGREGATION) if values else CONSTANT
    if node.get("distinct"):  # all of a value decides whether it is a repeat, and where it then stands
        each = depending(each, result)
    if name in _PICK_BY and len(values) >= 2:
        picked = each if len(values) == 2 else replace(combine([each]), element=each, is_collected=True)
        return depending(picked, combine(values[1:], SORT))
    if len(values) != 1:
        return result
    if name in _PICK:
        return each
    if name in _EXTREMES:
        return _extreme(each)
    return replace(result, element=each, is_collected=True) if name in _COLLECT else result


def _extreme(value: Flow) -> Flow:
    """Trace the least or the greatest value. Structs compare field by field, so each is picked by those before it."""
    if not value.members:
        return depending(value, combine([value]))
    members: dict[str, Flow] = {}
    for name, member in value.members.items():
        members[name] = depending(_extreme(member), combine(members.values(), SORT))
    return replace(value, members=members)


def _selection(condition: Syntax | None, orders: list[Syntax], scope: SelectScope) -> Flow:
    """Trace what picks and orders the rows that an aggregate sees."""
    picked = expressions.trace_all([condition] if condition else (), scope, CONDITIONAL)
    return combine((picked, expressions.trace_all((order["expression"] for order in orders), scope, SORT)))


def window(node: Syntax, scope: SelectScope) -> Flow:
    name = node["function_name"].lower()
    kind = parser.builtin_functions().get(name)
    if kind is None or scope.context.catalog.macros(name, is_table=False):
        raise Untraceable(f"The SQL calls {name}() over a window, and it is not built in.")
    values = [expressions.trace(argument, scope) for argument in arguments(node)]
    if name in _FROM_OTHER_ROW and values:
        taken = either([values[0], *values[2:]]).throughout(TRANSFORMATION)
        result = depending(taken, combine(values[1:2], TRANSFORMATION))
    else:
        result = _aggregated(name, values, node) if kind == "aggregate" else combine(values, TRANSFORMATION)
    frame = [
        *node.get("partitions", ()),
        *(order["expression"] for order in node.get("orders", ())),
        *(node[bound] for bound in ("start_expr", "end_expr") if bound in node),
    ]
    selection = _selection(node.get("filter_expr"), node.get("arg_orders", ()), scope)
    return depending(result, combine((selection, expressions.trace_all(frame, scope, WINDOW))))


def _with_lambda(name: str, given: list[Syntax], scope: SelectScope) -> Flow:
    is_lambda = [n["class"] == "LAMBDA" and (i > 0 or name == "invoke") for i, n in enumerate(given)]
    values = [expressions.trace(n, scope) for n, skip in zip(given, is_lambda, strict=True) if not skip]
    inputs = combine(values, TRANSFORMATION)
    if not any(is_lambda):
        return inputs
    function = given[is_lambda.index(True)]
    names = [n["column_names"][-1].lower() for n in arguments(function["lhs"]) or [function["lhs"]]]
    bound = dict.fromkeys(names, inputs)
    if name in _FILTERS | _MAPS:
        bound = {**dict.fromkeys(names, CONSTANT), names[0]: values[0].item()}
    body = _trace_in(function["expr"], scope, scope.context.with_parameters(bound))
    if name in _FILTERS:
        return depending(replace(inputs, element=values[0].element), body.through(CONDITIONAL))
    result = combine((inputs, body), TRANSFORMATION)
    return replace(result, element=body.throughout(TRANSFORMATION)) if name in _MAPS else result


def overloads(macros: list[SqlMacro], node: Syntax) -> list[SqlMacro]:
    """List the overloads that a call could mean. The catalog does not say which parameters have defaults."""
    fitting = [macro for macro in macros if len(macro.parameters) >= len(arguments(node))]
    if not fitting:
        raise Untraceable(f"The SQL calls {macros[0].name}() with more arguments than it takes.")
    return fitting


def macro_context(macro: SqlMacro, node: Syntax, scope: SelectScope) -> QueryContext:
    """Bind a call's arguments to a macro's parameters, as the context of its body."""
    if scope.context.macro_depth >= _MAX_MACRO_DEPTH:
        raise Untraceable(f"The macro {macro.name}() nests too deeply.")
    bound = dict.fromkeys((name.lower() for name in macro.parameters), CONSTANT)
    ungrouped = len(scope.ungrouped)
    for name, argument in zip(macro.parameters, node.get("arguments", ()), strict=False):
        bound[argument.get("name", name).lower()] = expressions.trace(argument["expression"], scope)
    if _aggregates(macro, scope):
        del scope.ungrouped[ungrouped:]
    return replace(scope.context.with_parameters(bound), macro_depth=scope.context.macro_depth + 1)


def _aggregates(macro: SqlMacro, scope: SelectScope) -> bool:
    """Whether a macro is itself an aggregate, so that its arguments are no keys of GROUP BY ALL."""
    if macro.is_table:
        return False
    parameters = dict.fromkeys((name.lower() for name in macro.parameters), CONSTANT)
    context = replace(scope.context, parameters=parameters, macro_depth=scope.context.macro_depth + 1)
    trial = SelectScope(scope.source, context)
    expressions.trace(_body(macro), trial)
    return trial.aggregates


def _body(macro: SqlMacro) -> Syntax:
    return parser.parse(f"select {macro.definition}")["select_list"][0]


def _trace_in(node: Syntax, scope: SelectScope, context: QueryContext) -> Flow:
    """Trace the body of a lambda or a macro, in a context that binds its parameters."""
    before, scope.context = scope.context, context
    try:
        return expressions.trace(node, scope)
    finally:
        scope.context = before
