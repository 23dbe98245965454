"""Traces PIVOT and UNPIVOT."""

from itertools import product

from orchestration.engines.tracing import Untraceable
from orchestration.lineage.edges import CONDITIONAL, FILTER, GROUP_BY, UNNAMED
from orchestration.lineage.extract import expressions, functions, parser, stars
from orchestration.lineage.extract.flow import CONSTANT, ResultColumn, ResultSet, combine, either
from orchestration.lineage.extract.parser import Syntax, parts, understood
from orchestration.lineage.extract.scope import SelectScope

_PIVOT = parts("pivot_expressions entries pivot_enum unpivot_names")
_FROM_DATA = "<named by the data>"


def trace(node: Syntax, scope: SelectScope) -> ResultSet:
    scope.source.relation().fixed("A second PIVOT or UNPIVOT")
    for pivot in node["pivots"]:
        understood(pivot, _PIVOT)
    return _unpivot(node, scope) if "unpivot_names" in node else _pivot(node, scope)


def _pivot(node: Syntax, scope: SelectScope) -> ResultSet:
    on = [expression for pivot in node["pivots"] for expression in pivot["pivot_expressions"]]
    condition = expressions.trace_all(on, scope, CONDITIONAL)
    aggregates = node.get("aggregates", [])
    cells = [combine((expressions.trace(a, scope), condition)) for a in aggregates] or [condition]
    if "groups" in node:
        keys = [ResultColumn(name, scope.resolve([name])) for name in node["groups"]]
    else:
        keys = _others(scope, [on, aggregates])
    rows = combine((scope.source.rows, combine((key.value for key in keys), GROUP_BY)))

    labels = [
        [_label(entry) for entry in pivot.get("entries", ())] or [_FROM_DATA] for pivot in node["pivots"]
    ]
    if [_FROM_DATA] in labels:
        return ResultSet([*keys, ResultColumn(UNNAMED, combine(cells), many=True)], rows)
    suffixes = [
        f"_{a.get('alias') or parser.render(a)}" if len(aggregates) > 1 or "alias" in a else ""
        for a in aggregates
    ]
    columns = [
        ResultColumn("_".join(label) + suffix, cell, guessed=True)
        for label in product(*labels)
        for suffix, cell in zip(suffixes or [""], cells, strict=True)
    ]
    return ResultSet(keys + columns, rows)


def _label(entry: Syntax) -> str:
    """Name the column that one entry of a PIVOT's IN list makes."""

    def text(item: Syntax) -> str:
        if item["class"] == "COLUMN_REF":
            return item["column_names"][-1]
        return parser.evaluate(f"coalesce(({parser.render(item)})::varchar, 'NULL')")

    return entry["alias"] if "alias" in entry else "_".join(map(text, _items(entry)))


def _items(entry: Syntax) -> list[Syntax]:
    if "star_expr" not in entry:
        raise Untraceable("The SQL has a PIVOT or UNPIVOT list that is not understood.")
    expression = entry["star_expr"]
    return functions.arguments(expression) if expression.get("function_name") == "row" else [expression]


def _unpivot(node: Syntax, scope: SelectScope) -> ResultSet:
    [pivot] = node["pivots"]
    names = node["unpivot_names"]
    stacked: list[list[ResultColumn]] = []
    consumed: set[str] = set()
    for entry in pivot["entries"]:
        columns = [column for item in _items(entry) for column in stars.select_item(item, scope)]
        stacked += [[column] for column in columns] if len(names) == 1 else [columns]
        if not _mentioned(entry):
            consumed.update(column.name.lower() for column in columns)
    if any(len(group) != len(names) for group in stacked):
        raise Untraceable("The SQL has an UNPIVOT list that is not understood.")
    values = [
        ResultColumn(name, either([group[at].value for group in stacked])) for at, name in enumerate(names)
    ]
    kept = [column for column in _others(scope, pivot["entries"]) if column.name.lower() not in consumed]
    labels = [ResultColumn(name, CONSTANT) for name in pivot["unpivot_names"]]
    dropping_nulls = CONSTANT if node.get("include_nulls") else combine((c.value for c in values), FILTER)
    return ResultSet(kept + labels + values, combine((scope.source.rows, dropping_nulls)))


def _others(scope: SelectScope, tree: object) -> list[ResultColumn]:
    """List the source's columns that these expressions do not name."""
    mentioned = _mentioned(tree)
    return [column for _, column in scope.source.star if column.name.lower() not in mentioned]


def _mentioned(tree: object) -> set[str]:
    if isinstance(tree, dict):
        if tree.get("class") == "COLUMN_REF":
            return {tree["column_names"][-1].lower()}
        tree = [] if tree.get("class") == "STAR" else list(tree.values())
    return set().union(*map(_mentioned, tree)) if isinstance(tree, list) else set()


def with_fixed_lists(sql: str) -> str:
    """Give each PIVOT that takes its columns from the data a list that says so.

    DuckDB's parser turns such a PIVOT into several statements, which it will not serialize.
    """
    import sqlglot
    from sqlglot import exp

    try:
        [tree] = [statement for statement in sqlglot.parse(sql, read="duckdb") if statement]
        for pivot in tree.find_all(exp.Pivot):
            if pivot.unpivot or not pivot.this:
                continue
            for on in list(pivot.expressions):
                if not isinstance(on, exp.In):
                    on.replace(exp.In(this=on.copy(), expressions=[exp.Literal.string(_FROM_DATA)]))
        return tree.sql("duckdb", unsupported_level=sqlglot.ErrorLevel.RAISE)
    except (sqlglot.errors.SqlglotError, ValueError):
        raise Untraceable("The SQL has a PIVOT that is not understood.") from None
