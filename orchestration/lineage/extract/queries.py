"""Traces a query: SELECT, set operations and CTEs."""

from dataclasses import replace

from orchestration.engines.tracing import Untraceable
from orchestration.lineage.edges import FILTER, GROUP_BY, JOIN, SORT
from orchestration.lineage.extract import expressions, sources, stars
from orchestration.lineage.extract.flow import Flow, ResultColumn, ResultSet, combine, either
from orchestration.lineage.extract.influences import Influence, separated
from orchestration.lineage.extract.parser import Syntax, parts, understood
from orchestration.lineage.extract.scope import FromClause, QueryContext, SelectScope

_SELECT = parts(
    "modifiers cte_map select_list from_table where_clause group_expressions group_sets aggregate_handling "
    "having qualify sample"
)
_SET_OPERATION = parts("modifiers cte_map setop_type setop_all children")
_RECURSION = parts("modifiers cte_map cte_name union_all left right aliases key_targets")
_CTE = parts("aliases materialized query_node key_targets")
_MODIFIER = parts("orders distinct_on_targets limit offset limit_type")
_MAX_ROUNDS = 200


def trace(node: Syntax, context: QueryContext) -> ResultSet:
    context = _with_ctes(node, context)
    match node["type"]:
        case "SELECT_NODE":
            understood(node, _SELECT)
            return _select(node, context)
        case "SET_OPERATION_NODE":
            understood(node, _SET_OPERATION)
            return _set_operation(node, context)
        case "RECURSIVE_CTE_NODE":
            understood(node, _RECURSION)
            return _recursion(node, context)
    raise Untraceable(f"The SQL has a query that is not understood ({node['type']}).")


def _with_ctes(node: Syntax, context: QueryContext) -> QueryContext:
    for entry in node.get("cte_map", {}).get("map", ()):
        cte = entry["value"]
        traced: ResultSet | Untraceable
        try:
            understood(cte, _CTE)
            traced = trace(cte["query_node"], context)
            traced = traced.renamed(cte.get("aliases", []), numbered=context.tracing.numbers_repeated_names)
        except Untraceable as reason:
            traced = reason  # it matters only to a query that reads this CTE
        context = replace(context, ctes={**context.ctes, entry["key"].lower(): traced})
    return context


def _select(node: Syntax, context: QueryContext) -> ResultSet:
    items, influences = separated(node["select_list"], context.influences)
    source = sources.trace(node["from_table"], context)
    for influence in influences:
        source = source.influenced(influence) if influence.target == "sources" else source
    scope = SelectScope(source, context)
    columns: list[ResultColumn] = []
    is_form_fixed = "group_expressions" in node
    for item, own in items:
        expanded = _item(item, own, scope)
        is_form_fixed |= not own and any(column.value.edges for column in expanded)
        columns += expanded
        if "alias" in item:
            scope.aliases.update((column.name.lower(), column.value) for column in expanded)

    if node["aggregate_handling"] == "FORCE_AGGREGATES":
        keys, is_form_fixed = list(scope.ungrouped), False
    else:
        keys = [_key(key, columns, scope) for key in node.get("group_expressions", ())]
    rows = [scope.source.rows, combine(keys, GROUP_BY)]
    if "where_clause" in node:
        rows.append(expressions.trace(node["where_clause"], scope).through(FILTER))
    if "having" in node:
        scope.grouped_by = keys
        rows.append(expressions.trace(node["having"], scope).through(FILTER))
        scope.grouped_by = None
    if "qualify" in node:
        rows.append(expressions.trace(node["qualify"], scope).through(FILTER))
    rows += _modifiers(node, columns, scope)
    rows.append(combine(scope.unnested, JOIN))
    rows += (each.as_filter for each in influences if not (each.target == "form" and is_form_fixed))
    return ResultSet(columns, combine(rows))


def _item(node: Syntax, influences: list[Influence], scope: SelectScope) -> list[ResultColumn]:
    """Trace a select list's item. What influences it also bears on the rows if it is a key, or is unnested."""
    keys, lists = len(scope.ungrouped), len(scope.unnested)
    columns = stars.select_item(node, scope)
    for influence in influences:
        columns = list(map(influence.on, columns))
        scope.ungrouped += [influence.flow] if len(scope.ungrouped) > keys else []
        scope.unnested += [influence.flow] if len(scope.unnested) > lists else []
    return columns


def _key(node: Syntax, columns: list[ResultColumn], scope: SelectScope) -> Flow:
    """Trace a key of GROUP BY or ORDER BY, where `1` or `#1` stands for an output."""
    if node["class"] == "POSITIONAL_REFERENCE":
        number = node["index"]
    elif node["class"] == "CONSTANT" and node["literal"]["kind"] == "INTEGER":
        number = int(node["literal"]["text"])
    else:
        return expressions.trace(node, scope)
    if not 0 < number <= len(ResultSet(columns).fixed("A column number")):
        raise Untraceable(f"The SQL refers to output {number}, and there are {len(columns)}.")
    return columns[number - 1].value


def _modifiers(node: Syntax, columns: list[ResultColumn], scope: SelectScope) -> list[Flow]:
    """Trace DISTINCT, ORDER BY and LIMIT, which add to the inputs of the rows."""
    rows = []
    scope.outputs = {column.name.lower(): column.value for column in columns if not column.guessed}
    for modifier in node.get("modifiers", ()):
        understood(modifier, _MODIFIER)
        match modifier["type"]:
            case "DISTINCT_MODIFIER":
                keys = [_order_key(key, columns, scope) for key in modifier.get("distinct_on_targets", ())]
                rows.append(combine(keys or [column.value for column in columns], GROUP_BY))
            case "ORDER_MODIFIER":
                keys = [_order_key(order["expression"], columns, scope) for order in modifier["orders"]]
                rows.append(combine(keys, SORT))
            case "LIMIT_MODIFIER" | "LIMIT_PERCENT_MODIFIER":
                bounds = [modifier[bound] for bound in ("limit", "offset") if bound in modifier]
                rows.append(expressions.trace_all(bounds, scope, FILTER))
            case other:
                raise Untraceable(f"The SQL has a clause that is not understood ({other}).")
    return rows


def _order_key(node: Syntax, columns: list[ResultColumn], scope: SelectScope) -> Flow:
    """Trace a key of ORDER BY or DISTINCT ON, where an output's name wins over an input's."""
    if node["class"] == "COLLATE":
        node = node["child"]
    if node["class"] == "STAR" and node.get("columns") and parts("columns").issuperset(node):
        return combine(column.value for column in columns)
    if node["class"] == "COLUMN_REF" and len(node["column_names"]) == 1:
        name = node["column_names"][0].lower()
        if name in scope.aliases:
            return scope.aliases[name]
        if named := [column.value for column in columns if column.name.lower() == name]:
            return combine(named)
    return _key(node, columns, scope)


def _set_operation(node: Syntax, context: QueryContext) -> ResultSet:
    sides = [trace(child, context) for child in node["children"]]
    kind = node["setop_type"]
    keeps_duplicates = node.get("setop_all", True)
    rows = [side.rows for side in sides]
    if kind == "UNION_BY_NAME":
        columns = _by_name(sides)
    elif kind == "UNION":
        columns = _by_position(sides)
    elif kind in ("EXCEPT", "INTERSECT"):
        aligned = _by_position(sides)
        columns = aligned if kind == "INTERSECT" else sides[0].columns
        compared = sides if keeps_duplicates else sides[1:]
        rows.append(combine((column.value for side in compared for column in side.columns), FILTER))
    else:
        raise Untraceable(f"The SQL has a set operation that is not understood ({kind}).")
    if not keeps_duplicates:
        rows.append(combine((column.value for column in columns), GROUP_BY))
    return _finished(node, ResultSet(columns, combine(rows)), sides, context)


def _finished(node: Syntax, relation: ResultSet, sides: list[ResultSet], context: QueryContext) -> ResultSet:
    """Apply a set operation's own modifiers, which may name an output as any side does."""
    if "modifiers" not in node:
        return relation
    scope = SelectScope(FromClause.of("", relation.renamed([])), context)
    if node.get("setop_type") != "UNION_BY_NAME":
        for side in reversed(sides):
            pairs = zip(side.columns, relation.columns, strict=True)
            scope.aliases.update((own.name.lower(), column.value) for own, column in pairs)
    return ResultSet(relation.columns, combine([relation.rows, *_modifiers(node, relation.columns, scope)]))


def _by_position(sides: list[ResultSet]) -> list[ResultColumn]:
    lists = [side.fixed("A set operation") for side in sides]
    if len({len(columns) for columns in lists}) > 1:
        raise Untraceable("The sides of a set operation have different numbers of known columns.")
    return [replace(same[0], value=either([c.value for c in same])) for same in zip(*lists, strict=True)]


def _by_name(sides: list[ResultSet]) -> list[ResultColumn]:
    named: dict[str, list[ResultColumn]] = {}
    for side in sides:
        for column in side.fixed("A set operation"):
            named.setdefault(column.name.lower(), []).append(column)
    return [replace(same[0], value=either([c.value for c in same])) for same in named.values()]


def _recursion(node: Syntax, context: QueryContext) -> ResultSet:
    """Apply the recursive step until it finds no further edge."""
    if any(key["class"] != "COLUMN_REF" for key in node.get("key_targets", ())):
        raise Untraceable("The SQL has a USING KEY with aggregates, which is not understood.")
    current = trace(node["left"], context).renamed(node.get("aliases", []))
    for _ in range(_MAX_ROUNDS):
        ctes = {**context.ctes, node["cte_name"].lower(): current}
        step = trace(node["right"], replace(context, ctes=ctes))
        columns = _by_position([current, step])
        scope = SelectScope(FromClause.of(node["cte_name"], ResultSet(columns)), context)
        keys = [expressions.trace(key, scope) for key in node.get("key_targets", ())]
        if not keys and not node.get("union_all"):
            keys = [column.value for column in columns]
        following = ResultSet(columns, combine((current.rows, step.rows, combine(keys, GROUP_BY))))
        if following == current:
            return _finished(node, current, [current], context)
        current = following
    raise Untraceable(f"The edges of the recursive CTE {node['cte_name']} did not settle.")
