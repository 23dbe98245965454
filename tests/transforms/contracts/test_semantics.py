"""Schema policies, nested values, `lifecycle_window` and the contract as a document."""

import pytest

from orchestration.errors import BuildError
from orchestration.transforms.evolution import require_allowed_change
from tests.transforms.support import applied, contract, refusal, run, values

ID = {"id": "int"}
EXTRA = [{"id": 1, "x": None}, {"id": 2, "x": 5}]


def test_an_unknown_column_quarantines_every_row_and_the_servers_policy_wins():
    policies = [{"evolution": "strict", "unknown_fields": name} for name in ("drop", "quarantine")]
    assert run(contract(ID, schema_policy=policies[0], server={"schema_policy": {}}), EXTRA).rows == [
        {"id": 1},
        {"id": 2},
    ]
    outcome = run(contract(ID, schema_policy=policies[0], server={"schema_policy": policies[1]}), EXTRA)
    assert (outcome.rows, outcome.failed_rules) == ([], {"unknown_fields": 2})


@pytest.mark.parametrize(
    ("step", "quarantined"),
    [
        ({"phase": "pre", "derive": {"field": "id", "sql": "id + coalesce(X, 0)"}}, 0),
        ({"derive": {"field": "id", "sql": "length('x')"}}, 2),
        ({"sql": "select max(id) as id from source"}, 0),
        ({"sql": "select * from source"}, 2),
    ],
)
def test_a_column_that_a_step_reads_or_leaves_behind_is_not_unknown(step, quarantined):
    outcome = run(contract(ID, schema_policy={"unknown_fields": "quarantine"}, transformations=[step]), EXTRA)
    assert len(outcome.quarantined) == quarantined
    assert all(row.keys() == {"id"} for row in outcome.rows)


def test_a_strict_contract_needs_each_of_its_fields():
    spec = contract(ID | {"tier": "string"}, schema_policy={"evolution": "strict"})
    assert "gives the field 'tier'" in refusal(spec, [{"id": 1}]).cause


CHANGES = {
    "optional": {"n": "INTEGER", "m": "DATE", "new": "DATE"},
    "required": {"n": "INTEGER", "m": "DATE", "needed": "DATE"},
    "wider": {"N": "BIGINT", "m": "TIMESTAMP"},
    "narrower": {"n": "SMALLINT", "m": "DATE"},
    "dropped": {"n": "INTEGER"},
}


@pytest.mark.parametrize(
    ("policy", "allowed"),
    [
        ("strict", []),
        ("compatible", ["optional", "wider"]),
        ("append", ["optional", "required"]),
        ("merge", ["optional", "required", "wider"]),
        ("overwrite", list(CHANGES)),
        ("allow", list(CHANGES)),
    ],
)
def test_what_each_evolution_allows(policy, allowed):
    def is_allowed(new):
        try:
            require_allowed_change(policy, {"m": "DATE", "n": "INTEGER"}, new, ["needed"], place="", reset="")
        except BuildError:
            return False
        return True

    assert is_allowed({"n": "INTEGER", "m": "DATE"})
    assert [name for name, new in CHANGES.items() if is_allowed(new)] == allowed


def test_a_forbidden_change_leaves_the_stored_table(tmp_path):
    keys = {"schema_policy": {"evolution": "strict"}, "materialization": {"strategy": "append"}}
    applied(contract(ID, **keys), tmp_path, [{"id": 1}])
    with pytest.raises(BuildError, match="add the optional column 'tier'"):
        applied(contract(ID | {"tier": "string"}, **keys), tmp_path, [{"id": 2, "tier": "a"}])
    assert applied(contract(ID, **keys), tmp_path, [{"id": 3}])[1]["target"] == [{"id": 1}, {"id": 3}]


PAIR = "struct<a:int,b:string>"


@pytest.mark.parametrize(
    ("type_", "given", "accepted"),
    [
        (PAIR, [{"a": 1}, None], [None]),
        (PAIR, [{"c": 1}], []),
        (PAIR, [{"a": 1, "b": None}, {"a": 2**40, "b": "x"}], [{"a": 1, "b": None}]),
        (PAIR, [{"a": "1", "b": "x"}, {"a": "1.5", "b": "x"}], [{"a": 1, "b": "x"}]),
        (PAIR, ['{"a": 1, "b": null}', '{"a": 1}', '{"a": "x", "b": "y"}'], [{"a": 1, "b": None}]),
        (f"struct<inner:{PAIR}>", [{"inner": {"a": 1}}, {"inner": None}], [{"inner": None}]),
        (f"array<{PAIR}>", [[{"a": 1}], []], [[]]),
        (f"array<{PAIR}>", ['[{"a": 1}]', '[{"a": 1, "b": "x"}]'], [[{"a": 1, "b": "x"}]]),
    ],
)
def test_a_struct_that_lacks_a_member_or_has_one_of_another_type_is_quarantined(type_, given, accepted):
    outcome = run(contract({"x": type_}), [{"x": value} for value in given])
    assert values(outcome.rows, "x") == accepted
    assert outcome.failed_rules == {"x_type": len(given) - len(accepted)}
    assert "b VARCHAR" in outcome.plan.steps[outcome.plan.accepted].columns["x"]


def test_malformed_json_keeps_its_row_with_a_warning_unless_the_step_says_otherwise():
    extract, rows = {"field": "v", "source": "doc", "path": "$.v"}, [{"doc": '{"v": 1}'}, {"doc": "{no"}]
    outcome = run(contract({"v": "int"}, transformations=[{"json_extract": extract}]), rows)
    assert (values(outcome.rows, "v"), values(outcome.warned, "_failed_rules")) == (
        [1, None],
        [["doc_is_json"]],
    )
    strict = contract({"v": "int"}, transformations=[{"json_extract": extract | {"malformed": "quarantine"}}])
    assert run(strict, rows).failed_rules == {"doc_type": 1}


def test_flattening_gives_every_member_of_a_struct_and_the_named_keys_of_json():
    fields = {"doc_a_b": "int", "doc_c_d": "string", "name_upper": "string", "whole": "json"}
    derive = {"derive": {"field": "name_upper", "sql": "upper(name) || doc_e"}}
    spec = contract(fields, source={"flatten_nested": True}, transformations=[derive])
    doc = '{"a": {"b": 1}, "c_d": "x", "e": "!"}'
    outcome = run(spec, [{"s": {"k": 1, "t": {"l": [2]}}, "doc": doc, "name": "n", "whole": {"k": 1}}])
    assert outcome.rows == [
        {"s_k": 1, "s_t_l": [2], "doc": doc, "doc_a_b": 1, "doc_c_d": "x", "doc_e": "!"}
        | {"name": "n", "name_upper": "N!", "whole": '{"k":1}'}
    ]


def test_flattening_keeps_to_its_list_and_refuses_a_clash():
    rows = [{"a": {"b": 1}, "c": {"d": 2}, "c_d": 3}]
    outcome = run(contract({"a_b": "int"}, source={"flatten_nested": ["a"]}), rows)
    assert outcome.rows == [{"a_b": 1, "c": {"d": 2}, "c_d": 3}]
    assert "two columns named 'c_d'" in refusal(contract(ID, source={"flatten_nested": True}), rows).cause


@pytest.mark.parametrize(
    "types", [{}, {"lives.start_date": "DATE", "lives.end_date": "DATE", "at": "TIMESTAMP"}]
)
def test_an_event_must_lie_within_one_of_its_records_periods(types):
    rule = {"event_ts": "at", "event_key": "id", "reference": "lives", "reference_key": "id"}
    spec = contract(
        ID, links=[{"name": "lives", "table": "lives"}], quality={"row_rules": [{"lifecycle_window": rule}]}
    )
    lives = [
        {"id": 1, "start_date": "2026-01-01", "end_date": "2026-01-31"},
        {"id": 1, "start_date": "2026-03-01", "end_date": None},
    ]
    inside = ["2026-01-01 00:00:00", "2026-01-31 23:59:59.5", "2030-01-01 00:00:00"]
    outside = ["2025-12-31 23:59:59", "2026-02-01 00:00:00", None]
    rows = [{"n": n, "id": 1, "at": at} for n, at in enumerate(inside + outside)] + [
        {"id": 2, "at": inside[0]}
    ]
    outcome = run(spec, rows, types=types, lives=lives)
    assert (values(outcome.rows, "n"), outcome.failed_rules) == ([0, 1, 2], {"id_lifecycle_window": 4})


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("info: {title: T}\nversion: latest\nmodel: {}", 2, "not a version number"),
        ("version: 1.0.0\ninfo: {title: T}", 1, "no `model`"),
        ("version: 1.0.0\nmodel: {}\nextensions:\n  a.b: 1\n  plain: 1", 5, "'plain' has no namespace"),
        ("quality:\n  row_rules:\n    - lifecycle_window: {field: a, reference: b}", 3, "either `field`"),
    ],
)
def test_a_document_that_is_no_contract_is_refused(text, line, cause):
    error = refusal(text)
    assert (cause in error.cause, error.place, bool(error.fix)) == (True, f"spec.yaml:{line}", True)


def test_a_note_lists_each_key_that_changes_nothing():
    spec = contract(
        {"id": {"type": "int", "security_groups": ["a"]}},
        materialization={"partition_by": ["id"]},
        quarantine={"notifications": [{"target": "x"}]},
        version=1,
    )
    assert run(spec, [{"id": 1}]).plan.notes == [
        "spec.yaml:1: OLC asks for a version of three numbers, such as 1.0.0.",
        "spec.yaml: weir does not act on these keys: "
        "model.fields.security_groups, quarantine.notifications, materialization.partition_by.",
    ]
    assert run(contract(ID), [{"id": 1}]).plan.notes == []
