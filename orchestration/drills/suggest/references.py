"""Finds the columns that refer to a table's rows. That their values are among its keys may be chance, so is no sign."""

from collections.abc import Iterator

from orchestration.core import graph
from orchestration.core.project import Node
from orchestration.drills.suggest.comparisons import find_comparisons
from orchestration.drills.suggest.inputs import reading_given
from orchestration.drills.suggest.tables import Tables, entity_of, is_table_of
from orchestration.lineage.edges import Field


def referring_columns(tables: Tables, table: str, key: str) -> list[Field]:
    """List the columns that some model joins with the key, and then those that are named after the table."""
    project = tables.project
    readers = graph.reach(project.children, [table])
    joins = (pair for node in project.models if node.name in readers for pair in _joins(tables, node))
    joined = sorted({other for own, other in joins if own == (table, key)})
    named = [
        (node.name, column.lower())
        for node in project.nodes.values()
        if node.kind in ("source", "seed")
        for column, _ in tables.columns(node.name)
        if (entity := entity_of(column)) and is_table_of(table, entity)
    ]
    # Between two keys, nothing says which table may have rows that the other lacks.
    return [field for field in dict.fromkeys([*joined, *named]) if tables.identity(field[0]) != field[1]]


def _joins(tables: Tables, node: Node) -> Iterator[tuple[Field, Field]]:
    sql = node.sql or tables.baseline.compiled.get(node.name)
    if not sql or node.language != "sql":
        return
    parents = {f"weir_given_{n}": tables.project.nodes[parent] for n, parent in enumerate(node.parents)}
    parents = {name: parent for name, parent in parents.items() if tables.columns(parent.name)}
    sql = reading_given(sql, {name: tables.properties.reference(p.unique_id) for name, p in parents.items()})
    columns = {name: [column for column, _ in tables.columns(p.name)] for name, p in parents.items()}
    for left, right in find_comparisons(sql, columns, tables.baseline.database.dialect.name).joins:
        yield tables.root(parents[left[0]].name, left[1]), tables.root(parents[right[0]].name, right[1])
