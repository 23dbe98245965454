"""Events are checked by OpenLineage's own client, whose classes are generated from the specification."""

import json

import pytest

from orchestration.lineage.openlineage import events

base = pytest.importorskip("openlineage.client.generated.base")
facets = pytest.importorskip("openlineage.client.facet_v2")

FACETS = {
    "schema": facets.schema_dataset.SchemaDatasetFacet,
    "version": facets.dataset_version_dataset.DatasetVersionDatasetFacet,
    "columnLineage": facets.column_lineage_dataset.ColumnLineageDatasetFacet,
    "extractionError": facets.extraction_error_run.ExtractionErrorRunFacet,
}


@pytest.fixture
def emitted(site):
    weir = {"owner": "ml", "lineage": {"columns": {"a": {"m.total": "IDENTITY"}}, "rows": {}}}
    site.add("m", "select sum(spend) as total from landing.people where state = 'active'", ["landing.people"])
    site.add("n", "select total as a, 1 as b from m", ["m"], language="python", weir=weir)
    site.assess()
    return json.loads(json.dumps(list(events(site.graph, site.ledger, "shop"))))


def validate(kind, given):
    fields = {key: value for key, value in given.items() if key not in ("_producer", "_schemaURL")}
    assert kind(**fields, producer=given["_producer"])._schemaURL == given["_schemaURL"]


def test_events_and_facets_have_the_shape_that_the_client_requires(emitted):
    assert [(e["job"]["name"], e["eventType"]) for e in emitted] == [
        (m, t) for m in "mn" for t in ("START", "COMPLETE")
    ]
    for event in emitted:
        built = base.RunEvent(
            eventType=base.EventType(event["eventType"]),
            eventTime=event["eventTime"],
            producer=event["producer"],
            run=base.Run(**event["run"]),
            job=base.Job(**event["job"]),
            inputs=[base.InputDataset(**dataset) for dataset in event["inputs"]],
            outputs=[base.OutputDataset(**dataset) for dataset in event["outputs"]],
        )
        assert built.schemaURL == event["schemaURL"]
        for holder in (event["run"], *event["inputs"], *event["outputs"]):
            for name, facet in holder["facets"].items():
                if name != "weir_generation":
                    validate(FACETS[name], facet)
                assert facet["_producer"]


def test_filters_unknowns_and_declarations_are_in_the_events(emitted):
    known, opaque = (event for event in emitted if event["eventType"] == "COMPLETE")
    [entry] = known["outputs"][0]["facets"]["columnLineage"]["dataset"]
    facets.column_lineage_dataset.InputField(**entry)
    assert facets.column_lineage_dataset.Transformation(**entry["transformations"][0]).subtype == "FILTER"
    assert (entry["namespace"], entry["name"], entry["field"]) == (
        "shop",
        known["inputs"][0]["name"],
        "state",
    )
    assert opaque["run"]["facets"]["extractionError"]["errors"] == [
        {"task": "b", "errorMessage": "It is a Python model."}
    ]
    [(name, field)] = opaque["outputs"][0]["facets"]["columnLineage"]["fields"].items()
    assert (name, field["inputFields"][0]["transformations"][0]["description"]) == ("a", "Declared by ml")
