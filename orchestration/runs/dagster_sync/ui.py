"""Dagster's UI and daemon for one workspace, on loopback. This does not import Dagster."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from orchestration.core.cancelling import cancellable
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.periods import WIDTH
from orchestration.core.storage import digest
from orchestration.errors import BuildError, WeirError
from orchestration.runs.calls import exclusive
from orchestration.runs.dagster_sync.home import prepare_home
from orchestration.runs.host import Host
from orchestration.runs.pending_periods import known_periods
from orchestration.runs.session import Session

HOST = "127.0.0.1"
MODULE = "orchestration.definitions"
_START_SECONDS, _WATCH_SECONDS = 0.5, 3
_LOCATIONS = """{workspaceOrError {... on Workspace {locationEntries {
  name locationOrLoadError {... on PythonError {message errorChain {error {message}}}}}}}}"""
_SHOWN_LINES = 8


def serve(workspace: WorkspaceFolder, port: int, say: Callable[[str], None]) -> int:
    """Run until stopped, reloading the code location whenever the project or its periods change."""
    listen(port).close()
    shown = _version(workspace, Host(say))
    log = workspace.cache_dir / f"ui-{port}.log"
    with cancellable() as cancellation:
        process = _start(workspace, port, log)
        try:
            say(f"Starting Dagster. Its log is {log}")
            _wait_until_up(process, port, log)
            say(f"Dagster is at http://{HOST}:{port}. Ctrl-C stops it.")
            _report_load_errors(port, say)
            while _is_running(process, _WATCH_SECONDS):
                # A project that is broken for now keeps its last graph.
                with contextlib.suppress(WeirError, OSError):
                    if (current := _version(workspace, Host())) != shown:
                        _ask(port, "mutation { reloadWorkspace { __typename } }")
                        shown = current
                        _report_load_errors(port, say)
            raise _stopped("Dagster has stopped.", log)
        except KeyboardInterrupt:
            cancellation.dismiss()
        finally:
            process.send_signal(signal.SIGINT)
            process.wait()
    return 0


def _start(workspace: WorkspaceFolder, port: int, log: Path) -> "subprocess.Popen[bytes]":
    own = workspace.root / "workspace.yaml"
    location = ["-w", str(own)] if own.is_file() else ["-m", MODULE]
    options = ["-h", HOST, "-p", str(port), "--log-level", "warning"]
    environment = {"DAGSTER_HOME": str(prepare_home(workspace)), "WEIR_WORKSPACE": str(workspace.root)}
    environment["PYTHONWARNINGS"] = "ignore"
    if workspace.target:
        # Dagster's processes then keep to it, whatever is run in the workspace meanwhile.
        environment["DBT_TARGET"] = workspace.target
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_bytes(b"")
    with log.open("ab") as output:
        return subprocess.Popen(
            [sys.executable, "-m", "dagster", "dev", *location, *options],
            cwd=workspace.root,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )


def _is_running(process: "subprocess.Popen[bytes]", seconds: float) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is None


def _wait_until_up(process: "subprocess.Popen[bytes]", port: int, log: Path) -> None:
    while _is_running(process, _START_SECONDS):
        with contextlib.suppress(OSError):
            _ask(port, "{version}")
            return
    raise _stopped("Dagster could not start.", log)


def _stopped(what: str, log: Path) -> WeirError:
    """Quote the end of the log, without its colours and the frames of its tracebacks."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", log.read_text(errors="replace"))
    text = re.sub(
        r'(?m)^ +File ".*\n(?:    .*\n)*|^(?:Traceback|Stack Trace|The above|During handling).*\n', "", text
    )
    lines = [line.strip()[:300] for line in text.splitlines() if line.strip()]
    said = "".join(f"\n  {line}" for line in lines[-_SHOWN_LINES:])
    return BuildError(
        what + said, place=log, fix="That log has the rest. Correct it, and run `weir ui` again."
    )


def _report_load_errors(port: int, say: Callable[[str], None]) -> None:
    for entry in _ask(port, _LOCATIONS)["workspaceOrError"].get("locationEntries", []):
        if error := entry["locationOrLoadError"]:
            cause = [error, *(link["error"] for link in error["errorChain"])][-1]["message"]
            say(f"The code location {entry['name']} cannot be loaded: {' '.join(cause.split())}")


@exclusive()
def _version(workspace: WorkspaceFolder, host: Host) -> str:
    session = Session.as_published(workspace, host)
    months = {period[: WIDTH["month"]] for period in known_periods(session)}
    return digest(
        session.features_version, session.variables, min(months, default=""), max(months, default="")
    )


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise WeirError(
            f"Port {port} cannot be used: {error.strerror}.", fix="Choose another with --port."
        ) from None


def _ask(port: int, query: str) -> Any:
    body = json.dumps({"query": query}).encode()
    request = urllib.request.Request(
        f"http://{HOST}:{port}/graphql", body, {"Content-Type": "application/json"}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as response:
        return json.load(response)["data"]
