import json
from datetime import UTC, datetime, timedelta

import pytest

from orchestration.errors import WeirError
from tests.transforms.support import refusal, run, run_on_rows, transform_of, values

TODAY = datetime.now(UTC).date()


def test_a_quarantined_row_has_every_rule_it_failed_and_what_it_could_not_convert():
    spec = """
        model:
          fields:
            - {name: id, type: int, required: true}
            - {name: price, type: double}
            - {name: total, type: double}
        transformations:
          - {phase: pre, cast: {columns: {quantity: int}}}
          - {phase: pre, filter: quantity < 100}
          - derive: {field: total, sql: quantity * price}
        quality:
          row_rules: [{name: has_note, sql: "note <> ''"}]
    """
    bad = {"id": None, "quantity": "ten", "price": "free", "note": ""}
    outcome = run(spec, [{"id": 1, "quantity": "2", "price": "1.5", "note": "x"}, bad])
    assert values(outcome.rows, "id", "total") == [(1, 3.0)]
    assert outcome.quarantined == [
        dict.fromkeys(["id", "quantity", "price", "total"])
        | {
            "note": "",
            "_failed_rules": ["quantity_type", "price_type", "id_required", "has_note"],
            "_invalid_values": "quantity: ten; price: free",
        }
    ]


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ({"deduplicate": {"on": "k", "sort_by": "w"}}, {"k": 1, "n": 1, "w": 1}),
        ({"derive": {"field": "w", "sql": "sum(w) over ()"}}, {"k": 1, "n": 1, "w": 1}),
        ({"filter": "w = (select max(w) from source)"}, {"k": 1, "n": 1, "w": 1}),
        ({"rollup": {"aggregations": {"w": "sum(w)"}}}, {"w": 1}),
    ],
)
def test_a_row_that_failed_a_cast_affects_no_other_row(op, expected):
    spec = {"transformations": [{"cast": {"columns": {"n": "int"}}}, op]}
    outcome = run(spec, [{"k": 1, "n": "1", "w": 1}, {"k": 1, "n": "x", "w": 9}])
    assert (outcome.rows, outcome.failed_rules) == ([expected], {"n_type": 1})


def test_post_steps_never_see_a_quarantined_row():
    spec = """
        transformations: [derive: {field: each, sql: 10 // n}]
        quality: {row_rules: [{name: nonzero, sql: n <> 0}]}
    """
    assert values(run(spec, [{"n": 0}, {"n": 5}]).rows, "each") == [2]


@pytest.mark.parametrize(
    ("type_", "good", "expected", "bad"),
    [
        ("int", "2.0", 2, "1.5"),
        ("int", 2.0, 2, 1.5),
        ("int", 7, 7, 3_000_000_000),
        ("double", "1e3", 1000, "nan"),
        ("date", "20260714", "2026-07-14", "2026-02-30"),
        ("timestamp", "2026-07-14T10:00:00+02:00", "2026-07-14T08:00:00", "noon"),
        ("timestamp", "2026-07-14T10:00+02:00", "2026-07-14T08:00:00", "2026-07-14 25:00"),
        ("boolean", "yes", True, "maybe"),
        ("array<int>", "[1, 2]", [1, 2], "many"),
        ("array<int>", ["1", "2"], [1, 2], ["1", "x"]),
    ],
)
def test_a_value_that_is_not_of_its_model_type_is_quarantined(type_, good, expected, bad):
    outcome = run({"model": {"fields": [{"name": "x", "type": type_}]}}, [{"x": good}, {"x": bad}])
    assert (outcome.rows, outcome.failed_rules) == ([{"x": expected}], {"x_type": 1})


@pytest.mark.parametrize(
    ("rule", "name", "good", "bad"),
    [
        ({"not_null": "x"}, "x_not_null", 1, None),
        ({"not_null": {"field": "x", "name": "there"}}, "there", 1, None),
        ({"not_null": ["x"]}, "x_not_null", 1, None),
        ({"accepted_values": {"field": "x", "values": [1, "b"]}}, "x_accepted_values", "1", "c"),
        ({"regex_match": {"field": "x", "pattern": r"^\d{2}$"}}, "x_regex_match", "12", "123"),
        ({"range": {"field": "x", "min": 1, "max": 3}}, "x_range", 3, 4),
        ({"range": {"field": "x", "max": 10}}, "x_range", "9", "11"),
        ({"range": {"field": "x", "min": 1, "inclusive": False}}, "x_range", 2, 1),
        (
            {"referential_integrity": {"field": "x", "reference": "known", "key": "k"}},
            "x_referential_integrity",
            1,
            2,
        ),
        (
            {"lifecycle_window": {"field": "x", "window": "30d"}},
            "x_lifecycle_window",
            str(TODAY - timedelta(days=28)),
            str(TODAY - timedelta(days=32)),
        ),
        ({"name": "small", "sql": "x * 2", "must_be_less_than": 5}, "small", 2, 3),
    ],
)
def test_each_row_rule_passes_and_fails_and_null_fails_it(rule, name, good, bad):
    spec = {"links": [{"name": "known", "table": "known"}], "quality": {"row_rules": [rule]}}
    outcome = run(spec, [{"x": good}, {"x": bad}, {"x": None}], known=[{"k": 1}, {"k": None}])
    assert (outcome.rows, outcome.failed_rules) == ([{"x": good}], {name: 2})


def test_rules_on_a_field():
    spec = """
        links: [{name: known, table: known}]
        model:
          fields:
            - {name: a, type: string, accepted_values: [x, yy], max_length: 1,
               rules: [{name: low, sql: a = lower(a)}]}
            - {name: n, type: int, min: 0, max: 5, nullable: true, foreign_key: {contract: known, column: k}}
    """
    outcome = run(spec, [{"a": "x", "n": None}, {"a": "ZZ", "n": 6}], known=[{"k": 1}])
    assert outcome.rows == [{"a": "x", "n": None}]
    assert set(outcome.failed_rules) == {
        "a_accepted_values",
        "a_max_length",
        "low",
        "n_range",
        "n_foreign_key",
    }


@pytest.mark.parametrize("severity", ["warning", "info"])
def test_a_lesser_severity_keeps_the_row_and_reports_it(severity):
    outcome = run(
        {"quality": {"row_rules": [{"name": "r", "sql": "x > 0", "severity": severity}]}},
        [{"x": 0}, {"x": 1}],
    )
    assert (values(outcome.rows, "x"), outcome.quarantined) == ([0, 1], [])
    assert values(outcome.warned, "x", "_failed_rules") == [(0, ["r"])]


def test_a_required_field_that_a_post_step_empties_is_checked_again():
    spec = """
        model: {fields: [{name: x, type: int, required: true}]}
        transformations: [derive: {field: x, sql: "nullif(x, 0)"}]
    """
    outcome = run(spec, [{"x": 0}, {"x": 1}])
    assert (outcome.rows, outcome.failed_rules) == ([{"x": 1}], {"x_required": 1})


@pytest.mark.parametrize(("required", "rule"), [(False, "id_required_for_dedup"), (True, "id_required")])
def test_a_blank_key_is_reported_under_one_rule(required, rule):
    spec = {
        "model": {"fields": [{"name": "id", "type": "int", "required": required}]},
        "transformations": [{"phase": "pre", "deduplicate": {"on": ["id"], "sort_by": ["v"]}}],
    }
    outcome = run(spec, [{"id": None, "v": 1}, {"id": None, "v": 2}, {"id": 1, "v": 3}])
    assert values(outcome.quarantined, "_failed_rules") == [[rule], [rule]]


def test_a_field_that_nothing_gives_is_null_with_a_note_unless_it_is_required_or_misspelt():
    outcome = run("model: {fields: [{name: phone, type: string}]}", [{"id": 1}])
    assert outcome.rows == [{"id": 1, "phone": None}]
    assert outcome.plan.notes == ["spec.yaml:1: nothing gives the field 'phone', so it is NULL."]
    assert "field 'phone'" in refusal("model: {fields: [{name: phone, type: string, required: true}]}").cause
    assert refusal("model: {fields: [{name: amont, type: double}]}").fix == "Did you mean 'amount'?"


def test_the_policy_on_columns_that_the_model_lacks():
    model, rows = (
        {"model": {"fields": [{"name": "id", "type": "int"}]}},
        [{"id": 1, "x": None}, {"id": 2, "x": 5}],
    )
    assert run(model | {"schema_policy": {"unknown_fields": "drop"}}, rows).rows == [{"id": 1}, {"id": 2}]
    outcome = run(model | {"schema_policy": {"unknown_fields": "quarantine"}}, rows)
    assert (outcome.rows, outcome.failed_rules) == ([{"id": 1}], {"unknown_fields": 1})
    assert "lacks these columns: x" in refusal(model | {"schema_policy": {"evolution": "strict"}}, rows).cause


def test_a_link_can_be_narrowed():
    spec = """
        links: [{name: known, table: known, filter: live, columns: [k]}]
        transformations: [sql: select * from known]
    """
    assert run(spec, [{"x": 1}], known=[{"k": 1, "live": True}, {"k": 2, "live": False}]).rows == [{"k": 1}]


def test_a_broken_regular_expression_fails_when_compiled():
    error = refusal("quality:\n  row_rules:\n    - regex_match: {field: name, pattern: '(a'}")
    assert (error.place, "'(a' is not valid" in error.cause) == ("spec.yaml:3", True)


def test_a_json_schema_gives_types_and_checks(tmp_path):
    common = {"definitions": {"Entity": {"properties": {"id": {"type": "string", "minLength": 2}}}}}
    own = {
        "type": {"type": "string", "enum": ["Meter"]},
        "status": {"type": "string", "enum": ["ok", "broken"]},
        "volume": {"type": "number", "exclusiveMinimum": 0},
        "dateObserved": {"type": "string", "format": "date-time"},
        "location": {"oneOf": [{"type": "object"}, {"type": "array"}]},
    }
    reference = {"$ref": "https://example.org/models/common.json#/definitions/Entity"}
    (tmp_path / "meter.json").write_text(
        json.dumps({"allOf": [reference, {"properties": own}], "required": ["id", "type"]})
    )
    spec = "model: {json_schema: meter.json}\nmappings: {id: code, type: {literal: Meter}}"
    with pytest.raises(WeirError, match=r"Save that file as common\.json"):
        transform_of(spec, tmp_path)
    (tmp_path / "common.json").write_text(json.dumps(common))
    rows = [
        {"code": "m1", "status": None, "volume": "2.5"},
        {"code": None, "status": "lost", "volume": "0"},
        {"code": "m", "status": "ok", "volume": "1"},
        {"code": "m4", "status": "ok", "volume": "much"},
    ]
    outcome = run_on_rows(transform_of(spec, tmp_path), [{"source": rows}])
    assert outcome.rows == [
        {"id": "m1", "type": "Meter", "volume": 2.5} | dict.fromkeys(["status", "dateObserved", "location"])
    ]
    assert outcome.failed_rules == dict.fromkeys(
        ["id_required", "status_accepted_values", "volume_open_range", "id_pattern", "volume_type"], 1
    )
