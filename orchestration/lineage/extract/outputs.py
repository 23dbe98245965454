"""Traces a query's outputs, and checks them against the names that the database gives them."""

from collections.abc import Callable, Iterable, Mapping

from orchestration.engines.tracing import Untraceable
from orchestration.lineage.edges import UNNAMED, Edge, Traced
from orchestration.lineage.extract import parser, pivots, queries
from orchestration.lineage.extract.catalog import SqlCatalog
from orchestration.lineage.extract.flow import Flow, ResultColumn, ResultSet
from orchestration.lineage.extract.influences import Influence
from orchestration.lineage.extract.parser import Syntax
from orchestration.lineage.extract.scope import QueryContext

_DISAGREES = "The outputs that were traced are not the ones that the database reports."


def trace_sql(
    sql: str,
    catalog: SqlCatalog,
    outputs: list[str] | None = None,
    around: Callable[[str], str] = lambda sql: sql,
    influences: Mapping[str, Influence] | None = None,
) -> Traced:
    """Trace a query. `outputs` are the columns of the table that it fills, in any order.

    `around` puts it inside another query, which is in DuckDB's SQL on every engine.
    """
    with parser.in_use():
        try:
            tree = parse(around(catalog.tracing.restate(sql)))
            return matched(trace_tree(tree, catalog, influences), outputs, exact=False)
        except Untraceable as reason:
            return Traced.opaque(outputs or [], str(reason))


def parse(sql: str) -> Syntax:
    try:
        return parser.parse(sql)
    except Untraceable as reason:
        if "pivot" not in sql.lower() or "plain query" not in str(reason):
            raise
    return parser.parse(pivots.with_fixed_lists(sql))


def trace_tree(
    tree: Syntax, catalog: SqlCatalog, influences: Mapping[str, Influence] | None = None
) -> ResultSet:
    try:
        return queries.trace(tree, QueryContext(catalog, queries.trace, influences=influences or {})).renamed(
            []
        )
    except RecursionError:
        raise Untraceable("The SQL nests too deeply.") from None
    except (LookupError, TypeError, ValueError) as error:
        # A node without a part that it always had: a call with too few arguments, or a newer DuckDB.
        raise Untraceable(f"The SQL has a construct that is not understood ({error!r}).") from None


def matched(relation: ResultSet, outputs: list[str] | None, *, exact: bool) -> Traced:
    """Pair traced columns with real ones. Unless `exact`, a table may have more of them, or fewer."""
    values = _paired(relation.columns, outputs, exact)
    if relation.rows.unknown:
        return Traced.opaque(list(values), relation.rows.unknown)
    written = {column.name.lower() for column in relation.columns}
    has_pivot = any(column.many for column in relation.columns)
    return Traced(
        named_by_data=sorted(name for name in values if has_pivot and name.lower() not in written),
        fields={name: _sorted(value.edges) for name, value in values.items() if not value.unknown},
        rows=_sorted(relation.rows.edges),
        unknown={name: value.unknown for name, value in values.items() if value.unknown},
    )


def _paired(columns: list[ResultColumn], outputs: list[str] | None, exact: bool) -> dict[str, Flow]:
    many = [column for column in columns if column.many]
    if outputs is None or (many and exact):
        from_data = Flow(unknown="A PIVOT names these columns from the data.")
        return {UNNAMED if c.many else c.name: from_data if c.many else c.value for c in columns}
    if len(many) > 1:
        raise Untraceable("The SQL has several sets of columns that a PIVOT names from the data.")
    if not many and len(columns) == len(outputs):
        pairs = list(zip(outputs, columns, strict=True))
        known = {column.name.lower() for column in columns}
        if all(
            c.name.lower() == name.lower() or (c.guessed and name.lower() not in known) for name, c in pairs
        ):
            return {name: column.value for name, column in pairs}
    by_name = {column.name.lower(): column.value for column in columns}
    missing = by_name.keys() - {name.lower() for name in outputs} - {UNNAMED}
    # A traced column that the table lacks, beside one of the table's that was not traced, is a misreading.
    if exact or (missing and any(name.lower() not in by_name for name in outputs)):
        raise Untraceable(_DISAGREES)
    other = many[0].value if many else Flow(unknown="The table has this column, but its query does not.")
    return {name: by_name.get(name.lower(), other) for name in outputs}


def _sorted(edges: Iterable[Edge]) -> list[Edge]:
    """Sort the edges. An input that arrives both masked and plain counts as plain."""
    found = set(edges)
    return sorted(edge for edge in found if not (edge.masking and edge._replace(masking=False) in found))
