"""Spares the checksum of a model that is shown to hold exactly its parent's rows."""

from sqlglot import exp

from orchestration.core.ledger import Measure
from orchestration.core.planner import Work
from orchestration.core.project import Node
from orchestration.engines.period_column import PeriodColumn
from orchestration.project.guards import TableNames
from orchestration.runs.candidate import Candidate
from orchestration.runs.measured_views import views_are_as_measured
from orchestration.sql.reads import find_reads
from orchestration.sql.row_order import holds_rows, may_break_ties
from orchestration.sql.statements import TableRead, parse, tokenize


def parents_measures(
    candidate: Candidate, names: TableNames, node: Node, work: Work
) -> dict[str, Measure] | None:
    """Return the parent's measures of the periods just built, if the model only filters it and drops no row."""
    database, sql = candidate.database, candidate.compiled.get(node.name)
    if not sql or node.whole_because or node.definition.own_statements:
        return None
    if not database.engine.capabilities.holds_every_table or len(node.parents) != 1:
        return None
    [name] = node.parents
    parent, own = candidate.ledger.tables.get(name), candidate.planner.table_of(node)
    if not (parent and parent.stored and parent.rows and parent.period):
        return None
    if (parent.period, parent.grain) != (node.period, node.grain):
        return None
    if parent.is_view and name not in candidate.planner.changes.built:
        return None
    if not views_are_as_measured(candidate, [name], _passes_rows_on):
        return None
    read = filtered_table(sql, database.dialect.name)
    if not (read and (found := names.find(read)) and found.name == name):
        return None
    column = PeriodColumn.of(parent)
    if not column or candidate.zone_was_set or database.columns(node.relation) != parent.columns:
        return None
    is_whole = work.whole or not own or own.columns != parent.columns
    parts = {p: part for p, part in parent.slices.items() if part.rows and (is_whole or p in work.periods)}
    where = "true" if is_whole else column.within(work.periods)
    [(rows,)] = database.fetch(f"select count(*) from {node.relation} where {where}")
    if rows != sum(part.rows for part in parts.values()):
        return None
    return {period: Measure(part.rows, part.checksum) for period, part in parts.items()}


def _passes_rows_on(sql: str) -> bool:
    """Whether each row comes of one row alone. A sum of floats, for one, differs from one reading to the next."""
    return len(find_reads(sql).tables) == 1 and not (holds_rows(sql) or may_break_ties(sql))


def filtered_table(sql: str, dialect: str) -> TableRead | None:
    """Name the table, if the query only picks rows and columns of one, each once and under its own name."""
    tree = parse(sql, tokenize(sql, dialect) or [], dialect)
    if not isinstance(tree, exp.Select) or not _has_only(tree, "expressions", "from_", "where"):
        return None
    table = tree.args["from_"].this if tree.args.get("from_") else None
    if not (isinstance(table, exp.Table) and isinstance(table.this, exp.Identifier)):
        return None
    items = tree.expressions
    is_star = len(items) == 1 and isinstance(items[0], exp.Star) and _has_only(items[0])
    picked = {
        item.name.lower()
        for item in items
        if isinstance(item, exp.Column) and isinstance(item.this, exp.Identifier) and _has_only(item, "this")
    }
    is_plain = _has_only(table, "this", "db", "catalog") and (is_star or len(picked) == len(items))
    return TableRead(table.catalog, table.db, table.name) if is_plain else None


def _has_only(node: exp.Expr, *parts: str) -> bool:
    return all(name in parts for name, value in node.args.items() if value)
