"""Traces a FROM clause: tables, joins, subqueries and table functions."""

from dataclasses import replace

from orchestration.engines.tracing import Untraceable
from orchestration.lineage.edges import JOIN, TRANSFORMATION
from orchestration.lineage.extract import expressions, functions, parser, pivots
from orchestration.lineage.extract.catalog import SqlTable, folded
from orchestration.lineage.extract.flow import Flow, ResultColumn, ResultSet, combine, either
from orchestration.lineage.extract.parser import Syntax, parts, understood
from orchestration.lineage.extract.scope import FromClause, QueryContext, SelectScope

_KEYS = {
    kind: parts(f"sample column_name_alias {names}")
    for kind, names in {
        "EMPTY": "",
        "BASE_TABLE": "table_name schema_name catalog_name qualified_name",
        "SUBQUERY": "subquery",
        "EXPRESSION_LIST": "values expected_names expected_types",
        "TABLE_FUNCTION": "function with_ordinality",
        "JOIN": "left right condition join_type ref_type using_columns is_implicit "
        "ranking_expression nearest_count nearest_approx nearest_order_type",
        "PIVOT": "source aggregates pivots groups unpivot_names include_nulls",
    }.items()
}
_JOIN_TYPES = ("INNER", "LEFT", "RIGHT", "FULL", "OUTER", "SEMI", "ANTI")
_JOIN_FORMS = ("REGULAR", "CROSS", "NATURAL", "ASOF", "POSITIONAL", "NEAREST")
_JSON_COLUMNS = ("key", "value", "type", "atom", "id", "parent", "fullkey", "path")
_FILE_READERS = frozenset(
    {"read_csv", "read_csv_auto", "read_parquet", "parquet_scan"}
    | {"read_json", "read_json_auto", "read_ndjson", "read_ndjson_auto"}
)
_GENERATORS = {
    "unnest": ("unnest",),
    "range": ("range",),
    "generate_series": ("generate_series",),
    "json_each": _JSON_COLUMNS,
    "json_tree": _JSON_COLUMNS,
}


def trace(node: Syntax, context: QueryContext) -> FromClause:
    kind = node["type"]
    if kind not in _KEYS:
        raise Untraceable(f"The SQL reads from something that is not understood ({kind}).")
    understood(node, _KEYS[kind])
    match kind:
        case "EMPTY":
            return FromClause()
        case "JOIN":
            return _join(node, context)
        case "TABLE_FUNCTION":
            return (_table_function if context.tracing.has_macros else _unnest_or_lateral)(node, context)
        case "BASE_TABLE":
            return _bound(node, context, _table(node, context), node["table_name"])
        case "SUBQUERY":
            return _bound(node, context, context.trace(node["subquery"]["node"], context), "unnamed_subquery")
        case "PIVOT":
            scope = SelectScope(trace(node["source"], context), context)
            return _bound(node, context, pivots.trace(node, scope), "")
    return _bound(node, context, _values(node, context), "")


def _bound(node: Syntax, context: QueryContext, relation: ResultSet, name: str) -> FromClause:
    """Put a result set in a FROM clause, under its alias or else under `name`."""
    aliases, numbered = node.get("column_name_alias", []), context.tracing.numbers_repeated_names
    return FromClause.of(node.get("alias", name), relation.renamed(aliases, numbered=numbered))


def _table(node: Syntax, context: QueryContext) -> ResultSet:
    path = tuple(node["qualified_name"]["path"])
    is_recurring = context.tracing.has_recurring_tables and folded(path[:-1]) == ("recurring",)
    cte = context.ctes.get(path[-1].lower()) if len(path) == 1 or is_recurring else None
    if isinstance(cte, Untraceable):
        raise Untraceable(*cte.args)
    return cte or context.catalog.table(path).relation()


def _values(node: Syntax, context: QueryContext) -> ResultSet:
    scope = SelectScope(FromClause(), context)
    rows = [[expressions.trace(cell, scope) for cell in row] for row in node["values"]]
    flows = [either(list(cells)) for cells in zip(*rows, strict=False)]
    prefix = context.tracing.values_prefix
    return ResultSet([ResultColumn(f"{prefix}{number}", flow) for number, flow in enumerate(flows)])


def _table_function(node: Syntax, context: QueryContext) -> FromClause:
    call = node["function"]
    name = call["function_name"].lower()
    scope = SelectScope(FromClause(), context)
    if macros := context.catalog.macros(name, is_table=True):
        macro, *others = functions.overloads(macros, call)
        if others:
            raise Untraceable(f"The table macro {name}() has several overloads that fit the call.")
        relation = context.trace(parser.parse(macro.definition), functions.macro_context(macro, call, scope))
        inputs = relation.rows
    elif name in _GENERATORS and call.get("arguments"):
        values = [expressions.trace(argument, scope) for argument in functions.arguments(call)]
        value = values[0].item() if name == "unnest" else combine(values, TRANSFORMATION)
        inputs = combine(values, JOIN)
        relation = ResultSet([ResultColumn(column, value) for column in _GENERATORS[name]], inputs)
    elif name in _FILE_READERS and (file := _file(call, context)):
        return _bound(node, context, file.relation(), name)
    else:
        raise Untraceable(f"The SQL reads from {name}(), whose inputs are not known.")

    columns = list(relation.columns)
    if node.get("with_ordinality") == "WITH_ORDINALITY":
        columns.append(ResultColumn("ordinality", inputs))
    # An alias with no column list also names a generator's one column, which keeps its old name too.
    has_bare_alias = "alias" in node and "column_name_alias" not in node
    renames = has_bare_alias and not macros and len(relation.columns) == 1
    if renames:
        columns[0] = replace(columns[0], name=node["alias"])
    source = _bound(node, context, ResultSet(columns, relation.rows), name)
    if renames:
        source.bindings[0].by_name.setdefault(name, columns[0])
    return source


def _unnest_or_lateral(node: Syntax, context: QueryContext) -> FromClause:
    """Trace LATERAL or a standard UNNEST, which gives a column for each field of an array's rows and two for a map."""
    given = functions.arguments(node["function"])
    if node["function"]["function_name"].lower() != "unnest":
        return _bound(node, context, context.trace(given[0]["subquery"]["node"], context), "")
    values = [expressions.trace(argument, SelectScope(FromClause(), context)) for argument in given]
    inputs, has_ordinality = combine(values, JOIN), node.get("with_ordinality") == "WITH_ORDINALITY"
    items = [value.item() for value in values]
    columns = [
        ResultColumn(name, part) for item in items for name, part in (item.members or {"": item}).items()
    ]
    shapeless = [at for at, column in enumerate(columns) if not column.name]
    missing = len(node.get("column_name_alias", ())) - has_ordinality - len(columns)
    if shapeless and missing:
        if missing < 0 or len(shapeless) > 1:
            raise Untraceable(
                "The SQL has an UNNEST whose columns can't be told. Name them, and unnest each map alone."
            )
        columns[shapeless[0] : shapeless[0]] = [columns[shapeless[0]]] * missing
    return _bound(node, context, ResultSet(columns + [ResultColumn("", inputs)] * has_ordinality, inputs), "")


def _file(call: Syntax, context: QueryContext) -> SqlTable | None:
    given = functions.arguments(call)
    path = functions.constant(given[0]) if given else None
    return context.catalog.read_file(path, parser.render(call)) if path else None


def _join(node: Syntax, context: QueryContext) -> FromClause:
    kind, form = node["join_type"], node["ref_type"]
    if kind not in _JOIN_TYPES or form not in _JOIN_FORMS:
        raise Untraceable(f"The SQL has a join that is not understood ({form} {kind}).")
    left = trace(node["left"], context)
    is_lateral = context.tracing.joins_are_lateral or node["right"]["type"] == "TABLE_FUNCTION"
    right = trace(node["right"], SelectScope(left, context).nested() if is_lateral else context)
    joined = FromClause(left.bindings + right.bindings, left.star + right.star)
    tests = [node[key] for key in ("condition", "ranking_expression") if key in node]
    conditions = [expressions.trace(test, SelectScope(joined, context)) for test in tests]

    shared = [name.lower() for name in node.get("using_columns", ())]
    if form == "NATURAL":
        on_right = {column.name.lower() for column in right.relation().fixed("NATURAL JOIN")}
        shared = [c.name.lower() for c in left.relation().fixed("NATURAL JOIN") if c.name.lower() in on_right]
    dropped = set()
    for name in shared:
        (at, first), (other_at, second) = _shared(left, name), _shared(right, name)
        conditions += [first.value, second.value]
        joined.star[at] = (left.star[at][0], replace(first, value=_merged(kind, first.value, second.value)))
        dropped.add(len(left.star) + other_at)
    joined.star = [entry for at, entry in enumerate(joined.star) if at not in dropped]
    if context.tracing.using_columns_come_first:
        places = {name: at for at, name in enumerate(shared)}
        joined.star.sort(key=lambda entry: places.get(entry[1].name.lower(), len(places)))

    visible = left if kind in ("SEMI", "ANTI") else joined
    rows = combine((left.rows, right.rows, combine(conditions, JOIN)))
    return FromClause(visible.bindings, visible.star, rows)


def _shared(side: FromClause, name: str) -> tuple[int, ResultColumn]:
    found = [(at, column) for at, (_, column) in enumerate(side.star) if column.name.lower() == name]
    if len(found) != 1:
        raise Untraceable(f"The SQL joins on {name}, which is not one known column of each side.")
    return found[0]


def _merged(kind: str, left: Flow, right: Flow) -> Flow:
    if kind in ("FULL", "OUTER"):
        return combine((left, right), TRANSFORMATION)
    return right if kind == "RIGHT" else left
