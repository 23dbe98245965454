"""Reads the edges that an owner declares for outputs that can't be extracted."""

from collections.abc import Mapping

from orchestration.config.settings import DeclaredLineage
from orchestration.errors import WeirError, did_you_mean
from orchestration.lineage.edges import DIRECT, ROWS, Edge, Traced
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.tables import TableLineage


def declared_edges(
    given: DeclaredLineage, table: TableLineage, parents: list[TableLineage], place: str
) -> Traced:
    """Turn a declaration into edges. Raises a WeirError if it names what the model does not have or read."""
    inputs = FieldGraph.of(parents)

    def refuse(cause: str, fix: str | None) -> WeirError:
        return WeirError(f"meta.weir.lineage of {table.name}: {cause}", place=place, fix=fix)

    def edges(listed: Mapping[str, list[str]]) -> list[Edge]:
        found = set()
        for name, subtypes in listed.items():
            try:
                field = inputs.field(name)
            except WeirError as error:
                raise refuse(f"'{name}' is not a column of a table that it reads.", error.fix) from None
            if not subtypes:
                raise refuse(f"'{name}' has no subtype.", "Give one, such as IDENTITY or FILTER.")
            found |= {Edge(*field, subtype) for subtype in subtypes}
        return sorted(found)

    if given.rows is None and table.extracted.rows_unknown:
        raise refuse(
            "it does not say what decides the rows.", "Add `rows:` with those inputs, or `rows: {}`."
        )
    rows = edges(given.rows or {})
    if direct := [edge for edge in rows if edge.subtype in DIRECT]:
        raise refuse(
            f"{direct[0].subtype} is not a way to decide rows.", "Use FILTER, JOIN, GROUP_BY or SORT."
        )
    fields = {}
    for name, listed in given.columns.items():
        if (column := table.column_named(name)) is None:
            raise refuse(f"the model has no column '{name}'.", did_you_mean(name, table.columns))
        fields[column] = edges(listed)
    return Traced(fields, sorted([*rows, *(Edge(parent.name, ROWS, ROWS) for parent in parents)]))
