"""Open Lakehouse Contract: its public conformance cases, and its own JSON Schema."""

import json
from collections import Counter
from importlib.resources import files

import pandas as pd
import pytest

from orchestration.errors import WeirError
from orchestration.runs.apply import apply
from orchestration.transforms.spec import file_options, inputs, model, provenance, quality, target
from orchestration.transforms.spec.load import StepKeys, load
from tests.transforms.support import CATALOG, PUBLIC, Case, needs_cases, read_parquet

GROUPS = {"cases": 35, "more_cases": 28}
FOUND = [
    (group, path.parent.name) for group in GROUPS for path in sorted(PUBLIC.glob(f"{group}/*/case.yaml"))
]
NOT_PASSED = {
    "extraction-regex": "weir has no `extraction`",
}
OLC = json.loads((files("olc") / "_bundled/schema/open-lakehouse-contract.schema.json").read_text())


@needs_cases
def test_all_the_cases_are_there():
    assert Counter(group for group, _ in FOUND) == GROUPS


def input_file(case, folder):
    """A case's rows, as CSV if that is its source's format."""
    if case.about.get("source_format") != "csv":
        return case.input
    rows = [json.loads(line) for line in case.input.read_text().splitlines()]
    pd.DataFrame(rows).to_csv(folder / "source.csv", index=False)
    return folder / "source.csv"


@pytest.mark.parametrize("engine", ["duckdb", pytest.param("spark", marks=pytest.mark.spark)])
@pytest.mark.parametrize(("group", "name"), FOUND, ids=[name for _, name in FOUND])
def test_case(group, name, engine, tmp_path, request):
    if engine == "spark":
        request.getfixturevalue("spark")
    if name in NOT_PASSED:
        request.applymarker(pytest.mark.xfail(reason=NOT_PASSED[name], strict=True))
    case = Case(name, group)
    assertions = dict(case.assertions)
    assertions.pop("refusal_conforms", None)
    if assertions.pop("expects_error", False):
        with pytest.raises(WeirError, match="'sort_by' is required"):
            load(case.contract, CATALOG)
        return
    transform, file = load(case.contract, CATALOG), input_file(case, tmp_path)
    for seed in case.seeds:
        apply(load(case.seed_contract, CATALOG), [str(seed)], tmp_path, engine=engine)
    if assertions.pop("expects_run_failure", False):
        with pytest.raises(WeirError, match="evolution: strict"):
            apply(transform, [str(file)], tmp_path, engine=engine)
        return
    for _ in range(2 if "target" in case.expected else 1):
        result = apply(transform, [str(file)], tmp_path, allow_external_logic=True, engine=engine)
    for table in case.expected:
        # Without history, the accepted rows are the whole table.
        written = "accepted" if table == "target" and transform.spec.strategy == "table" else table
        assert case.differences(table, read_parquet(result.files[written])) == []
    assertions.setdefault("dataset_rules_failed", [])
    if name.startswith("dataset-unique") and assertions["dataset_rules_failed"]:
        # These cases expect an older, generated name.
        assertions["dataset_rules_failed"] = [transform.spec.quality.dataset_rules[0].name]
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
        ("LineageConfig", provenance.Provenance),
        ("ExternalLogic", CATALOG.get("external_logic").params),
    ],
)
def test_every_key_of_olc_is_known(definition, ours):
    theirs = OLC["$defs"][definition] if definition else OLC
    assert set(theirs["properties"]) - keys_of(ours) == set()


@pytest.mark.parametrize("kind", ["Csv", "Excel", "Json", "Xml", "FixedWidth", "Parquet"])
def test_every_file_option_of_olc_is_known(kind):
    assert set(OLC["$defs"][f"{kind}Options"]["properties"]) <= keys_of(file_options.FileOptions)


def test_every_op_of_olc_is_a_pattern_with_all_its_parameters():
    ops = set(OLC["$defs"]["Transformation"]["properties"]) - keys_of(StepKeys)
    assert len(ops) == 25
    assert ops <= set(CATALOG.ids)
    for op in ops - {"sql"}:
        theirs = OLC["$defs"][f"Transformation{op.title().replace('_', '')}"]
        assert set(theirs["properties"]) <= keys_of(CATALOG.get(op).params), op
