"""Lineage in real runs of the sample, with dbt and Dagster."""

import json
import subprocess
import sys

import dagster as dg
import pytest

from orchestration.lineage.generations import impact_of
from orchestration.lineage.masking import MASK

PAYMENTS = "dbt_project/models/payments"


def via(answer):
    return {entry["field"]: entry["via"] for entry in answer["fields"]}


def test_impact_answers_without_any_heavy_import(published_sample):
    command = [sys.executable, "-X", "importtime", "-m", "orchestration", "-C", published_sample.root]
    done = subprocess.run(
        [*command, "impact", "payments.status", "--json"], capture_output=True, text=True, check=True
    )
    answer = json.loads(done.stdout)
    assert via(answer)["revenue_mart.revenue_cents"] == ["FILTER"]
    assert ("revenue_mart.customer_count", "customer-analytics") in {
        (u["field"], u["owner"]) for u in answer["unknown"]
    }
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not imported & {"duckdb", "sqlglot", "dbt", "dagster"}


def test_the_python_model_is_the_samples_only_blind_spot(published_sample):
    trail = published_sample.weir("lineage", "--json").json
    assert {entry["origin"].partition(".")[0] for entry in trail["unknown"]} == {"region_customers"}
    assert "customer-analytics" in published_sample.weir("lineage", "--min-coverage", "1", status=1).out
    events = published_sample.weir("lineage", "--openlineage").out.splitlines()
    assert "revenue_mart" in {json.loads(line)["job"]["name"] for line in events}


def test_dagster_has_the_column_lineage(published_sample):
    with published_sample.instance() as instance:
        event = instance.get_latest_materialization_event(dg.AssetKey("clean_payments"))
    inputs = event.asset_materialization.metadata["dagster/column_lineage"].value.deps_by_column[
        "amount_cents"
    ]
    assert {(dep.asset_key.to_user_string(), dep.column_name) for dep in inputs} == {
        ("landing/payments", "amount_cents"),
        ("landing/payments", "status"),
    }


def test_a_blocked_run_masks_its_samples_cannot_be_waived_and_is_not_lineage(sample):
    sample.edit(f"{PAYMENTS}/clean_payments.sql", "where status in ('paid', 'settled')", "")
    sample.edit(f"{PAYMENTS}/clean_payments.yml", "- name: payment_id", "- name: customer_id")
    result = sample.run(accept=["impact_payments_status"], reason="In a hurry.")
    blocking = {check.name: check for check in result.checks if check.blocking}
    assert set(blocking) == {"impact_payments_status", "unique_clean_payments_customer_id"}
    [first, *_] = blocking["unique_clean_payments_customer_id"].failures[0].sample
    assert (first["unique_field"], first["n_records"] > 1) == (MASK, True)
    assert "CUS-" not in (sample.root / ".weir/blocked/ledger.json").read_text()
    sample.weir("report", sample.root / "page.html")
    assert "CUS-" not in (sample.root / "page.html").read_text()
    assert "revenue_mart.revenue_cents" in via(impact_of(sample.ledger, "payments.status", upstream=False))


def test_rebuilding_the_same_tables_gives_the_same_lineage(sample):
    assert sample.run(force=True, select="tag:payments").outcome == "unchanged"
    checks = impact_of(sample.ledger, "payments.status", upstream=False)["checks"]
    assert {"missing_columns", "region_is_known"} <= {check["name"] for check in checks}


def test_a_diff_masks_restricted_values(sample):
    sample.edit("landing/payments/payments.csv", "1,CUS-1000,1,paid,500", "1,CUS-9999,1,paid,501")
    sample.publish()
    shown = sample.weir("diff", "--json").out
    assert "clean_payments" in shown
    assert "CUS-" not in shown


@pytest.mark.slow
def test_verification_passes_until_a_declaration_hides_an_influence(sample):
    before = (sample.root / "warehouse.duckdb").read_bytes()
    found = sample.weir("lineage", "--verify", "--json").json["verification"]
    assert {"input": "payments.status", "output": "clean_payments.*", "status": "confirmed"} in [
        {key: edge[key] for key in ("input", "output", "status")} for edge in found["edges"]
    ]
    assert (sample.root / "warehouse.duckdb").read_bytes() == before
    declared = "lineage: {columns: {customer_count: {}}, rows: {clean_payments.region_id: GROUP_BY}}"
    sample.edit(
        f"{PAYMENTS}/region_customers.yml", "customer-analytics}", f"customer-analytics, {declared}}}"
    )
    assert sample.run().outcome == "blocked"
    sample.weir(
        "review",
        "region_customers",
        "--by",
        "customer-analytics",
        "--reason",
        "A key.",
        "--clear",
        "region_id",
    )
    sample.publish()
    found = sample.weir("lineage", "--verify", "--source", "payments", "--json", status=1).json[
        "verification"
    ]
    assert {"input": "payments.customer_id", "output": "region_customers.customer_count"} in found["missed"]
