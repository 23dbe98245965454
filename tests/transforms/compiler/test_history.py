"""Materializations that keep history, and field mappings."""

import itertools

import duckdb
import pytest

from tests.transforms.support import refusal, run, values

SCD2 = """
    primary_key: id
    materialization: {strategy: scd2, scd2: {timestamp_field: day, track_columns: [tier]}}
"""
STAMPED = {
    "id": "id",
    "tier": "tier",
    "run": {"context": "pipeline.run_id"},
    "at": {"context": "run.started_at"},
}


def sighting(day, tier):
    return {"id": 1, "tier": tier, "day": f"2026-01-0{day}"}


@pytest.mark.parametrize("strategy", ["table", "append", "merge", "scd2"])
def test_running_again_on_the_same_input_changes_nothing_not_even_the_runs_id(strategy):
    spec = {"primary_key": ["id"], "mappings": STAMPED, "materialization": {"strategy": strategy}}
    rows = [{"id": 1, "tier": "free"}, {"id": 2, "tier": None}]
    assert values(run(spec, rows, rows, rows).rows, "id", "tier", "run") == [
        (1, "free", "run-1"),
        (2, None, "run-1"),
    ]


@pytest.mark.parametrize("strategy", ["table", "merge"])
def test_a_changed_row_gets_the_id_of_the_run_that_changed_it(strategy):
    spec = {"primary_key": ["id"], "mappings": STAMPED, "materialization": {"strategy": strategy}}
    first = [{"id": 1, "tier": "free"}, {"id": 2, "tier": "free"}]
    assert values(run(spec, first, [first[0], {"id": 2, "tier": "pro"}]).rows, "id", "run") == [
        (1, "run-1"),
        (2, "run-2"),
    ]


def test_a_contract_appends_by_default_and_a_transform_with_inputs_is_a_table():
    assert values(run("version: 1.0.0", [{"id": 1}], [{"id": 2}]).rows, "id") == [1, 2]
    assert values(run("inputs: {orders: orders}", [{"id": 1}], [{"id": 2}]).rows, "id") == [2]


def test_a_new_column_is_null_in_earlier_rows():
    outcome = run("materialization: {strategy: append}", [{"id": 1}], [{"id": 2, "tier": "pro"}])
    assert values(outcome.rows, "id", "tier") == [(1, None), (2, "pro")]


@pytest.mark.parametrize("spec", ["primary_key: id\nmaterialization: {strategy: merge}", SCD2])
def test_rows_that_contradict_each_other_stop_the_run_and_exact_repeats_do_not(spec):
    assert len(run(spec, [sighting(1, "free")] * 2).rows) == 1
    with pytest.raises(duckdb.Error, match="different rows with id = 1"):
        run(spec, [sighting(1, "free"), sighting(1, "pro")])


@pytest.mark.parametrize("order", list(itertools.permutations([(1, "free"), (2, "pro"), (3, "free")])))
def test_scd2_gives_one_history_in_whatever_order_the_changes_arrive(order):
    outcome = run(SCD2, *([sighting(*change)] for change in order))
    history = values(outcome.rows, "_version", "tier", "effective_from", "effective_to", "is_current")
    assert [
        (version, tier, start[:10], end[:10], current) for version, tier, start, end, current in history
    ] == [
        (1, "free", "1900-01-01", "2026-01-02", False),
        (2, "pro", "2026-01-02", "2026-01-03", False),
        (3, "free", "2026-01-03", "9999-12-31", True),
    ]


def test_scd2_without_a_time_column_dates_a_change_by_its_run():
    spec = "transformations: [scd2: {key: id, unknown_member: {}, effective_to_default: null}]"
    rows = run(spec, [{"id": 1, "tier": "free"}], [{"id": 1, "tier": None}], [{"id": 1, "tier": None}]).rows
    unknown, first, second = sorted(rows, key=lambda row: row["_version"])
    assert (unknown["_sk"], first["tier"], second["tier"]) == ("-1", "free", None)
    assert (first["effective_to"], second["effective_to"]) == (second["effective_from"], None)


def test_scd2_quarantines_a_row_without_a_key_or_a_time():
    outcome = run(SCD2, [sighting(1, "free"), sighting(2, "pro") | {"id": None, "day": "soon"}])
    assert (len(outcome.rows), outcome.failed_rules) == (1, {"id_required": 1, "day_is_time": 1})


def test_the_three_kinds_of_mapping():
    spec = """
        name: billed
        tenant: north
        inputs: {orders: stg_orders}
        mappings:
          total: amount * 2
          amount: {source: name, type: int}
          rate: {literal: "0.21", type: "decimal(4,2)"}
          since: {literal: 2026-01-01, type: date}
          tenant: {context: tenant.id}
          pipeline: {context: pipeline.id}
          transform: {context: transform.name}
          origin: {context: source.name}
        quality: {row_rules: [{name: mapped, sql: amount = 7}]}
    """
    outcome = run(spec, [{"amount": 2, "name": "7", "unmapped": 0}])
    assert outcome.rows == [
        {"total": 4, "amount": 7, "rate": 0.21, "since": "2026-01-01"}
        | {"tenant": "north", "pipeline": "apply", "transform": "billed", "origin": "stg_orders"}
    ]
    columns = outcome.plan.steps[outcome.plan.accepted].columns
    assert (columns["rate"], columns["since"]) == ("DECIMAL(4,2)", "DATE")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("mappings: {x: {context: pipeline.runid}}", "Unknown context 'pipeline.runid'"),
        ("mappings: {x: {context: env.HOME}}", "Unknown context"),
        ("mappings: {x: {context: tenant.id}}", "has no tenant.id"),
        ("mappings: {x: {literal: soon, type: date}}", "not a value of the type DATE"),
        ("mappings: {x: {literal: 1.5, type: int}}", "'1.5' is not valid"),
        ("mappings: {x: {literal: 1, source: id}}", "exactly one of"),
        ("materialization: {strategy: merge}", "needs a key"),
        ("primary_key: idd", "Unknown column 'idd'"),
        (
            "primary_key: id\nmaterialization: {strategy: scd2, scd2: {track_column: [name]}}",
            "Unknown key 'track_column'",
        ),
        ("transformations: [upsert: {key: id}, lower: name]", "writes the table"),
        ("inputs: {a: {ref: a, read: delta}}", "needs a `watermark`"),
        (
            "inputs: {a: {ref: a, watermark: {cursor: id, tiebreaker: name}}}\n"
            "materialization: {strategy: table}",
            "newest rows alone",
        ),
    ],
)
def test_refusals(spec, cause):
    assert cause in refusal(spec).cause


def test_a_new_type_may_not_alter_the_history():
    spec = "materialization: {strategy: append}"
    assert values(run(spec, [{"n": 1}], [{"n": 2.5}]).rows, "n") == [1, 2.5]
    with pytest.raises(duckdb.Error, match="'n' is now BIGINT, and the table holds values that are not"):
        run(spec, [{"n": 2.5}], [{"n": 1}])
