"""Drills on a plain orders and payments project, which declares nothing for weir."""

import pytest
import yaml

from orchestration.core.request import RunRequest
from orchestration.drills.results import DrillRequest
from orchestration.drills.run import run_drills
from orchestration.runs.run import run
from orchestration.workspace import Workspace
from tests.support import Space, shared

MODELS = {
    "order_totals": """
        select orders.id, orders.order_date, sum(payments.amount) as amount
        from {{ source('landing', 'orders') }} as orders
        join {{ source('landing', 'payments') }} as payments on payments.order_id = orders.id
        group by all -- a comment on the last line""",
    "revenue": "select order_date, sum(amount) as revenue from {{ ref('order_totals') }} group by all",
}


def shop(root, orders=None, payments=None):
    methods = ["card", "coupon", "transfer"]
    files = {
        "landing/orders/all.csv": orders
        or "id,user_id,order_date,status\n"
        + "".join(f"{n},{n % 7},2018-0{1 + n // 11}-{1 + n % 11:02},{methods[n % 3]}\n" for n in range(33)),
        "landing/payments/all.csv": payments
        or "id,order_id,payment_method,amount\n"
        + "".join(f"{n},{n % 33},{methods[n % 3]},{100 * (1 + n % 9)}\n" for n in range(40)),
        **{f"models/{name}.sql": sql for name, sql in MODELS.items()},
    }
    Space.of(root, files)
    declare(root)
    return Workspace.open(root)


def declare(root, **tables):
    entries = [{"name": name} | tables.get(name, {}) for name in ("orders", "payments")]
    (root / "models/sources.yml").write_text(
        yaml.safe_dump({"sources": [{"name": "landing", "tables": entries}]})
    )


def follow(workspace, drills):
    """Add every piece of advice to the project, as a user would."""
    table, unit_tests = {}, []
    for drill in (drill for drill in drills if drill.advice):
        document = yaml.safe_load(drill.advice["yaml"])
        unit_tests += document.get("unit_tests", [])
        for key, value in (document["sources"][0]["tables"][0] if "sources" in document else {}).items():
            known = table.get(key, []) if isinstance(value, list) else None
            table[key] = value if known is None else known + [item for item in value if item not in known]
    (workspace.root / "models/unit.yml").write_text(yaml.safe_dump({"unit_tests": unit_tests}))
    return table


@pytest.mark.slow
def test_blind_spots_are_named_and_their_advice_closes_them(tmp_path):
    workspace, request = shop(tmp_path), DrillRequest(source="payments")
    first = run_drills(workspace, request)
    assert {
        role: choice["value"] for role, choice in first.chosen.items() if choice["from"] == "inferred"
    } == {
        "key": ["id"],
        "measure": "amount",
        "group": "payment_method",
        "group_value": "coupon",
    }
    assert {drill.name for drill in first.drills if not drill.blind_spot} == {"schema_changed", "type_drift"}
    assert [(d.first_caught_at, d.blocked) for d in first.drills if d.build_error] == [
        ("order_totals", True)
    ] * 2
    assert first.exit_status == 1

    declare(tmp_path, payments=follow(workspace, first.drills))
    result = run(workspace, RunRequest())
    assert (result.outcome, [check.name for check in result.checks if not check.passed]) == ("published", [])
    assert [drill.verdict for drill in run_drills(workspace, request).drills] == ["blocked"] * 8


@pytest.mark.slow
def test_one_period_of_a_file_that_holds_several_and_advice_for_steady_periods(tmp_path):
    declared = {"config": {"meta": {"weir": {"period": "order_date"}}}}
    workspace = shop(tmp_path)
    declare(tmp_path, orders=declared)
    request = DrillRequest(["late_arrival", "missing_partition", "schema_changed", "unit_changed"], "orders")
    first = run_drills(workspace, request)
    late, missing, renamed, unread = first.drills
    assert (first.period, late.rows_affected, late.rows["landing.orders"]) == ("2018-02", 3, 30)
    assert "row_ratio" in late.advice["yaml"]
    assert "cell_completeness" in missing.advice["yaml"]
    assert (renamed.input_checks, renamed.findings[0]["periods"]) == (
        ["missing_columns", "unexpected_columns"],
        ["2018-02"],
    )
    assert unread.verdict == "harmless"
    declare(tmp_path, orders=declared | follow(workspace, first.drills))
    assert [drill.verdict for drill in run_drills(workspace, request).drills[:2]] == ["blocked"] * 2


@pytest.mark.slow
def test_an_incremental_model_takes_in_the_fault_and_its_timestamps_are_no_change(tmp_path):
    workspace = shop(tmp_path)
    (tmp_path / "models/revenue.sql").write_text(
        "{{ config(materialized='incremental') }} select id, amount, now() as at from {{ ref('order_totals') }}"
        "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
    )
    assert run(workspace, RunRequest()).outcome == "published"
    verdicts = [
        run_drills(workspace, DrillRequest(["unit_changed"], name)).drills[0].verdict
        for name in ("payments", "orders")
    ]
    assert verdicts == ["BLIND SPOT", "harmless"]


@pytest.mark.slow
def test_the_public_orders_and_payments(tmp_path):
    workspace = shop(
        tmp_path, shared("real/raw_orders.csv").read_text(), shared("real/raw_payments.csv").read_text()
    )
    unique = {"columns": [{"name": "id", "data_tests": ["unique"]}]}
    declare(tmp_path, payments=unique)
    late, twice = run_drills(workspace, DrillRequest(["late_arrival", "duplicated"], "payments")).drills
    assert (late.rows_affected, late.verdict) == (23, "BLIND SPOT")
    assert (twice.rows_affected, twice.verdict, twice.serving_changed) == (34, "blocked", True)
