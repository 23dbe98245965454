"""Runs, previews and what is published, through the API."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from orchestration.errors import WeirError
from orchestration.runs.transforms.lifecycle import editing
from orchestration.server.runs.records import RunFolder, RunRecord
from orchestration.server.runs.recovery import end_abandoned
from tests.server.support import SECRET, SHOP, Api, descendants, eventually, is_alive
from tests.support import Space


def in_dagster(space, run):
    with space.instance() as instance:
        return instance.get_run_by_id(run.removeprefix("/runs/")).status.name


def test_a_run_publishes_and_can_be_followed(api):
    run = api.start({"vars": {"factor": 2}})
    stream = api.session.get(f"{api.url}/api/v1{run}/logs/stream").text
    *lines, end = (
        dict(line.split(": ", 1) for line in event.splitlines()) for event in stream.split("\n\n")[:-1]
    )
    found = api.get(run)
    assert (end["event"], json.loads(end["data"])["status"]) == ("end", "completed")
    assert [json.loads(line["data"]) for line in lines] == api.get(f"{run}/logs")["items"]
    assert (found["outcome"], found["result"]["built"]) == ("published", {"revenue": []})
    assert found["created_at"] < found["started_at"] < found["ended_at"]
    assert api.space.rows("select total from revenue") == [(50,)]
    assert in_dagster(api.space, run) == "SUCCESS"

    rest = api.session.get(f"{api.url}/api/v1{run}/logs/stream", headers={"Last-Event-ID": lines[-2]["id"]})
    assert rest.text.count("event: log") == 1
    assert api.get("/runs", status=200)["items"][0]["run_id"] == found["run_id"]
    assert api.get("/generations")["items"][0] == api.get(f"/generations/{found['generation']}")
    assert api.get("/generations")["items"][0]["run_id"] == api.get("/status")["run_id"] == found["run_id"]
    api.post(f"{run}/cancel", status=409)
    api.get("/generations/999", 404)

    idle = api.run({"vars": {"factor": 2}})
    assert (idle["status"], idle["outcome"]) == ("completed", "unchanged")
    assert in_dagster(api.space, idle["run_id"]) == "SUCCESS"


def test_a_blocked_run_has_failed_and_its_check_stands(api):
    before = api.get("/status")["generation"]
    run = api.run({"vars": {"factor": -1}})
    assert (run["status"], run["outcome"], run["generation"]) == ("failed", "blocked", before)
    assert "revenue_is_positive on revenue" in run["error"]["cause"]
    assert [check["name"] for check in api.get("/checks", candidate=True, passed=False)["items"]] == [
        "revenue_is_positive"
    ]
    assert api.get("/checks", generation=before, passed=False)["total"] == 0
    api.get("/checks", 404, generation=999)
    assert api.run()["status"] == "completed"
    assert api.get("/checks", passed=False)["total"] == 0 < api.get("/checks", model="revenue")["total"]


def test_an_engines_error_does_not_quote_a_restricted_value(api):
    run = api.run({"vars": {"broken": True}})
    assert (run["status"], run["outcome"]) == ("failed", "failed")
    assert SECRET in api.space.workspace.history()[-1].error
    preview = api.post("/previews", {"name": "broken", "vars": {"broken": True}}, 201)
    assert preview["outcome"] == "failed"
    for shown in (
        run,
        preview,
        api.get("/history"),
        api.get("/runs"),
        api.get(f"/runs/{run['run_id']}/logs"),
    ):
        assert "***" in json.dumps(shown) and SECRET not in json.dumps(shown)
    assert SECRET not in json.dumps(api.get("/status"))
    api.space.write("models/revenue.sql", "select 1 as total")
    try:
        status = api.get("/status")
    finally:
        api.space.write("models/revenue.sql", SHOP["models/revenue.sql"])
    assert "***" in status["failed"]["cause"] and SECRET not in json.dumps(status)
    assert "revnue" in api.run({"select": "revnue"})["error"]["cause"]


def test_runs_take_turns_and_can_be_cancelled_at_any_stage(api):
    before = api.get("/status")["generation"]
    first, second, third = api.start_endless(), api.start(), api.start({"vars": {"factor": 3}})
    assert [api.get(run)["status"] for run in (first, second, third)] == ["running", "pending", "pending"]
    assert api.post(f"{second}/cancel?wait=120", status=202)["status"] == "cancelled"
    assert api.get(third)["status"] == "pending"
    api.post(f"{first}/cancel", status=202)
    assert api.post(f"{first}/cancel?wait=120", status=202)["status"] == "cancelled"
    assert api.get(third, wait=120)["generation"] == before + 1
    assert [in_dagster(api.space, run) for run in (first, second, third)] == [
        "CANCELED",
        "CANCELED",
        "SUCCESS",
    ]


def test_a_preview_is_reviewed_and_then_published(api):
    made = api.post("/previews", {"name": "team/raise", "vars": {"factor": 7}}, 201)
    api.post("/previews", {"name": "late", "vars": {"factor": 8}}, 201)
    assert made["outcome"] == "ready"
    assert [item["name"] for item in api.get("/previews")["items"]] == ["late", "team/raise"]
    [model] = api.get("/previews/team/raise")["review"]["models"]
    assert model["columns"][0]["sum_after"] == 175
    assert api.space.rows("select total from revenue") != [(175,)]
    assert api.post("/previews/team/raise/publish", {"by": "the scheduler"})["outcome"] == "published"
    assert api.space.rows("select total from revenue") == [(175,)]
    assert api.get("/generations")["items"][0]["publication"]["published_by"] == "the scheduler"
    api.post("/previews/team/raise/publish", status=404)
    assert "is published now" in api.post("/previews/late/publish", status=409)["error"]["cause"]
    assert api.send("DELETE", "/previews/late")["name"] == "late"
    api.get("/previews/late", 404)


def test_impact(api):
    assert api.get("/impact", field="orders.amount") == api.space.workspace.impact("orders.amount").to_json()
    assert "amount" in api.get("/impact", 404, field="orders.amout")["error"]["fix"]


@pytest.mark.slow
def test_no_run_is_left_running_after_a_kill_or_a_stop(published_shop, tmp_path):
    space = published_shop.copy(tmp_path / "shop")
    with Api(space) as api:
        killed = [api.start_endless(), api.start()]
        eventually(lambda: len(list(space.root.glob(".weir/cache/recording/*"))) == 2)
        with space.instance() as instance:
            eventually(lambda: instance.get_run_by_id(killed[1].removeprefix("/runs/")))
        everyone = [api.process.pid, *descendants(api.process.pid)]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in everyone:
                os.kill(pid, number)
        api.process.wait()
    assert space.weir("history", "--json").json[-1]["generation"] == 1

    with Api(space, WEIR_API_TOKEN="chosen") as api:
        assert api.token_file is None
        assert [(api.get(run)["status"], in_dagster(space, run)) for run in killed] == [
            ("failed", "FAILURE")
        ] * 2
        orphan, everyone = api.start_endless(), list(descendants(api.process.pid))
        api.process.kill()
        api.process.wait()
    eventually(lambda: not any(map(is_alive, everyone)))

    with Api(space) as api:
        assert (api.get(orphan)["status"], in_dagster(space, orphan)) == ("cancelled", "CANCELED")
        assert api.run({"vars": {"factor": 2}})["generation"] == 2
        stopped = api.start_endless()
    assert RunFolder(space.root / f".weir/server{stopped}").read().status == "cancelled"


def test_a_run_that_was_killed_after_its_publish_has_completed(published_shop, tmp_path):
    folder = RunFolder(tmp_path)
    for run_id, status in ((published_shop.ledger.run_id, "completed"), ("another", "failed")):
        folder.write(RunRecord(run_id, {}, status="running"))
        end_abandoned(published_shop.workspace, folder, WeirError("It was killed."))
        assert folder.read().status == status


@pytest.mark.slow
def test_a_killed_run_is_looked_for_in_its_own_target(tmp_path):
    profile = "shop: {target: dev, outputs: {dev: {type: duckdb, path: a.duckdb}, prod: {type: duckdb, path: b.duckdb}}}"
    space = Space.of(tmp_path / "shop", {"profiles.yml": profile, "models/a.sql": "select 1 as one"})
    (folder := RunFolder(tmp_path)).write(RunRecord(space.publish().run_id, {}, status="running"))
    space.publish(target="prod")
    end_abandoned(space.workspace, folder, WeirError("It was killed."))
    assert (folder.read().status, folder.read().generation) == ("completed", 1)


@pytest.mark.slow
def test_a_server_that_is_stopping_starts_no_waiting_request(published_shop, tmp_path):
    with Api(published_shop.copy(tmp_path / "shop")) as api, ThreadPoolExecutor(45) as pool:
        api.post("/transforms", {"name": "a", "spec": {"inputs": {"orders": "orders"}}}, 201)
        # Eight of these have a worker, which waits for the lock, and the rest take all of FastAPI's threads.
        with editing(api.space.workspace):
            asked = [pool.submit(api.post, "/transforms/a/retire", status=503) for _ in range(45)]
            eventually(lambda: len(descendants(api.process.pid)) >= 1 + 8 * 3)
            assert api.session.post(f"{api.url}/api/v1/runs/a/cancel", timeout=20).status_code == 404
            api.process.terminate()
            assert all("is stopping" in each.result(60)["error"]["cause"] for each in asked)
        assert api.process.wait(60) == 0


def test_a_record_of_a_newer_weir_is_refused(tmp_path):
    (folder := RunFolder(tmp_path)).write(RunRecord("a", {}, format=2))
    with pytest.raises(WeirError, match="newer weir"):
        folder.read()
