"""A transform's life, through the API."""

import json

import pytest

from tests.server.support import SECRET, eventually

PAID = {"inputs": {"orders": "orders"}, "transformations": [{"filter": "amount > 0"}]}


@pytest.fixture(autouse=True)
def no_transforms_left(api):
    yield
    for path in api.space.root.glob("transforms/*"):
        path.unlink()


def put(api, name, spec, version, status=200):
    return api.send("PUT", f"/transforms/{name}", {"spec": spec, "version": version}, status)


def tables(api):
    return api.space.ledger.tables.keys() | api.space.ledger.retained.keys()


def test_a_transforms_life(api):
    made = api.post("/transforms", {"name": "paid", "spec": PAID}, 201)
    assert (made["stage"], made["outcome"], made["status"], made["spec"]) == ("draft", "none", "draft", PAID)
    api.post("/transforms", {"name": "paid", "spec": PAID}, 409)
    artifact = api.post("/transforms/paid/hydrate")["artifact"]
    ready = api.post("/transforms/paid/promote")
    assert (ready["stage"], ready["status"]) == ("ready", "ready")

    broken = PAID | {"transformations": [{"filter": "amout > 0"}]}
    assert "has changed since" in put(api, "paid", broken, made["version"], 409)["error"]["cause"]
    edited = put(api, "paid", broken, ready["version"])
    assert (edited["stage"], edited["hydration"]) == ("ready", "edited")
    assert "amout" in api.post("/transforms/paid/hydrate", status=422)["error"]["cause"]

    run = api.run(path="/transforms/paid/trigger")
    assert (run["status"], run["transform"]) == ("completed", "paid")
    assert api.space.rows("select id from paid order by id") == [(1,), (2,)]
    [found] = api.get("/transforms")["items"]
    assert (found["artifact"], found["hydration"], found["status"]) == (artifact, "failed", "succeeded")
    [listed] = api.get("/transforms/paid/runs")["items"]
    assert (listed["run_id"], listed["artifact"], listed["result"]) == (run["run_id"], artifact, "published")
    log = api.get("/transforms/paid/logs", run_id=run["run_id"][:8])
    assert any("Publishing" in line["message"] for line in log["items"])
    api.get("/transforms/paid/logs", 404, run_id="nothing")

    assert api.post("/transforms/paid/retire")["status"] == "retired"
    api.post("/transforms/paid/trigger", status=409)
    assert api.send("DELETE", "/transforms/paid")["dropped"] == []
    assert "paid" in tables(api)
    api.get("/transforms/paid", 404)


@pytest.mark.slow
def test_a_cascade_that_cannot_drop_deletes_nothing(api):
    api.post("/transforms", {"spec": PAID | {"name": "dropped"}}, 201)
    assert api.run(path="/transforms/dropped/trigger")["status"] == "completed"
    api.space.write("tests/never.sql", "select * from {{ ref('revenue') }}")
    try:
        found = api.send("DELETE", "/transforms/dropped?cascade_lakehouse=true", status=409)
    finally:
        (api.space.root / "tests/never.sql").unlink()
    assert "nothing was deleted" in found["error"]["cause"]
    assert "dropped" in tables(api) and (api.space.root / "transforms/dropped.yaml").exists()
    assert "dropped" in api.send("DELETE", "/transforms/dropped?cascade_lakehouse=true")["dropped"]
    assert "dropped" not in tables(api)


def test_a_cancelled_run_is_shown_as_such(api):
    api.post("/transforms", {"name": "waits", "spec": PAID}, 201)
    endless, run = api.start_endless(), api.start(path="/transforms/waits/trigger")
    api.post("/transforms/waits/trigger", status=409)
    eventually(lambda: api.get("/transforms/waits")["status"] == "running")
    for each in (run, endless):
        assert api.post(f"{each}/cancel?wait=120", status=202)["status"] == "cancelled"
    runs = api.space.weir("transform", "runs", "waits", "--json").json
    assert {f"/runs/{each['run_id']}": each["outcome"] for each in runs}[run] == "cancelled"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"spec": PAID}, "name"),
        ({"name": "../up", "spec": PAID}, "pattern"),
        ({"name": "a", "spec": PAID | {"name": "b"}}, "named b"),
        ({"name": "a", "spec": PAID | {"stage": "ready"}}, "stage"),
        ({"name": "a", "spec": "inputs: [a"}, "YAML"),
        ({"name": "a", "spec": PAID | {"transformations": [{"fitler": "x"}]}}, "fitler"),
        ({"name": "a", "spec": PAID | {"transformations": [{"sql": "from read_text('../x')"}]}}, "read_text"),
        (
            {"name": "a", "spec": PAID | {"model": {"json_schema": "../../outside.json"}}},
            "outside the folder",
        ),
    ],
)
def test_a_spec_that_is_refused_is_not_saved(api, body, words):
    assert words in api.post("/transforms", body, 422)["error"]["cause"]
    assert list(api.space.root.glob("transforms/*")) == []


def test_yaml_text_is_kept_as_it_was_sent(api):
    text = "# Why: 日本\nname: kept\ninputs: {orders: orders}\n"
    assert api.post("/transforms", {"spec": text}, 201)["spec_text"] == text
    assert (api.space.root / "transforms/kept.yaml").read_text() == text
    made = api.post("/transforms", {"spec": '# JSON\n{"name": "flow", "inputs": {"orders": "orders"}}'}, 201)
    assert made["spec_text"] == "name: flow\ninputs:\n  orders: orders\n"


@pytest.mark.slow
def test_a_step_that_only_logs_runs_and_its_restricted_log_is_withheld(api):
    api.space.write("transforms/tell.py", "def run(runner):\n    print(list(runner.source.records()))\n")
    spec = "inputs: {orders: orders}\ncreates_table: false\ntransformations: [{python: {path: tell.py}}]\n"
    api.space.write("transforms/tell.yaml", spec)
    run = api.run(path="/transforms/tell/trigger")
    assert (run["status"], run["outcome"]) == ("completed", "succeeded")
    assert SECRET in api.space.weir("transform", "logs", "tell", run["run_id"]).out
    for shown in (run, api.get("/transforms/tell/logs"), api.get(f"/runs/{run['run_id']}/logs")):
        assert "withheld" in json.dumps(shown) and SECRET not in json.dumps(shown)


@pytest.mark.slow
def test_a_step_that_only_logs_waits_its_turn(api):
    api.space.write("transforms/later.py", "def run(runner):\n    pass\n")
    spec = "inputs: {orders: orders}\ncreates_table: false\ntransformations: [{python: {path: later.py}}]\n"
    api.space.write("transforms/later.yaml", spec)
    endless, run = api.start_endless(), api.start(path="/transforms/later/trigger")
    try:
        assert api.get(run, wait=0.5)["status"] == "pending"
    finally:
        for each in (run, endless):
            api.post(f"{each}/cancel?wait=120", status=202)
    runs = api.get("/transforms/later/runs")["items"]
    assert {f"/runs/{each['run_id']}": each["outcome"] for each in runs}[run] == "cancelled"


@pytest.mark.slow
def test_a_trigger_keeps_the_variables_of_the_run_before_it(api):
    api.post("/transforms", {"name": "total", "spec": {"inputs": {"revenue": "revenue"}}}, 201)
    with api.space.warehouse.writing(lambda: None):
        api.start({"vars": {"factor": 11}})
        run = api.start(path="/transforms/total/trigger")
    assert api.get(run, wait=240)["status"] == "completed"
    assert api.space.rows("from total") == [(275,)]
    api.send("DELETE", "/transforms/total?cascade_lakehouse=true")
