"""Writes OpenLineage's `columnLineage` facet."""

from collections.abc import Callable, Iterable
from typing import Any

from orchestration.lineage.edges import ROWS, Edge, Field, Traced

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
    transformations: dict[Field, list[dict[str, Any]]] = {}
    for edge in (edge for edge in edges if edge.column != ROWS):
        described = {"type": edge.type, "subtype": edge.subtype, "description": "", "masking": edge.masking}
        transformations.setdefault(edge.source, []).append(described)
    inputs = []
    for (table, column), found in transformations.items():
        namespace, name = locate(table)
        inputs.append({"namespace": namespace, "name": name, "field": column, "transformations": found})
    return inputs
