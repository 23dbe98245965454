"""Field lineage, and the release gate built on it."""

from typing import Any

__all__ = ["column_lineage"]


def column_lineage(sql: str, schema: dict[str, dict[str, str]]) -> dict[str, Any]:
    """Trace one DuckDB query over `{table: {column: type}}`.

    Returns OpenLineage's `columnLineage` facet (`fields` and `dataset`) plus `unknown`, which gives the
    reason for each output that could not be traced. Such an output is left out of `fields`.
    Where not even the outputs' names can be told, `*` stands for them.
    """
    # Imported here, so that reading stored lineage does not pay for the extractor.
    from orchestration.lineage.extract.standalone import trace_standalone
    from orchestration.lineage.openlineage import column_lineage_facet

    traced = trace_standalone(sql, schema)
    return {**column_lineage_facet(traced, lambda table: ("weir", table)), "unknown": traced.unknown}
