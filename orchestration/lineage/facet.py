"""OpenLineage's `columnLineage` facet."""

from collections.abc import Callable, Iterable
from typing import Any

from orchestration.lineage.edges import DIRECT, ROWS, Edge, Traced

PRODUCER = "pkg:pypi/dagster-weir"

Locate = Callable[[str], tuple[str, str]]
"""From a table to its OpenLineage namespace and name."""


def facet(kind: str, version: str, **content: Any) -> dict[str, Any]:
    url = f"https://openlineage.io/spec/facets/{version}/{kind}.json#/$defs/{kind}"
    return {"_producer": PRODUCER, "_schemaURL": url, **content}


def column_lineage_facet(traced: Traced, locate: Locate) -> dict[str, Any]:
    fields = {name: {"inputFields": _inputs(e, locate)} for name, e in traced.fields.items()}
    dataset = _inputs(traced.rows, locate)
    return facet("ColumnLineageDatasetFacet", "1-2-0", fields=fields, dataset=dataset)


def _inputs(edges: Iterable[Edge], locate: Locate) -> list[dict[str, Any]]:
    inputs: dict[tuple[str, str], dict[str, Any]] = {}
    for table, column, subtype, masking in edges:
        if column == ROWS:
            continue
        if (table, column) not in inputs:
            namespace, name = locate(table)
            inputs[table, column] = {
                "namespace": namespace,
                "name": name,
                "field": column,
                "transformations": [],
            }
        kind = "DIRECT" if subtype in DIRECT else "INDIRECT"
        inputs[table, column]["transformations"].append(
            {"type": kind, "subtype": subtype, "description": "", "masking": masking}
        )
    return list(inputs.values())
