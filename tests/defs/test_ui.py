"""Dagster's real webserver and daemon, driven in a real browser."""

import re
import shutil

import pytest

from orchestration.sample.meters import write_meters
from tests.defs.dagster_server import eventually, serving
from tests.support import BIN, MONTHS, ROOT, SERVING, SERVING_UNCORRECTED, Space, meters_workspace

CHECK_PARTITIONS = """
{assetNodeOrError(assetKey: {path: ["consumption"]}) {... on AssetNode {assetChecksOrError {... on AssetChecks {checks {
  name partitionStatuses {... on AssetCheckTimePartitionStatuses {ranges {startKey endKey status}}}}}}}}}
"""


def materialize(browser, url, confirm=False):
    """Press the button of an asset graph, and launch all partitions. Dagster asks first if parents are missing."""
    page = browser.new_page(viewport={"width": 1500, "height": 900})
    page.set_default_timeout(90_000)
    page.goto(url)
    page.get_by_role("button", name=re.compile("Materialize all")).click()
    if confirm:
        page.get_by_role("button", name="Confirm").click()
    page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
    page.get_by_role("dialog").get_by_role("button", name=re.compile("^Launch")).click()
    page.get_by_role("dialog").wait_for(state="hidden")
    page.close()


def red_months(server, check):
    checks = server.ask(CHECK_PARTITIONS)["assetNodeOrError"]["assetChecksOrError"]["checks"]
    [ranges] = [found["partitionStatuses"]["ranges"] for found in checks if found["name"] == check]
    return [
        m for m in MONTHS for r in ranges if r["status"] == "FAILED" and r["startKey"] <= m <= r["endKey"]
    ]


@pytest.mark.slow
@pytest.mark.extended
def test_materialize_in_the_checkout_under_dagster_dev(browser, tmp_path):
    for name in ("dbt_project", "landing"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("workspace.yaml", "dagster.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    with serving([BIN / "dagster", "dev", "-h", "127.0.0.1", "-p"], tmp_path) as server:
        assert {"consumption", "landing/readings", "revenue_mart"} <= server.assets()
        materialize(browser, f"{server.url}/locations/weir/asset-groups/meters", confirm=True)
        assert server.finished_backfill() == "COMPLETED_SUCCESS"
    assert Space(tmp_path).serving() == SERVING


@pytest.mark.slow
@pytest.mark.extended
def test_backfills_red_months_the_sensor_and_reloading_under_weir_ui(browser, tmp_path):
    space = meters_workspace(tmp_path / "meters")
    space.edit("dbt_project/dbt_project.yml", "vars:\n", "vars:\n  weir: {settle_seconds: 1}\n")
    sensor = """mutation {%s(%s) {__typename}}"""
    selector = 'sensorSelector: {repositoryName: "__repository__", repositoryLocationName: "weir", sensorName: "landing_files"}'
    with serving([BIN / "weir", "ui", "--port"], space.root) as server:
        backfill = f"{server.url}/locations/weir/jobs/backfill"
        materialize(browser, backfill)
        assert server.finished_runs(1) == ["SUCCESS"]
        assert space.serving() == SERVING_UNCORRECTED

        state = server.ask(f"{{sensorOrError({selector}) {{... on Sensor {{sensorState {{id}}}}}}}}")
        server.ask(sensor % ("stopSensor", f'id: "{state["sensorOrError"]["sensorState"]["id"]}"'))
        space.change_indexes("2026-07", lambda index: index * 1000)
        materialize(browser, backfill)
        assert server.finished_runs(2) == ["SUCCESS", "FAILURE"]
        red = {
            check: red_months(server, check)
            for check in ("ceiling", "no_negative", "key_unique", "row_ratio")
        }
        assert red == {"ceiling": ["2026-07"], "no_negative": ["2026-08"], "key_unique": [], "row_ratio": []}

        write_meters(space.root / "landing", months=13, correction=False)
        server.ask(sensor % ("startSensor", selector))
        assert server.finished_runs(3)[2] == "SUCCESS"
        assert space.rows("select max(period) from consumption") == [("2027-01",)]

        space.write("dbt_project/models/meters/added.sql", "select * from {{ ref('freshness') }}")
        eventually(lambda: "added" in server.assets())
