"""A Dagster webserver and daemon that a test starts on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request

ENDED = {"SUCCESS", "FAILURE", "CANCELED"}
_LAUNCHED = """__typename ... on LaunchRunSuccess {run {runId}} ... on Error {message}
  ... on RunConfigValidationInvalid {errors {message}}"""
_RUN = "runId jobName status parentRunId runConfig tags {key value} repositoryOrigin {repositoryLocationName}"


def eventually(probe, seconds=300):
    """The first true answer of `probe`."""
    deadline = time.monotonic() + seconds
    while not (answer := probe()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.5)
    return answer


class Server:
    def __init__(self, port, location="weir"):
        self.url = f"http://127.0.0.1:{port}"
        self.repository = {"repositoryLocationName": location, "repositoryName": "__repository__"}

    def ask(self, query, **variables):
        """The data of a GraphQL query or mutation. An error in it fails the test, with the server's words."""
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = urllib.request.Request(f"{self.url}/graphql", body, {"Content-Type": "application/json"})
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120)
        except urllib.error.HTTPError as error:
            raise AssertionError(error.read().decode()) from None
        with response:
            answer = json.load(response)
        assert not answer.get("errors"), answer["errors"]
        return answer["data"]

    def launch(self, job, config=None, *, assets=None, checks=None, periods=None, tags=None):
        """Launch a job as the launchpad does, and return the run's id.

        `assets` are keys such as `landing/readings`, `checks` are pairs of a key and a name, and `periods` is
        the first and last partition. The asset graph's own job is `__ASSET_JOB`.
        """
        selector = self.repository | {"jobName": job}
        if assets is not None:
            selector["assetSelection"] = [{"path": key.split("/")} for key in assets]
        if checks is not None:
            selector["assetCheckSelection"] = [
                {"assetKey": {"path": key.split("/")}, "name": name} for key, name in checks
            ]
        ends = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")
        tags = (tags or {}) | dict(zip(ends, periods or (), strict=False))
        metadata = {"tags": [{"key": key, "value": value} for key, value in tags.items()]}
        query = f"mutation($p: ExecutionParams!) {{launchRun(executionParams: $p) {{{_LAUNCHED}}}}}"
        parameters = {"selector": selector, "runConfigData": config or {}, "executionMetadata": metadata}
        return _run_id(self.ask(query, p=parameters)["launchRun"])

    def reexecute(self, run_id, strategy="ALL_STEPS"):
        query = f"mutation($p: ReexecutionParams!) {{launchRunReexecution(reexecutionParams: $p) {{{_LAUNCHED}}}}}"
        return _run_id(
            self.ask(query, p={"parentRunId": run_id, "strategy": strategy})["launchRunReexecution"]
        )

    def terminate(self, run_id):
        """Press a run's Terminate button, and return the type of the answer."""
        query = "mutation($id: String!) {terminateRun(runId: $id) {__typename}}"
        return self.ask(query, id=run_id)["terminateRun"]["__typename"]

    def runs(self, **filters):
        """The runs that match GraphQL's `RunsFilter`, oldest first, each with its tags as a dict."""
        query = f"query($f: RunsFilter) {{runsOrError(filter: $f) {{... on Runs {{results {{{_RUN}}}}}}}}}"
        found = self.ask(query, f=filters)["runsOrError"]["results"]
        return [run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}} for run in reversed(found)]

    def run(self, run_id):
        [run] = self.runs(runIds=[run_id])
        return run

    def wait(self, run_id):
        """A run's status, once it has ended."""
        return eventually(lambda: (status := self.run(run_id)["status"]) in ENDED and status)

    def log(self, run_id):
        """What the run's page shows: each event's message, and the message of any error."""
        query = """query($id: ID!) {logsForRun(runId: $id, limit: 1000) {... on EventConnection {events {
          ... on MessageEvent {message} ... on ErrorEvent {error {message}}}}}}"""
        events = self.ask(query, id=run_id)["logsForRun"]["events"]
        return "\n".join(f"{e['message']} {(e.get('error') or {}).get('message', '')}" for e in events)

    def set_sensor(self, name, running):
        selector = self.repository | {"sensorName": name}
        if running:
            self.ask(
                "mutation($s: SensorSelector!) {startSensor(sensorSelector: $s) {__typename}}", s=selector
            )
            return
        query = "query($s: SensorSelector!) {sensorOrError(sensorSelector: $s) {... on Sensor {sensorState {id}}}}"
        state = self.ask(query, s=selector)["sensorOrError"]["sensorState"]
        self.ask("mutation($id: String!) {stopSensor(id: $id) {__typename}}", id=state["id"])

    def reload(self):
        self.ask("mutation {reloadWorkspace {__typename}}")

    def assets(self):
        with contextlib.suppress(OSError):
            return {
                "/".join(node["assetKey"]["path"])
                for node in self.ask("{assetNodes{assetKey{path}}}")["assetNodes"]
            }
        return set()

    def finished_runs(self, count):
        """The statuses, oldest first, once that many runs have ended."""

        def probe():
            statuses = [run["status"] for run in self.runs()]
            return len(statuses) >= count and set(statuses) <= ENDED and statuses

        return eventually(probe)

    def finished_backfill(self):
        """The status of the latest backfill, once it has ended."""

        def probe():
            found = self.ask("{partitionBackfillsOrError{... on PartitionBackfills{results{status}}}}")
            statuses = [backfill["status"] for backfill in found["partitionBackfillsOrError"]["results"]]
            return statuses and statuses[0] != "REQUESTED" and statuses[0]

        return eventually(probe, seconds=600)


def _run_id(answer):
    assert answer["__typename"] == "LaunchRunSuccess", answer
    return answer["run"]["runId"]


@contextlib.contextmanager
def serving(command, folder, location="weir", **options):
    """`command` takes its port as its last argument. `options`, such as `env`, are for `Popen`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = subprocess.Popen([*command, str(port)], cwd=folder, start_new_session=True, **options)
    try:
        server = Server(port, location)
        eventually(lambda: process.poll() is not None or server.assets())
        assert process.poll() is None
        yield server
    finally:
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(30)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
