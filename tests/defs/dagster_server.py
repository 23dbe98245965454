"""A Dagster webserver and daemon that a test starts on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
import urllib.request


def eventually(probe, seconds=300):
    """The first true answer of `probe`."""
    deadline = time.monotonic() + seconds
    while not (answer := probe()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.5)
    return answer


class Server:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def ask(self, query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = urllib.request.Request(f"{self.url}/graphql", body, {"Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=120
        ) as response:
            return json.load(response)["data"]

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
            runs = self.ask("{runsOrError{... on Runs{results{status}}}}")["runsOrError"]["results"]
            statuses = [run["status"] for run in reversed(runs)]
            return len(statuses) >= count and set(statuses) <= {"SUCCESS", "FAILURE"} and statuses

        return eventually(probe)

    def finished_backfill(self):
        """The status of the latest backfill, once it has ended."""

        def probe():
            found = self.ask("{partitionBackfillsOrError{... on PartitionBackfills{results{status}}}}")
            statuses = [backfill["status"] for backfill in found["partitionBackfillsOrError"]["results"]]
            return statuses and statuses[0] != "REQUESTED" and statuses[0]

        return eventually(probe, seconds=600)


@contextlib.contextmanager
def serving(command, folder):
    """`command` takes its port as its last argument."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = subprocess.Popen([*command, str(port)], cwd=folder, start_new_session=True)
    try:
        server = Server(port)
        eventually(lambda: process.poll() is not None or server.assets())
        assert process.poll() is None
        yield server
    finally:
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(30)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
