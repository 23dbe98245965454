"""Writes a generation's lineage as OpenLineage run events: a START and a COMPLETE for each model."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from orchestration.core.ledger import Build, Ledger
from orchestration.engines.warehouse import Generation
from orchestration.lineage.edges import ROWS, Edge, Field, Traced
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.openlineage_names import Names
from orchestration.lineage.secret_names import SecretNames
from orchestration.lineage.tables import TableLineage

_PRODUCER = "pkg:pypi/dagster-weir"
_RUN_EVENT = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"
_BASE_FACET = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/BaseFacet"

Locate = Callable[[str], tuple[str, str]]
"""From a table to its OpenLineage namespace and name."""


def events(
    graph: FieldGraph, ledger: Ledger, namespace: str, generation: Generation | None = None
) -> Iterator[dict[str, Any]]:
    """Yield the events. `namespace` is that of the jobs, and of each dataset that no server names."""
    return named_events(graph, ledger, Names(ledger, namespace, generation))


def named_events(graph: FieldGraph, ledger: Ledger, names: Names) -> Iterator[dict[str, Any]]:
    secret = SecretNames(graph)

    def dataset(table: TableLineage) -> dict[str, Any]:
        fields = [
            {"name": secret.column(table.name, name), "type": data_type}
            for name, data_type in table.columns.items()
        ]
        facets = {"schema": _facet("SchemaDatasetFacet", "1-2-0", fields=fields)}
        if stored := ledger.tables.get(table.name):
            facets["version"] = _facet("DatasetVersionDatasetFacet", "1-0-1", datasetVersion=stored.checksum)
        place, name = names.dataset(table.name)
        return {"namespace": place, "name": name, "facets": facets}

    for table in graph:
        if table.is_source:
            continue
        output = dataset(table)
        lineage = output["facets"]["columnLineage"] = column_lineage_facet(
            _with_placeholders(table.traced, secret), names.dataset
        )
        _mark_declared(lineage, table)
        lineage["fields"] = {secret.column(table.name, name): its for name, its in lineage["fields"].items()}
        build = _build_of(table.name, ledger)
        event = {
            "producer": _PRODUCER,
            "schemaURL": _RUN_EVENT,
            "run": _run(table, ledger, build, secret),
            "job": {"namespace": names.namespace, "name": names.job(table.name)},
            "inputs": [dataset(graph.table(name)) for name in sorted(table.inputs)],
        }
        yield {"eventType": "START", "eventTime": build.started_at, **event, "outputs": [dataset(table)]}
        yield {"eventType": "COMPLETE", "eventTime": build.finished_at, **event, "outputs": [output]}


def _with_placeholders(traced: Traced, secret: SecretNames) -> Traced:
    """Mask the names of the inputs."""

    def shown(edges: list[Edge]) -> list[Edge]:
        return [edge._replace(column=secret.column(*edge.source)) for edge in edges]

    return Traced({name: shown(edges) for name, edges in traced.fields.items()}, shown(traced.rows))


def _mark_declared(lineage: dict[str, Any], table: TableLineage) -> None:
    inputs = {name: field["inputFields"] for name, field in lineage["fields"].items()}
    for name, fields in (*inputs.items(), (ROWS, lineage["dataset"])):
        if table.is_declared(name):
            for transformation in (each for field in fields for each in field["transformations"]):
                transformation["description"] = f"Declared by {table.owner or 'its code'}"


def _build_of(model: str, ledger: Ledger) -> Build:
    """Give a model's last build. A ledger of format 1 has no times for it, so the generation's stand in."""
    seen = ledger.seen.get(model)
    return (seen and seen.build) or Build(ledger.run_id, ledger.created_at, ledger.created_at)


def _run(table: TableLineage, ledger: Ledger, build: Build, secret: SecretNames) -> dict[str, Any]:
    """Describe a model's run. Its id is fixed by the build, so sending the events twice adds nothing."""
    about = {
        "runId": ledger.run_id,
        "generation": ledger.generation,
        "ruleVersion": table.rule,
        "owner": table.owner,
    }
    facets = {"weir_generation": {"_producer": _PRODUCER, "_schemaURL": _BASE_FACET, **about}}
    if unknown := table.traced.unknown:
        errors = [
            {"task": secret.column(table.name, name), "errorMessage": secret.text(reason)}
            for name, reason in unknown.items()
        ]
        facets["extractionError"] = _facet(
            "ExtractionErrorRunFacet",
            "1-1-2",
            totalTasks=len(table.columns),
            failedTasks=len(errors),
            errors=errors,
        )
    return {
        "runId": str(uuid.uuid5(uuid.NAMESPACE_URL, f"weir:{build.run_id}:{table.name}")),
        "facets": facets,
    }


def _facet(kind: str, version: str, **content: Any) -> dict[str, Any]:
    url = f"https://openlineage.io/spec/facets/{version}/{kind}.json#/$defs/{kind}"
    return {"_producer": _PRODUCER, "_schemaURL": url, **content}


def column_lineage_facet(traced: Traced, locate: Locate) -> dict[str, Any]:
    fields = {name: {"inputFields": _inputs(e, locate)} for name, e in traced.fields.items()}
    dataset = _inputs(traced.rows, locate)
    return _facet("ColumnLineageDatasetFacet", "1-2-0", fields=fields, dataset=dataset)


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
