"""The drift check in real runs: its gate, waivers, sources of each kind, and what it tells people."""

import duckdb
import pytest

from orchestration.errors import WeirError
from orchestration.lineage.gate import UNKNOWN_REVIEWED
from orchestration.lineage.masking import hidden_columns
from orchestration.report.grid import build_grids
from tests.drift.feed import sales
from tests.support import Space, failed

LAST = "2026-03-31"
PROJECT = {
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb, attach: [{path: other.duckdb}]}}}",
    "models/sources.yml": """
        sources:
          - name: landing
            tables:
              - name: sales
                config: {meta: {weir: {period: day, grain: day}}}
          - name: own
            schema: main
            tables: [{name: stored, config: {event_time: day}}, {name: unread}]
          - name: other
            database: other
            schema: main
            tables:
              - name: attached
                config: {loaded_at_field: day}
                columns: [{name: product, config: {meta: {weir: {classification: restricted}}}}]
          - name: files
            tables:
              - name: outside
                config: {event_time: day, meta: {external_location: "outside.parquet"}}
                columns: [{name: amount, config: {meta: {weir: {classification: restricted}}}}]
        models:
          - name: revenue
            config: {meta: {weir: {serving: true}}}
          - name: lines
            config: {event_time: day, meta: {weir: {drift: true}}}
        exposures:
          - {name: board, type: dashboard, owner: {name: finance}, depends_on: ["ref('revenue')"]}
    """,
    "models/lines.sql": "select day, region, amount from {{ source('landing', 'sales') }}",
    "models/revenue.sql": "select region, count(*) as orders, sum(amount) as total from {{ ref('lines') }} group by 1",
    "models/products.sql": "select product, amount from {{ source('other', 'attached') }}",
    "models/others.sql": "select count(*) as n from {{ source('own', 'stored') }} union all "
    "select count(*) from {{ source('other', 'attached') }} union all select count(*) from {{ source('files', 'outside') }}",
}
IN_CENTS = f"select * replace (if(day >= '{LAST}', amount * 100, amount) as amount) from ({{}})"
DRIFTING = ["landing.sales", "own.stored", "other.attached", "files.outside", "lines"]


def deliver(space, days):
    (space.root / "landing/sales").mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as connection:
        connection.execute(
            f"copy ({IN_CENTS.format(sales(days))}) to '{space.root}/landing/sales/all.parquet'"
        )


@pytest.fixture(scope="module")
def published(build_once):
    def build(folder):
        space, rows = Space.of(folder, PROJECT), IN_CENTS.format(sales())
        deliver(space, 30)
        with duckdb.connect(folder / "shop.duckdb") as connection:
            connection.execute(f"create table stored as {rows}; create table unread as {rows}")
            connection.execute(f"attach '{folder}/other.duckdb'; create table other.attached as {rows}")
            connection.execute(f"copy ({rows}) to '{folder}/outside.parquet'")
        space.publish()

    return build_once("drift", build)


def drift(checks):
    return {check.model: check for check in checks if check.name == "drift"}


def test_a_first_run_warns_of_each_kind_of_source_and_of_a_model_that_asks(published):
    checks = drift(published.ledger.checks)
    assert {name: (c.periods, c.severity, c.blocking) for name, c in checks.items()} == {
        name: ([LAST], "warn", []) for name in DRIFTING
    }
    assert checks["landing.sales"].detail.endswith("29 days. It reaches revenue.total, the exposure board.")
    assert checks["files.outside"].detail == "amount: the median is far above that of the last 29 days."
    assert checks["landing.sales"].kind == "input" and checks["lines"].kind == "output"


def test_lineage_and_classification_follow_a_source_in_an_attached_database(published):
    assert "It reaches products" in drift(published.ledger.checks)["other.attached"].detail
    assert hidden_columns(published.ledger, "products") == {"product"}


def test_the_report_plots_a_finding_unless_it_is_restricted(published, tmp_path):
    published.workspace.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert 'aria-label="amount: the median by period"' in page and f"<title>{LAST}: 1,2" in page
    assert "The drift of amount is not plotted" in page


def test_the_report_calls_no_period_passed_that_drift_only_learnt_from(published, published_sample):
    (row,) = (row for row in build_grids(published.ledger)["landing.sales"].rows if row.check.name == "drift")
    assert row.cells[:-1] == ["learning"] * 7 + ["pass"] * 22 and row.cells[-1].state == "warn"
    assert build_grids(published_sample.ledger)["landing.payments"].counts["learning"] == 1


def test_it_blocks_by_a_setting_and_learns_from_a_waiver(published, tmp_path):
    space = published.copy(tmp_path / "shop")
    off = {"weir": {"drift": "ignore", "keep_generations": 1}}
    space.edit("models/sources.yml", "grain: day}", "grain: day, severity: {drift: error}}")
    deliver(space, 31)
    result = space.run(variables=off)
    assert result.outcome == "blocked" and set(drift(result.checks)) == {"landing.sales", "lines"}
    assert [failure.period for failure in drift(result.checks)["landing.sales"].blocking] == [
        "2026-04-01",
        LAST,
    ]

    result = space.publish(variables=off, accept=[f"landing.sales.drift@{LAST}"], reason="now in cents")
    check = drift(result.checks)["landing.sales"]
    assert check.waived and check.periods == [LAST]
    assert drift(result.checks)["lines"].periods == [LAST, "2026-04-01"]

    # A warning can be accepted too, with nothing to build.
    result = space.publish(variables=off, accept=["drift"], reason="the same")
    assert all(check.waived for check in drift(result.checks).values()) and failed(result) == {
        "drift": [LAST]
    }
    assert space.run(variables=off).outcome == "unchanged"


def test_a_source_that_loses_its_time_or_its_rows_is_warned_of(published, tmp_path):
    space = published.copy(tmp_path / "shop")
    with duckdb.connect(space.root / "shop.duckdb") as connection:
        connection.execute("alter table stored rename day to sold_on")
    with duckdb.connect(space.root / "other.duckdb") as connection:
        connection.execute("delete from attached")
    checks = drift(space.publish().checks)
    assert checks["own.stored"].detail.startswith(
        "day gave each row its time, and is no longer in the table."
    )
    assert checks["other.attached"].detail.startswith("the table has 0 rows, and had 6,")
    space.workspace.report(tmp_path / "report.html")
    assert "the table has 0 rows" in (tmp_path / "report.html").read_text()


def test_the_clean_sample_raises_nothing(published_sample):
    checks = drift(published_sample.ledger.checks)
    assert all(check.passed for check in checks.values())
    assert not checks["landing.readings"].learning and checks["landing.payments"].learning


def test_files_are_masked_by_the_classification_of_any_source_that_declares_them(tmp_path):
    sources = """
        sources:
          - name: files
            config: {event_time: day}
            tables:
              - name: open
                config: {meta: {external_location: a.parquet}}
              - name: closed
                config: {meta: {external_location: a.parquet, weir: {classification: restricted}}}
              - name: both
                config:
                  meta:
                    external_location: "read_parquet(['a.parquet', 'b.parquet'])"
                    weir: {classification: restricted}
    """
    reads = (f"select amount from {{{{ source('files', '{name}') }}}}" for name in ("open", "closed", "both"))
    models = {f"models/m{number}.sql": sql for number, sql in enumerate(reads)}
    space = Space.of(tmp_path, {"models/sources.yml": sources, **models})
    with duckdb.connect() as connection:
        for name, half in (("a", 0), ("b", 1)):
            rows = f"from ({IN_CENTS.format(sales())}) where order_id % 2 = {half}"
            connection.execute(f"copy ({rows}) to '{tmp_path}/{name}.parquet'")
    result = space.run()
    assert [(check.model, check.name) for check in result.checks if check.blocking] == [
        ("m2", UNKNOWN_REVIEWED)
    ]
    assert [c.detail[:31] for c in drift(result.checks).values()] == ["amount: the median is far above"] * 3
    (tmp_path / "models/m2.sql").unlink()
    space.publish()
    assert [hidden_columns(space.ledger, name) for name in ("m0", "m1")] == [{"amount"}] * 2
    space.workspace.report(tmp_path / "report.html")
    assert "the median by period" not in (tmp_path / "report.html").read_text()


def test_a_wrong_setting_is_refused(tmp_path):
    space = Space.of(
        tmp_path, {"models/m.sql": "{{ config(meta={'weir': {'drift': {'tolerence': 2}}}) }} select 1 as n"}
    )
    error = space.run().error
    assert isinstance(error, WeirError) and "drift.tolerence" in error.cause and "tolerance" in error.fix
