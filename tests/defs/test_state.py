"""A block or a failure stands until a run covers it or its cause has gone, in `weir status` and in Dagster."""

from datetime import UTC, datetime

import dagster as dg

from orchestration.core.request import RunRequest
from orchestration.defs.location import build_definitions
from orchestration.runs.check import check_published
from orchestration.runs.dagster_sync.asset_keys import claim_keys
from orchestration.runs.host import Host
from orchestration.runs.rollback import roll_back
from tests.defs import shown
from tests.defs.shop import MONTHS, QUIET, in_process
from tests.support import Space


def states(shop):
    tables = shop.workspace.status().tables
    return {name: (table.state, table.periods) for name, table in tables.items() if table.state != "current"}


def test_a_block_outlasts_other_runs_and_blocks_and_ends_month_by_month(shop):
    shop.deliver("2026-01", 500)
    shop.deliver("2026-03", 900)
    assert shop.run().outcome == "blocked"
    shop.write(
        "models/regions.yml", "models: [{name: regions, columns: [{name: region, data_tests: [unique]}]}]"
    )
    shop.write("models/regions.sql", "select 'north' as region from range(2)")
    assert shop.run(select="regions").outcome == "blocked"
    assert states(shop)["sales"] == ("blocked", ["2026-01", "2026-03"])

    shop.deliver("2026-01", 10)
    shop.write("models/regions.sql", "select 'south' as region")
    assert shop.run(select="regions").outcome == "published"
    assert states(shop) == {
        "landing.sales": ("stale", ["2026-03"]),
        "sales": ("blocked", ["2026-03"]),
        "total": ("stale", []),
    }
    shop.deliver("2026-01", 11)
    assert states(shop)["sales"] == ("blocked", ["2026-03"])
    shop.deliver("2026-01", 10)
    shop.deliver("2026-03", 10)
    assert (states(shop), shop.workspace.status().blocked) == ({}, [])


def test_a_failure_belongs_to_its_table_and_status_still_answers(shop):
    shop.write("landing/sales/late.parquet", "not Parquet")
    assert shop.run().outcome == "failed"
    done = shop.weir("status", "--json", status=2)
    assert "late.parquet" in done.err
    assert (done.json["failed"]["table"], done.json["tables"]["landing.sales"]["state"]) == (
        "landing.sales",
        "failed",
    )

    (shop.root / "landing/sales/late.parquet").unlink()
    shop.write("models/total.sql", "select sum(amount)::date as amount from {{ ref('sales') }}")
    shop.write("models/regions.sql", "select 'north'::integer as region")
    assert shop.run().outcome == "failed"
    assert states(shop) == {"total": ("failed", []), "regions": ("failed", [])}


def test_what_is_built_on_every_run_is_current_after_one(shop):
    shop.write("models/regions.sql", "select 'north' as region, now() as seen")
    shop.publish()
    assert (list(shop.workspace.status().stale), states(shop)) == (["regions"], {})


def test_a_waiver_of_a_blocked_run_covers_the_same_failures_and_no_others(shop, ui):
    shop.deliver("2026-02", 500)
    blocked = ui.execute("backfill", periods=("2026-01", "2026-03"))
    assert shown.assets(ui.ask)["sales"].partitions("FAILED") == ["2026-02"]
    config = {
        "ops": {"build_what_is_stale": {"config": {"blocked_run": blocked.run_id, "reason": "a big order"}}}
    }
    shop.deliver("2026-02", 600)
    assert not ui.execute("weir_run", config).success
    shop.deliver("2026-02", 500)
    assert ui.execute("weir_run", config).success
    assert [(waiver.period, waiver.reason) for waiver in shop.ledger.waivers] == [("2026-02", "a big order")]
    assert shown.differences(ui.ask, shop.workspace.status()) == []


def test_the_scheduled_backfill_names_the_month_just_ended_and_the_stale_ones(shop):
    def preview(day):
        definitions = build_definitions(shop.workspace)
        context = dg.build_schedule_context(
            scheduled_execution_time=day.replace(tzinfo=UTC), repository_def=definitions.get_repository_def()
        )
        [request] = definitions.resolve_schedule_def("backfill_schedule").evaluate_tick(context).run_requests
        return request.partition_key, request.tags["weir/periods"]

    assert preview(datetime(2026, 4, 2)) == ("2026-03", "2026-03")
    shop.deliver("2026-01", 11)
    shop.deliver("2026-05", 12)
    assert preview(datetime(2026, 4, 2)) == (None, "2026-01,2026-03,2026-05")


def test_dagster_dbts_keys_are_honoured_or_reported(shop):
    meta = (
        "{'dagster': {'auto_materialize_policy': {'type': 'eager'}, 'group': 'geo', 'freshness_check': {}}}"
    )
    shop.write("models/regions.sql", f"{{{{ config(meta={meta}) }}}} select 'north' as region")
    shop.edit("dbt_project.yml", "50}", "50, asset_prefix: eu, backfill_cron: {month: '0 6 30 2 *'}}")
    definitions = build_definitions(shop.workspace)
    node = definitions.resolve_asset_graph().get(dg.AssetKey(["eu", "regions"]))
    assert (node.group_name, node.automation_condition is not None) == ("geo", True)
    assert definitions.resolve_schedule_def("backfill_schedule").default_status.value == "STOPPED"
    problems = shop.workspace.doctor().problems
    assert [problem.blocking for problem in problems] == [False, False]
    assert all(
        word in str(problems) for word in ("'freshness_check', which weir does not act on", "backfill_cron")
    )


def test_a_second_workspace_gets_its_own_keys_only_where_they_would_mix(tmp_path, monkeypatch):
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    first, second, third = (Space.of(tmp_path / name, {}).workspace for name in ("a", "my shop", "x/my shop"))
    wanted = {"sales": ["landing", "sales"]}
    assert claim_keys(first, wanted, None) == wanted
    own = {"sales": ["my_shop", "landing", "sales"], "other": ["other"]}
    assert claim_keys(second, wanted | {"other": ["other"]}, None) == own
    assert claim_keys(third, wanted, None)["sales"] not in (wanted["sales"], own["sales"])
    assert claim_keys(second, wanted, "") == wanted

    (tmp_path / "a").rename(tmp_path / "moved")
    assert claim_keys(second, wanted, None)["sales"] == own["sales"]
    assert claim_keys(Space(tmp_path / "moved").workspace, wanted, None) == wanted


def test_a_users_asset_runs_after_the_table_that_it_reads_unless_that_is_blocked(shop):
    @dg.asset(deps=["total"])
    def summary():
        return None

    merged = dg.Definitions.merge(build_definitions(shop.workspace), dg.Definitions(assets=[summary]))
    job, selection = merged.resolve_job_def("__ASSET_JOB"), [dg.AssetKey("total"), summary.key]

    def materialized():
        done = job.execute_in_process(QUIET, instance, asset_selection=selection, raise_on_error=False)
        return [
            event.asset_key
            for event in done.get_asset_materialization_events()
            if event.asset_key in selection
        ]

    with shop.instance() as instance:
        assert materialized() == selection
        shop.deliver("2026-02", 500)
        assert materialized() == []


def test_a_whole_tables_block_ends_with_its_cause_and_not_with_other_months(shop):
    shop.deliver("2026-01", -500)
    assert shop.run().outcome == "blocked"
    shop.deliver("2026-01", 10)
    shop.deliver("2026-04", 10)
    assert states(shop)["total"][0] == "incomplete"

    shop.deliver("2026-01", -500)
    shop.deliver("2026-02", 11)
    shop.publish(period="2026-02")
    assert states(shop)["total"][0] == "blocked"
    shop.deliver("2026-01", 12)
    shop.publish(period="2026-01")
    assert states(shop)["total"][0] == "incomplete"


def test_a_failure_of_the_published_rows_lasts_as_long_as_those_rows(shop):
    shop.deliver("2026-01", 90)
    shop.publish()
    shop.edit("models/shop.yml", "max_value: 100", "max_value: 50")
    check_published(shop.workspace, RunRequest(), Host())
    shop.deliver("2026-01", -500)
    assert shop.run().outcome == "blocked"
    assert states(shop)["sales"] == ("failed", ["2026-01"])
    roll_back(shop.workspace, None, RunRequest(), Host())
    assert states(shop)["sales"][0] == "stale"


def test_dagster_follows_a_new_key_and_a_project_that_cannot_be_read(shop):
    shop.edit(
        "models/shop.yml",
        "- name: total\n",
        "- name: total\n    config: {meta: {dagster: {asset_key: [mart, total]}}}\n",
    )
    with in_process(shop) as ui:
        assert ui.execute("backfill", periods=("2026-03", "2026-04")).success
        assets = shown.assets(ui.ask)
        assert (assets["mart/total"].state, assets["sales"].partitions("MATERIALIZED")) == ("current", MONTHS)
        shop.write("models/regions.sql", "from {{ ref('nowhere') }}")
        assert not ui.execute("weir_run").success
        assert shown.assets(ui.ask)["mart/total"].state == "stale"
        shop.write("models/regions.sql", "select 'north' as region")
        ui.tick()
        status = shop.workspace.status()
        assert (status.failed, shown.differences(ui.ask, status)) == (None, [])


def test_a_run_that_waited_behind_another_has_the_last_word(shop, ui, monkeypatch):
    create_run = ui.instance.create_run_for_job

    def create_and_wait(*arguments, **options):
        waiting = create_run(*arguments, **options)
        monkeypatch.undo()
        shop.deliver("2026-02", 500)
        assert not ui.execute("weir_run").success
        shop.deliver("2026-02", 20)
        return waiting

    monkeypatch.setattr(ui.instance, "create_run_for_job", create_and_wait)
    assert ui.execute("backfill", periods=("2026-01", "2026-03")).success
    assert shown.differences(ui.ask, shop.workspace.status()) == []
    sales = shown.assets(ui.ask)["sales"]
    assert (sales.state, sales.failing_partitions("ceiling")) == ("current", [])
    assert not ui.tick()
