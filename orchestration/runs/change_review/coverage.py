"""Finds the checks that read each column of a table that differs."""

from orchestration.lineage.edges import FILTER
from orchestration.lineage.tables import CheckLineage
from orchestration.runs.change_review.results import TableDiff
from orchestration.runs.change_review.version import ProjectVersion


def add_checks(after: ProjectVersion, entry: TableDiff) -> None:
    """Set each column's `checks`. A unit test reads none of the table's rows, so it does not count."""
    name, graph = entry.model, after.graph
    defined = {check.name: check for check in after.outline.checks if check.model == name}
    reads: dict[str, set[str] | None] = {
        check.name: {column.lower() for column in check.columns}
        for check in defined.values()
        if check.kind == "constraint"
    }
    kinds = {(result.model, result.name): result.kind for result in after.ledger.checks}
    for check in graph.checks([name]):
        if kinds.get((check.model, check.name), "unit") == "unit":
            continue
        own = defined.get(check.name) if check.model == name else None
        named = {column.lower() for column in own.columns} if own else set()
        # A test's `where` reads columns too, but does not check them.
        is_plain = named and named <= {column.name.lower() for column in entry.columns}
        reads[check.name] = named if is_plain else _columns_read(check, name)
    for column in entry.columns:
        found = [check for check, columns in reads.items() if column.name.lower() in (columns or ())]
        column.checks = found or (None if None in reads.values() or name not in graph else [])


def weakly_checked(after: ProjectVersion, entries: list[TableDiff]) -> tuple[list[str], list[str]]:
    """List the columns of models whose values changed with no check on them, and with none but `not_null`."""
    for_null = {check.name for check in after.outline.checks if check.test == "not_null"}
    checks = {
        f"{entry.model}.{column.name}": set(column.checks)
        for entry in entries
        if entry.model in after.tables and after.tables[entry.model].kind not in ("source", "seed")
        for column in entry.columns
        if column.checks is not None and column.values_differ and column.change != "removed"
    }
    return (
        [field for field, names in checks.items() if not names],
        [field for field, names in checks.items() if names and names <= for_null],
    )


def _columns_read(check: CheckLineage, table: str) -> set[str] | None:
    """A test fails by returning rows, whatever they hold. Only one that filters nothing goes by its values."""
    traced = check.traced
    if traced is None or traced.rows_unknown:
        return None
    edges = traced.rows
    if not any(edge.subtype == FILTER for edge in edges):
        if traced.unknown:
            return None
        edges = [edge for _, edge in traced.inputs()]
    return {edge.column.lower() for edge in edges if edge.table == table}
