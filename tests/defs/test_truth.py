"""What the UI shows after each kind of trouble, on the sample, with Dagster's real webserver and daemon.

The tests share one server and one workspace, and each leaves the workspace as the next expects it.
"""

import json
import re
import shutil

import pytest

from orchestration.sample.init import init_workspace
from tests.defs import shown
from tests.defs.dagster_server import eventually, serving
from tests.defs.test_ui import materialize
from tests.support import BIN, MONTHS, SERVING, Space

pytestmark = pytest.mark.slow

YEAR = ("2026-01", "2026-12")


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    root = tmp_path_factory.mktemp("truth") / "sample"
    init_workspace(root, subscribers=200)
    space = Space(root)
    space.edit("dbt_project/dbt_project.yml", "vars:\n", "vars:\n  weir: {settle_seconds: 1}\n")
    space.edit("dbt_project/dbt_project.yml", "0 6 2 * *", "0 6 29 2 *")
    shutil.copytree(root / "landing/readings", root.parent / "delivered")
    return space


@pytest.fixture(scope="module")
def server(space):
    with serving([BIN / "weir", "ui", "--port"], space.root) as server:
        for sensor in ("landing_files", "weir_status_sensor"):
            server.set_sensor(sensor, running=False)
        yield server


def restore(space, month):
    shutil.copy(space.root.parent / f"delivered/{month}.csv", space.root / "landing/readings")


def agreed(server, space):
    """The assets, which must be as `weir status` has them."""
    assert shown.differences(server.ask, space.workspace.status()) == []
    return shown.assets(server.ask)


def red(assets):
    return {key: asset.partitions("FAILED") for key, asset in assets.items() if asset.is_red}


def waiver(op, **config):
    return {"ops": {op: {"config": config | {"reason": "the meters were replaced"}}}}


def test_a_table_built_from_four_months_of_twelve_is_incomplete(server, space):
    assert server.wait(server.launch("backfill", periods=("2026-01", "2026-04"))) == "SUCCESS"
    assets = agreed(server, space)
    serving_ = assets["region_serving"]
    assert (serving_.state, serving_.node["staleStatus"]) == ("incomplete", "STALE")
    assert serving_.overview("weir_status")["reason"] == "it was built without 2026-05..2026-12"
    assert assets["consumption"].partitions("MATERIALIZED") == MONTHS[:4]
    assert "Incomplete: region_serving" in space.weir("status").out


def test_materialize_all_succeeds_and_records_no_drill(server, space, browser):
    materialize(browser, f"{server.url}/asset-groups")
    assert server.finished_backfill() == "COMPLETED_SUCCESS"
    assert set(server.finished_runs(2)) == {"SUCCESS"}
    assets = agreed(server, space)
    assert space.serving() == SERVING
    drills = [asset for key, asset in assets.items() if key.startswith("drills/")]
    assert [(a.is_red, a.latest["latestMaterialization"]) for a in drills] == [(False, None)] * 8
    assert {a.state for a in assets.values() if a.node["isMaterializable"]} == {"current"}
    assert assets["region_serving"].node["staleStatus"] == "FRESH"


def test_a_blocked_backfill_is_red_in_its_month_and_says_which_rows(server, space):
    space.change_indexes("2026-07", lambda index: index * 1000)
    run = server.launch("backfill", periods=YEAR)
    assert server.wait(run) == "FAILURE"
    assets = agreed(server, space)
    assert red(assets) == {"consumption": ["2026-07", "2026-08"]}
    assert assets["consumption"].failing_partitions("ceiling") == ["2026-07"]
    overview = assets["consumption"].overview("ceiling")
    assert (overview["status"], overview["description"]) == ("FAILED", "Blocks in 2026-07")
    assert {json.loads(row)["period"] for row in overview["rows"]["records"]} == {"2026-07"}
    log = server.log(run)
    assert f"blocked_run: {run}" in log
    assert not re.search(r"--accept|weir run", log)


def test_the_block_stays_red_through_runs_of_other_things(server, space):
    assert server.wait(server.launch("__ASSET_JOB", assets=["dim_region"])) == "SUCCESS"
    checks = [("consumption", name) for name in shown.assets(server.ask)["consumption"].checks]
    server.wait(server.launch("__ASSET_JOB", assets=[], checks=checks, periods=YEAR))
    assets = agreed(server, space)
    assert red(assets) == {"consumption": ["2026-07", "2026-08"]}
    assert assets["consumption"].red_checks == ["ceiling", "no_negative"]


def test_the_sensor_clears_the_block_once_the_file_is_restored(server, space):
    restore(space, "2026-07")
    assert "Blocked" not in space.weir("status").out
    before = len(server.runs())
    server.set_sensor("landing_files", running=True)
    assert server.finished_runs(before + 1)[-1] == "SUCCESS"
    server.set_sensor("landing_files", running=False)
    assert (red(agreed(server, space)), space.warehouse.blocked()) == ({}, None)


def test_a_waiver_in_the_launchpad_covers_only_what_it_names(server, space):
    op = "build_what_is_stale"
    space.change_indexes("2026-07", lambda index: index * 1000)
    refused = server.launch("weir_run", waiver(op, accept=["ceiling", "no_negative"]))
    assert server.wait(refused) == "FAILURE"
    assert "names no period and no run" in server.log(refused)

    config = waiver(op, accept=["ceiling@2026-07", "no_negative@2026-08"])
    waived = server.launch("weir_run", config)
    assert server.wait(waived) == "SUCCESS"
    assert server.run(waived)["tags"]["weir/waived"] == "ceiling, no_negative"
    overview = agreed(server, space)["consumption"].overview("ceiling")
    assert (overview["description"], overview["waiver"]) == ("Waived in 2026-07", "the meters were replaced")

    space.change_indexes("2026-04", lambda index: index * 1000)
    assert server.wait(server.launch("weir_run", config)) == "FAILURE"
    assert red(agreed(server, space)) == {"consumption": ["2026-04", "2026-05"]}
    for month in ("2026-04", "2026-07"):
        restore(space, month)


def test_an_unreadable_file_makes_its_table_red(server, space):
    (space.root / "landing/readings/late.parquet").write_bytes(b"not Parquet")
    assert server.wait(server.launch("weir_run")) == "FAILURE"
    assets = agreed(server, space)
    assert "landing/readings" in red(assets)
    assert assets["landing/readings"].state == "failed"
    (space.root / "landing/readings/late.parquet").unlink()


def test_a_tick_of_the_schedule_backfills_the_month_just_ended_and_the_stale_ones(server, space):
    space.edit("dbt_project/dbt_project.yml", "0 6 29 2 *", "* * * * *")
    server.reload()
    [run, *_] = eventually(
        lambda: server.runs(tags=[{"key": "dagster/schedule_name", "value": "backfill_schedule"}])
    )
    space.edit("dbt_project/dbt_project.yml", "* * * * *", "0 6 29 2 *")
    server.reload()
    assert (run["jobName"], server.wait(run["runId"])) == ("backfill", "SUCCESS")
    assert run["tags"]["weir/periods"].startswith("2026-07..2026-08")
    server.finished_runs(1)
    assert (space.serving(), red(agreed(server, space))) == (SERVING, {})


def test_between_runs_the_status_sensor_shows_what_is_stale_and_restores_what_is_wiped(server, space):
    server.ask(
        'mutation {wipeAssets(assetPartitionRanges: [{assetKey: {path: ["consumption"]}}]) {__typename}}'
    )
    space.change_indexes("2026-03", lambda index: index + 1)
    assert shown.differences(server.ask, space.workspace.status())
    server.set_sensor("weir_status_sensor", running=True)
    status = space.workspace.status()
    eventually(lambda: not shown.differences(server.ask, status))
    assert shown.assets(server.ask)["region_serving"].state == "stale"
    assert space.ledger.run_id == status.run_id
