"""A hydrated transform judges landed rows as `jsonschema` does."""

import json
import random
import shutil

import pytest

from tests.support import Space, shared
from tests.transforms.json_schema.generating import Oracle


def landed(folder, oracle, rows, tables):
    """A workspace in which each of these landing tables has the rows, and a transform with the schema."""
    files = {"models/sources.yml": json.dumps({"sources": [{"name": "landing", "tables": tables}]})}
    for name in (table["name"] for table in tables):
        spec = {
            "inputs": {"rows": f"landing.{name}"},
            "model": {"json_schema": f"../schemas/{oracle.path.name}"},
        }
        files[f"transforms/valid_{name}.yaml"] = json.dumps(spec)
        files[f"landing/{name}/1.jsonl"] = "".join(json.dumps(row) + "\n" for row in rows)
    shutil.copytree(oracle.path.parent, folder / "schemas")
    return Space.of(folder, files)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", ["WaterConsumptionObserved", pytest.param("WeatherObserved", marks=pytest.mark.extended)]
)
def test_a_smart_data_model(model, tmp_path):
    oracle = Oracle(shared("contracts/fiware") / f"{model}.schema.json")
    rows = oracle.rows(random.Random(model), 300)
    columns = [{"name": name, "data_type": "json"} for name in sorted(set().union(*rows) - {"n"})]
    space = landed(tmp_path, oracle, rows, [{"name": "as_json", "columns": columns}, {"name": "inferred"}])
    space.publish()
    valid = {row["n"] for row in rows if oracle.validator.is_valid(row)}
    as_json, inferred = (
        {n for (n,) in space.rows(f"select n from valid_{t}")} for t in ("as_json", "inferred")
    )
    assert 100 < len(valid) < 250
    assert as_json == valid
    assert [rows[n] for n in valid - inferred] == []
    # Landing gives a column one type, so that 42 among strings is "42". No other fault gets through.
    errors = [error for n in inferred - valid for error in oracle.validator.iter_errors(rows[n])]
    assert [e.message for e in errors if len(e.path) != 1 or e.validator != "type"] == []
