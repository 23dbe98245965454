"""weir as docs/deployment.md deploys it: Dagster's webserver and daemon on PostgreSQL, beside the command.

Starting these is slow, so the tests share them. Each leaves the workspace published, with no run going on.
"""

import contextlib
import itertools
import os
import re
import signal
import socket
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.alerts.endpoint import SECRET, Endpoint, listening
from tests.defs.dagster_server import Server, eventually, serving
from tests.defs.postgres import postgres
from tests.docs.pages import BLOCK
from tests.support import BIN, ROOT, Space

pytestmark = pytest.mark.slow

PAGE = {path: text for _, path, text in BLOCK.findall((ROOT / "docs/deployment.md").read_text()) if path}
SHOP = {
    "models/orders.sql": "select amount, sleep_ms(pause)::integer as slept from {{ source('landing', 'orders') }}",
    "models/sources.yml": "sources: [{name: landing, schema: landing, tables: [{name: orders}]}]",
    "tests/negative.sql": "select * from {{ ref('orders') }} where amount < 0",
    "workspace.yaml": PAGE["workspace.yaml"],
    "my_definitions.py": PAGE["my_definitions.py"],
}
AMOUNTS = itertools.count(1)


@dataclass
class Deployment:
    shop: Space
    server: Server
    endpoint: Endpoint
    printed: Path

    def deliver(self, sign=1, pause=0):
        self.shop.write("landing/orders/1.csv", f"amount,pause\n{sign * next(AMOUNTS)},{pause}\n")

    def building(self):
        """The id of the run that is going on, once it is inside the model's query."""
        [run] = eventually(lambda: self.server.runs(statuses=["STARTED"], pipelineName="weir_run"))
        eventually(lambda: "Building orders" in self.server.log(run["runId"]))
        return run["runId"]

    @contextlib.contextmanager
    def cancelled(self):
        """Deliver what takes an hour to build, and see that the run which the block cancels leaves nothing."""
        warehouse, history = self.shop.warehouse, self.shop.warehouse.history()
        self.deliver(pause=3_600_000)
        yield
        assert (warehouse.history(), warehouse.has_writer, self.endpoint.received) == (history, False, [])
        assert list(self.shop.root.glob(".weir/candidates/*")) == []
        self.deliver()

    @contextlib.contextmanager
    def command(self):
        """`weir run`, which the block must cancel."""
        with self.cancelled(), self.shop.start("run", start_new_session=True) as process:
            try:
                run_id = self.building()
                yield process, run_id
                out, err = process.communicate(timeout=120)
            finally:
                process.kill()
            assert (process.returncode, out) == (130, ""), err
            assert err.endswith("Building orders\nCancelled. Nothing was published.\n")
            assert self.server.run(run_id)["status"] == "CANCELED"


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployment")
    shop, home, printed = Space.of(folder / "shop", SHOP), Space(folder / "home"), folder / "printed"
    home.write("dagster.yaml", PAGE["$DAGSTER_HOME/dagster.yaml"])
    shop.write("landing/orders/1.csv", "amount,pause\n0,0\n")
    shop.publish()
    with postgres() as login, listening() as endpoint, pytest.MonkeyPatch.context() as patch:
        variables = {
            "DAGSTER_HOME": str(home.root),
            "WEIR_ALERT_URLS": endpoint.url(),
            "no_proxy": "127.0.0.1",
        }
        for name, value in (login | variables).items():
            patch.setenv(name, value)
        with (
            printed.open("w") as output,
            serving(
                [BIN / "weir", "ui", "--port"], shop.root, "shop", stdout=output, stderr=output
            ) as server,
        ):
            for sensor in ("landing_files", "weir_status_sensor"):
                server.set_sensor(sensor, running=False)
            eventually(lambda: failure_ticks(server))
            yield Deployment(shop, server, endpoint, printed)
    assert list(home.root.rglob("*.db")) == []


def failure_ticks(server):
    """The runs that each tick of the page's `run_failure_sensor` has reported. Its first tick only starts it."""
    query = """query($s: SensorSelector!) {sensorOrError(sensorSelector: $s) {... on Sensor {
      sensorState {ticks(limit: 500) {status originRunIds}}}}}"""
    found = server.ask(query, s=server.repository | {"sensorName": "on_failure"})["sensorOrError"]
    return [tick["originRunIds"] for tick in found["sensorState"]["ticks"] if tick["status"] != "STARTED"]


def test_a_commands_block_fires_a_failure_sensor_and_the_ui_executes_it_again(deployment):
    shop, server, endpoint = deployment.shop, deployment.server, deployment.endpoint
    deployment.deliver(sign=-1)
    run_id = shop.weir("run", "--select", "orders", "--vars", "{region: east}", "--json", status=1).json[
        "run_id"
    ]
    assert (server.run(run_id)["status"], endpoint.titles()) == ("FAILURE", ["Blocked by negative on orders"])
    eventually(lambda: [run_id] in failure_ticks(server))

    deployment.deliver()
    again = server.reexecute(run_id, "FROM_FAILURE")
    assert server.wait(again) == "SUCCESS", server.log(again)
    assert (shop.ledger.run_id, shop.ledger.variables) == (again, {"region": "east"})
    assert server.run(again)["runConfig"]["ops"]["build_what_is_stale"]["config"]["select"] == ["orders"]
    assert (endpoint.titles(), SECRET in server.log(again)) == (["Recovered"], False)
    latest = server.ask(
        '{assetOrError(assetKey: {path: ["orders"]}) {... on Asset {assetMaterializations {runId}}}}'
    )
    assert latest["assetOrError"]["assetMaterializations"][0] == {"runId": again}


def test_terminate_cancels_a_run_of_the_ui(deployment):
    server = deployment.server
    with deployment.cancelled():
        run_id = server.launch("weir_run")
        assert deployment.building() == run_id
        assert server.terminate(run_id) == "TerminateRunSuccess"
        assert server.wait(run_id) == "CANCELED"
        assert "dbt" not in server.log(run_id).partition("Building orders")[2]


def test_another_workspace_leaves_a_live_command_alone_and_terminate_cancels_it(deployment, tmp_path):
    with deployment.command() as (_, run_id):
        other = deployment.shop.copy(tmp_path / "other")
        other.write("landing/orders/1.csv", "amount,pause\n1000,0\n")
        others = other.weir("run", "--json").json["run_id"]
        assert [deployment.server.run(id_)["status"] for id_ in (others, run_id)] == ["SUCCESS", "STARTED"]
        deployment.server.terminate(run_id)


def test_sigterm_to_a_commands_group_cancels_it_and_the_next_run_ends_one_that_was_killed(deployment):
    shop, server = deployment.shop, deployment.server
    with deployment.command() as (process, _):
        os.killpg(process.pid, signal.SIGTERM)

    with shop.instance() as instance:
        killed = instance.add_run(left_running(shop)).run_id
    shop.write(f".weir/cache/recording/{killed}", "")
    assert shop.weir("run", "--json").json["outcome"] == "published"
    assert (server.run(killed)["status"], "was killed" in server.log(killed)) == ("FAILURE", True)


def left_running(space):
    """A run as it is left when its command and its recorder are both killed."""
    import dagster as dg

    return dg.DagsterRun(
        "weir_run", status=dg.DagsterRunStatus.STARTED, tags={"weir/workspace": str(space.root)}
    )


def test_weir_ui_prints_a_few_lines_and_names_its_log(deployment):
    *_, starting, started = lines = deployment.printed.read_text().splitlines()
    assert (len(lines) <= 3, started) == (True, f"Dagster is at {deployment.server.url}. Ctrl-C stops it.")
    assert Path(re.fullmatch("Starting Dagster. Its log is (.+)", starting)[1]).is_file()


def test_weir_ui_shows_why_dagster_cannot_start(deployment, tmp_path):
    Space(tmp_path).write("dagster.yaml", "storrage: {}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    done = deployment.shop.weir(
        "ui", "--port", port, status=1, env=os.environ | {"DAGSTER_HOME": str(tmp_path)}
    )
    assert "error: Dagster could not start." in done.err
    assert ("storrage" in done.err, len(done.err.splitlines()) < 15) == (True, True)
