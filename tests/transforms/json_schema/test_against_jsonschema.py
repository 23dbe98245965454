"""weir accepts the rows that `jsonschema` does, and no others. WEIR_SCHEMAS=200 tries that many generated schemas."""

import json
import os
import random

import pytest

from tests.support import shared
from tests.transforms.json_schema.generating import Oracle, random_row_schema


@pytest.mark.parametrize(
    "model", ["WaterConsumptionObserved", "WeatherObserved", "Device", "DeviceMeasurement"]
)
def test_a_smart_data_model(model, tmp_path):
    folder = shared("contracts/fiware")
    oracle = Oracle(folder / f"{model}.schema.json")
    example = json.loads((folder / f"{model}.example.json").read_text())
    rows = [*oracle.rows(random.Random(model), 300), example | {"n": 300}]
    disagreements, valid = oracle.disagreements(rows, tmp_path)
    assert disagreements == []
    assert 100 < valid < 250


@pytest.mark.parametrize("seed", range(int(os.environ.get("WEIR_SCHEMAS", "12"))))
def test_a_generated_schema(seed, tmp_path):
    rng = random.Random(seed)
    (tmp_path / "row.json").write_text(json.dumps(random_row_schema(rng)))
    oracle = Oracle(tmp_path / "row.json")
    assert oracle.disagreements(oracle.rows(rng, 120), tmp_path)[0] == []
