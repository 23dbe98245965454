"""Each method's result is what its command prints."""

import dataclasses
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

from orchestration import Library, Workspace
from orchestration.errors import WeirError
from tests.support import SERVING, Space

READS = {
    "run": lambda w: w.run(),
    "backfill 2026-03 --dry-run": lambda w: w.backfill("2026-03", dry_run=True),
    "status": lambda w: w.status(),
    "graph --order screened,raw_reading": lambda w: w.graph(order=["screened", "raw_reading"]),
    "history": lambda w: w.history(),
    "diff 1 1": lambda w: w.diff(1, 1),
    "rollback 1": lambda w: w.rollback(1),
    "impact payments.status": lambda w: w.impact("payments.status"),
    "impact revenue_mart.revenue_cents --upstream": lambda w: w.impact(
        "revenue_mart.revenue_cents", upstream=True
    ),
    "lineage": lambda w: w.lineage(),
    "review": lambda w: w.reviews(),
    "patterns deduplicate": lambda w: w.patterns("deduplicate"),
    "patterns deduplicate --test": lambda w: w.test_patterns("deduplicate"),
    "doctor": lambda w: w.doctor(),
    "report": lambda w: w.report(),
    "transform show work_orders": lambda w: w.transforms.show("work_orders"),
}
SLOW = {
    "check": lambda w: w.check(),
    "drill duplicated": lambda w: w.drill("duplicated"),
    "transform list": lambda w: w.transforms.list(),
    "transform hydrate work_orders": lambda w: w.transforms.hydrate("work_orders"),
    "transform runs work_orders": lambda w: w.transforms.runs("work_orders"),
    "transform logs work_orders": lambda w: w.transforms.logs("work_orders"),
}


@pytest.fixture(scope="module")
def space(published_sample, tmp_path_factory):
    return published_sample.copy(tmp_path_factory.mktemp("api") / "sample")


def comparable(document):
    """Without what differs from one call to the next."""
    if isinstance(document, list):
        return [comparable(item) for item in document]
    if not isinstance(document, dict):
        return document
    return {key: key in ("run_id", "ran_at") or comparable(value) for key, value in document.items()}


def assert_same(result, document):
    assert comparable(result.to_json()) == comparable(document)
    pairs = list(zip(result, document, strict=True)) if isinstance(result, list) else [(result, document)]
    assert pairs
    for item, printed in pairs:
        assert {f.name.removesuffix("_") for f in dataclasses.fields(item) if f.repr} == printed.keys()
        assert [key for key in printed if not hasattr(item, key)] == []


@pytest.mark.parametrize("command", [*READS, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)])
def test_a_results_attributes_are_the_commands_json_keys(space, command):
    result = (READS | SLOW)[command](Workspace.open(space.root))
    assert_same(result, space.weir(*command.split(), "--json", status=result.exit_status).json)


def test_an_export_gives_its_manifest(space, tmp_path):
    result = Workspace.open(space.root).export(tmp_path / "out", audience="finance")
    assert_same(result, space.weir("export", tmp_path / "out", "--audience", "finance", "--json").json)


def test_a_transform_is_applied_with_no_workspace(tmp_path):
    space = Space(tmp_path)
    space.write("orders.yaml", "inputs: {orders: orders}\n")
    space.write("orders.csv", "id,day\n1,02/03/2026\n")
    spec, file, out = (tmp_path / name for name in ("orders.yaml", "orders.csv", "out"))
    result = Library().apply(spec, {"orders": file}, out, read={"date_order": "dmy"})
    assert (result.outcome, result.rows_accepted) == ("written", 1)
    flags = ["--input", file, "--out", out, "--read", "date_order=dmy", "--json"]
    assert_same(result, space.weir("apply", spec, *flags).json)


def test_each_json_key_of_a_check_is_an_attribute(space):
    check = Workspace.open(space.root).run().checks[0]
    assert [key for key in check.to_json() if not hasattr(check, key)] == []


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_query_gives_an_arrow_table_with_the_warehouses_types(published_sample):
    workspace = Workspace.open(str(published_sample.root))
    rows = workspace.query("from region_serving").to_pylist()
    assert {row["region"]: float(row["avg_m3"]) for row in rows} == SERVING
    sql = "select 1::int as a, 2.50 as a, date '2026-07-14' as d"
    assert workspace.query(sql).to_pylist() == [{"a": 1, "a_1": Decimal("2.50"), "d": date(2026, 7, 14)}]
    assert workspace.query(f"{sql} limit 0").schema.types == [pa.int32(), pa.decimal128(3, 2), pa.date32()]
    assert workspace.rows(sql).to_json() == published_sample.weir("query", sql, "--json").json


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda w: w.run(period="July"), "not a period"),
        (lambda w: w.run(period="1999-01"), "1999-01"),
        (lambda w: w.run(accept="ceiling"), "reason"),
        (lambda w: w.run(threads=0), "from 1 up"),
        (lambda w: w.run(target="prdo"), "prdo"),
        (lambda w: w.history(limit=0), "from 1 up"),
        (lambda w: w.diff("first"), "not a generation"),
        (lambda w: w.query("delete from freshness"), "cannot be changed"),
        (lambda w: w.query("select 1", generation=9), "never published"),
        (lambda w: w.export("out", audience="finance", format="cvs"), "Did you mean 'csv'"),
        (lambda w: w.lineage(min_coverage=2), "from 0 to 1"),
        (lambda w: w.report(w.root / "workspace.yaml" / "page.html"), "Check the path"),
        (lambda w: w.transforms.run("work_order"), "Did you mean 'work_orders'"),
        (lambda w: Workspace.open(w.root / "nowhere"), "not a workspace"),
    ],
)
def test_a_bad_argument_raises(sample, call, message):
    with pytest.raises(WeirError, match=message):
        call(Workspace.open(sample.root))


def test_the_command_still_prints_a_refused_run_as_a_result(space):
    printed = space.weir("run", "--period", "1999-01", "--json", status=2).json
    assert (printed["outcome"], printed["generation"]) == ("failed", 1)
