"""Column lineage on each materialization."""

from typing import Any

import dagster as dg

from orchestration.core.ledger import Ledger
from orchestration.lineage.edges import ROWS
from orchestration.lineage.graph import DOCUMENT, FieldGraph


def asset_metadata(ledger: Ledger, name: str) -> dict[str, Any]:
    """Dagster's edges have no type, so the inputs of a column's value and of its rows are given alike."""
    if DOCUMENT not in ledger.documents:
        return {}
    table = FieldGraph(ledger.documents[DOCUMENT]).table(name)
    if table.is_source:
        return {}
    traced = table.traced
    inputs = {
        column: [
            dg.TableColumnDep(dg.AssetKey(ledger.tables[source].asset_key), input_column)
            for source, input_column in sorted({edge[:2] for edge in (*edges, *traced.rows)})
            if input_column != ROWS and source in ledger.tables
        ]
        for column, edges in traced.fields.items()
    }
    metadata: dict[str, Any] = {"dagster/column_lineage": dg.TableColumnLineage(inputs)}
    if traced.unknown:
        metadata["unknown_lineage"] = {"owner": table.owner, "columns": traced.unknown}
    return metadata
