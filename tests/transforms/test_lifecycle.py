import json

import dagster as dg
import pytest

from orchestration.config.cron import check_cron
from orchestration.defs.location import build_definitions
from orchestration.defs.transforms import logs_of, runs_of, transform_job
from orchestration.errors import BuildError, WeirError
from orchestration.runs.host import Host
from orchestration.runs.transforms import lifecycle
from orchestration.runs.transforms.commands import delete
from orchestration.runs.transforms.hydration import run_tag
from orchestration.runs.transforms.results import describe
from orchestration.transforms.hydration.store import TransformStore, file_hash


def hydrate(space, name):
    return lifecycle.hydrate(space.session(), [name])[1][0]


def tables(space):
    return {name for (name,) in space.rows("select table_name from duckdb_tables()")}


def test_an_artifact_is_named_by_its_content(shop):
    first = TransformStore(shop.workspace).entries["totals"].artifact
    assert file_hash(shop.root / f".weir/transforms/artifacts/{first}.json") == first
    shop.edit("transforms/totals.yaml", "inputs:", "# A comment changes nothing.\ninputs:")
    assert hydrate(shop, "totals").artifact == first
    shop.edit("transforms/totals.yaml", "sum(", "max(")
    assert hydrate(shop, "totals").artifact != first
    assert "MAX(amount)" in (shop.root / ".weir/transforms/models/totals.sql").read_text()


def test_a_cycle_fails_the_edit_that_closes_it(shop):
    shop.edit("transforms/billable.yaml", "orders: staged", "orders: best")
    entry = hydrate(shop, "billable")
    assert entry.failure.cause == "These transforms read each other: billable -> totals -> billable."
    assert entry.artifact is not None


def test_an_edit_can_mend_a_transform_whose_input_was_renamed(shop):
    (shop.root / "models/staged.sql").rename(shop.root / "models/prepared.sql")
    shop.edit("transforms/billable.yaml", "orders: staged", "orders: prepared")
    assert hydrate(shop, "billable").error is None
    assert "prepared" in shop.session().project.nodes["billable"].parents


def test_editing_a_file_that_a_spec_uses_counts_as_an_edit(shop):
    shop.write("transforms/total.json", json.dumps({"properties": {"total": {"type": "number"}}}))
    shop.edit("transforms/totals.yaml", "inputs:", "model: {json_schema: total.json}\ninputs:")
    entry = hydrate(shop, "totals")
    shop.edit("transforms/total.json", "number", "integer")
    assert describe(TransformStore(shop.workspace), entry, shop.ledger).hydration == "edited"


def test_a_state_from_a_newer_weir_is_refused(shop):
    shop.edit(".weir/transforms/state.json", '"format": 1', '"format": 2')
    assert "newer weir" in shop.run().error.cause


def test_promotion_changes_one_line_and_only_if_the_spec_hydrates(shop):
    path = shop.root / "transforms/totals.yaml"
    saved = b"\xef\xbb\xbf# Ours.\r\n" + path.read_bytes().replace(b"\n", b"\r\n")
    path.write_bytes(saved.replace(b"amount", b"amont"))
    with pytest.raises(WeirError, match="totals stays as it was"):
        lifecycle.promote(shop.session(), "totals")
    assert lifecycle.survey(shop.workspace).entries["totals"].stage == "draft"
    path.write_bytes(saved)
    assert lifecycle.promote(shop.session(), "totals").stage == "ready"
    assert path.read_bytes() == saved.replace(b"inputs:", b"stage: ready\r\ninputs:")


@pytest.mark.parametrize(("name", "readers"), [("billable", "totals"), ("totals", "best"), ("feed", "later")])
def test_a_transform_that_others_read_is_neither_retired_nor_deleted(shop, name, readers):
    if readers == "later":
        shop.write("transforms/later.yaml", "inputs: {rejected: feed_quarantine}")
    with pytest.raises(WeirError, match=f"can't be retired, because it is read by {readers}"):
        lifecycle.retire(shop.session(), name)
    with pytest.raises(WeirError, match=f"can't be deleted, because it is read by {readers}"):
        delete(shop.session(), name, Host(), drop_output=True)


@pytest.mark.slow
def test_a_retired_or_deleted_transform_keeps_its_table_and_is_not_built(shop):
    (shop.root / "models/best.sql").unlink()
    lifecycle.retire(shop.session(), "feed")
    copy, dropped = delete(shop.session(), "totals", Host(), drop_output=False)
    assert (dropped, "rollup" in (shop.root / copy).read_text()) == ([], True)
    shop.write("landing/events/2.csv", "id,day,value\n9,2026-02-01,z\n")
    assert shop.publish().built == {}
    assert (shop.rows("select count(*) from feed"), shop.rows("from totals")) == ([(2,)], [("East", 510)])

    lifecycle.promote(shop.session(), "feed")
    shop.publish()
    assert shop.rows("from feed order by 1") == [("a",), ("b",), ("z",)]


@pytest.mark.slow
def test_if_the_drop_fails_nothing_is_deleted(shop):
    shop.write("tests/never.sql", "select * from {{ ref('best') }}")
    with pytest.raises(BuildError, match=r"nothing was deleted\. The gate blocked it: never on best"):
        delete(shop.session(), "feed", Host(), drop_output=True)
    assert "feed" in tables(shop)
    assert "feed" in shop.session().project.nodes

    (shop.root / "tests/never.sql").unlink()
    assert delete(shop.session(), "feed", Host(), drop_output=True)[1] == ["feed", "feed_quarantine"]
    assert [name for name in tables(shop) if name.startswith("feed")] == []
    assert not (shop.root / "transforms/feed.yaml").exists()


def test_the_outcome_is_the_last_runs_and_a_failure_never_blocks_a_retry(shop):
    workspace, job = shop.workspace, transform_job(shop.workspace, "feed")
    with shop.instance() as instance:

        def outcomes():
            return [run.outcome for run in runs_of(instance, workspace, "feed", None)]

        instance.create_run_for_job(job, status=dg.DagsterRunStatus.STARTED, tags={run_tag("feed"): "none"})
        with lifecycle.claimed(workspace, "feed"):
            assert outcomes() == ["running"]
            assert "feed is already running" in shop.weir("transform", "run", "feed", status=2).err
        assert outcomes() == ["failed"]

        shop.write("landing/events/2.csv", "id,day,value\n9,2026-02-01,poison\n")
        job.execute_in_process(instance=instance, raise_on_error=False)
        assert any("no_poison" in line.message for line in logs_of(instance, workspace, "feed", None).lines)
        shop.edit("landing/events/2.csv", "poison", "z")
        job.execute_in_process(instance=instance)
        assert outcomes() == ["succeeded", "failed", "failed"]
        assert runs_of(instance, workspace, "totals", None) == []
    assert lifecycle.survey(workspace).entries["feed"].stage == "draft"


def test_a_schedule_asks_for_a_run_only_while_its_transform_is_ready_and_idle(shop):
    shop.edit("transforms/feed.yaml", "inputs:", "schedule: daily\ninputs:")
    lifecycle.promote(shop.session(), "feed")
    definitions = build_definitions(shop.workspace)
    [schedule] = [item for item in definitions.schedules if item.name == "transform_feed_schedule"]
    assert (schedule.cron_schedule, schedule.default_status) == (
        "0 0 * * *",
        dg.DefaultScheduleStatus.RUNNING,
    )
    checks = definitions.resolve_asset_graph().asset_check_keys
    assert dg.AssetCheckKey(dg.AssetKey("billable"), "positive") in checks

    def requests():
        return len(schedule.evaluate_tick(dg.build_schedule_context()).run_requests)

    assert requests() == 1
    with lifecycle.claimed(shop.workspace, "feed"):
        assert requests() == 0
    lifecycle.retire(shop.session(), "feed")
    assert requests() == 0


@pytest.mark.parametrize(
    "schedule", ["*/15 0-6,22 1 jan-mar sun", "@weekly", "0 6 * * 7", "5/10 * * * MON-FRI"]
)
def test_dagster_takes_each_schedule_that_weir_does(schedule):
    assert dg.ScheduleDefinition(name="s", job_name="j", cron_schedule=check_cron(schedule)).cron_schedule


@pytest.mark.parametrize(
    "schedule", ["often", "0 6 * *", "60 * * * *", "0 6 * * fri-mon", "*/0 * * * *", "0 0 30 feb *"]
)
def test_a_wrong_schedule_is_refused(schedule):
    with pytest.raises(WeirError, match="not a cron expression"):
        check_cron(schedule)
