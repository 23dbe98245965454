"""Specs as people type and save them."""

import json

import jsonschema
import pytest

from orchestration.config.text_files import MAX_BYTES
from orchestration.config.yaml import parse_yaml
from orchestration.errors import WeirError
from orchestration.transforms.library.examples import examples_of
from orchestration.transforms.library.reference import page
from orchestration.transforms.spec.json_schema import spec_schema
from orchestration.transforms.spec.load import load
from tests.transforms.support import CATALOG, REPOSITORY, refusal, run_on_rows, transform_of

SPEC = """\
---
x-early: &early {phase: pre}
x-text: &text [country]
description:
transformations:
  - <<: *early
    upper: {fields: *text}
  - deduplicate:
      on: [id]   # no quotes
      sort_by: day
  - map_values: {field: country, mapping: {NO: Norge, 007: Bønd}}
  - derive:
      field: code
      sql: |
        'a'
        || 'b'
quality:
  row_rules:
"""
LAUGHS = "x-0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    "saved",
    [SPEC.encode(), SPEC.replace("\n", "\r\n").encode(), SPEC.encode("utf-8-sig"), SPEC.encode("utf-16")],
    ids=["plain", "crlf", "bom", "utf-16"],
)
def test_anchors_a_bare_on_and_any_line_end_or_mark(saved, tmp_path):
    (tmp_path / "spec.yaml").write_bytes(saved)
    rows = [{"id": 1, "day": 1, "country": "no"}, {"id": 2, "day": 1, "country": "007"}]
    outcome = run_on_rows(load(tmp_path / "spec.yaml", CATALOG), [{"source": rows}])
    assert sorted((row["country"], row["code"]) for row in outcome.rows) == [("Bønd", "ab"), ("Norge", "ab")]


@pytest.mark.parametrize(
    ("saved", "line", "cause"),
    [
        (b"name: a\ntags: []\nname: b", 3, "Duplicate key 'name': it is also on line 1"),
        (b"model:\n\tfields: []", 2, "indented with a tab"),
        (b"transformations:\n  - trim:\n  \t  fields: [a]", 3, "indented with a tab"),
        (LAUGHS.encode(), 6, "the limit is 100,000 values"),
        (b"x-a: &a [*a]", 1, "No anchor"),
        (b"x-a: " + b"[" * 60, 1, "nested more than 50"),
        (b"#" * (MAX_BYTES + 1), None, "the limit is 1,000,000 bytes"),
        (b"name: a\nowner: caf\xe9", 2, "not UTF-8"),
        (b"name: a\n---\nname: b", 3, "second YAML document"),
        (b"name: !!python/name:os.getcwd ''", 1, "tag"),
        (b"name: {{ var('x') }}", 1, "A key must be text"),
        (b"tags: [a, b\nname: c", 2, "not valid YAML"),
        ("tags: []\nname:\xa0a\nowner: b".encode(), 2, "no-break space"),
        (b"name: a\x00", 1, "not valid YAML"),
        (b"", 1, "not a spec"),
        (b"- trim: [a]", 1, "not a spec"),
        (b"transformations: [trim]", 1, "not valid: 'trim'"),
        (b"model:\n  fields:\n    - {name: a}", 3, "'type' is required"),
        (b"model:\n  fields:\n    - {name: a, type: int, requried: true}", 3, "Unknown key 'requried'"),
        (b"inputs:\n  a:\n    reff: b", 3, "Unknown key 'reff'"),
        (b"quality:\n  row_rules:\n    - not_null: {feild: a}", 3, "Unknown key 'feild'"),
        (b"quality:\n  row_rules:\n    - {name: a}", 3, "exactly one of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_a_spec_is_refused_at_its_line(saved, line, cause, tmp_path):
    (tmp_path / "spec.yaml").write_bytes(saved)
    with pytest.raises(WeirError) as raised:
        load(tmp_path / "spec.yaml", CATALOG, "spec.yaml")
    assert cause in raised.value.cause
    assert raised.value.place == (f"spec.yaml:{line}" if line else "spec.yaml")
    assert raised.value.fix


@pytest.mark.parametrize(
    ("spec", "key"),
    [
        ("external_logic: {type: notebook, path: a.ipynb, engine: polars}", "type"),
        ("extraction: {provider: regex}", "extraction"),
        ("model: {fields: [{name: id, type: int, masking: encrypt}]}", "model.fields.masking"),
        ("materialization: {deletion: {strategy: snapshot_reconcile}}", "materialization.deletion"),
        ("source: {type: database}", "source.type"),
        ("server: {path: a, post_ingestion: {action: delete}}", "server.post_ingestion.action"),
        ("links: [{name: a, table: a, query: select 1}]", "links.query"),
    ],
)
def test_a_key_that_would_change_the_result_is_refused_by_name(spec, key):
    assert refusal(spec).cause == f"'{key}' is not supported, and would change the result."


def test_the_same_keys_are_accepted_where_they_change_nothing():
    spec = (
        "lineage: {enabled: false}\nsource: {type: landing, path: data/landing/orders/*.csv, load_mode: full}"
    )
    assert transform_of(spec).reads["source"].table == "landing.orders"


def test_a_contract_as_a_program_writes_it():
    step = {
        "phase": "PRE",
        "rename": None,
        "sql": None,
        "deduplicate": {"on": ["id"], "sort_by": ["n"], "order": "ASC"},
    }
    [use] = transform_of({"schedule": "nightly at two", "quality": None, "transformations": [step]}).steps
    assert (use.pattern.id, use.phase, use.params.order) == ("deduplicate", "pre", "asc")


def test_the_published_schema_and_reference_are_current():
    docs = REPOSITORY / "docs"
    assert json.loads((docs / "transform.schema.json").read_text()) == spec_schema(CATALOG), (
        "weir patterns --schema"
    )
    assert (docs / "patterns.md").read_text() == page(CATALOG), "weir patterns --markdown"


def test_the_json_schema_accepts_the_examples_and_the_sample_and_rejects_mistakes():
    validator = jsonschema.Draft202012Validator(spec_schema(CATALOG))
    steps = [{found.id: example.params} for found in CATALOG.all() for example in examples_of(found)]
    validator.validate({"inputs": {"a": "b"}, "transformations": steps})
    for path in (REPOSITORY / "dbt_project" / "transforms").glob("*.yaml"):
        validator.validate(parse_yaml(path.read_text(), path.name)[0])
    for step in ({"trim": {"feilds": ["a"]}}, {"phase": "pre"}, {"lower": "a", "upper": "a"}):
        assert not validator.is_valid({"transformations": [step]})
