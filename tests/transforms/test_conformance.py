"""Open Lakehouse Contract: its public conformance cases, and its own JSON Schema."""

import json
from importlib.resources import files

import pytest

from orchestration.errors import WeirError
from orchestration.runs.apply import apply
from orchestration.transforms.spec import inputs, model, quality, target
from orchestration.transforms.spec.load import StepKeys, load
from tests.transforms.support import CASES, CATALOG, Case, needs_cases, read_parquet

NAMES = sorted(path.parent.name for path in CASES.glob("*/case.yaml"))
OLC = json.loads((files("olc") / "_bundled/schema/open-lakehouse-contract.schema.json").read_text())


@needs_cases
def test_all_the_cases_are_there():
    assert len(NAMES) == 35


@needs_cases
@pytest.mark.parametrize("name", NAMES)
def test_case(name, tmp_path):
    case = Case(name)
    assertions = dict(case.assertions)
    if assertions.pop("expects_error", False):
        with pytest.raises(WeirError, match="'sort_by' is required"):
            load(case.contract, CATALOG)
        return
    transform = load(case.contract, CATALOG)
    for file in (*case.seeds, case.input, case.input):
        result = apply(transform, [str(file)], tmp_path)
    for table in case.expected:
        assert case.differences(table, read_parquet(tmp_path / f"{table}.parquet")) == []
    if assertions.pop("dataset_rules_failed", None):  # The cases expect an older, generated name.
        assert result.dataset_rules_failed == [transform.spec.quality.dataset_rules[0].name]
    else:
        assert result.dataset_rules_failed == []
    assert {key: getattr(result, key) for key in assertions} == assertions


def keys_of(keys):
    return {field.alias or name for name, field in keys.model_fields.items()}


@pytest.mark.parametrize(
    ("definition", "ours"),
    [
        (None, model.Spec),
        ("Info", model.Info),
        ("StrictServer", model.Server),
        ("SourceConfig", inputs.Source),
        ("PostIngestionConfig", inputs.PostIngestion),
        ("Link", inputs.Link),
        ("Model", target.Model),
        ("FieldDefinition", target.ModelField),
        ("ForeignKeyRef", target.ForeignKey),
        ("SchemaPolicy", target.SchemaPolicy),
        ("Materialization", target.Materialization),
        ("Quality", quality.Quality),
        ("QualityRule", quality.SqlRule),
        ("UniqueRuleSpec", quality.Columns),
        ("Quarantine", quality.Quarantine),
    ],
)
def test_every_key_of_olc_is_known(definition, ours):
    theirs = OLC["$defs"][definition] if definition else OLC
    assert set(theirs["properties"]) - keys_of(ours) == set()


def test_every_op_of_olc_is_a_pattern_with_all_its_parameters():
    ops = set(OLC["$defs"]["Transformation"]["properties"]) - keys_of(StepKeys)
    assert len(ops) == 25
    assert ops <= set(CATALOG.ids)
    for op in ops - {"sql"}:
        theirs = OLC["$defs"][f"Transformation{op.title().replace('_', '')}"]
        assert set(theirs["properties"]) <= keys_of(CATALOG.get(op).params), op
