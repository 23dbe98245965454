"""Dagster's UI and daemon for one workspace, on loopback. This does not import Dagster."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import urllib.request
from collections.abc import Callable

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.periods import WIDTH
from orchestration.core.storage import digest
from orchestration.errors import WeirError
from orchestration.runs.calls import exclusive
from orchestration.runs.dagster_sync.home import prepare_home
from orchestration.runs.host import Host
from orchestration.runs.pending_periods import known_periods
from orchestration.runs.session import Session

HOST = "127.0.0.1"
_WATCH_SECONDS = 3


def serve(workspace: WorkspaceFolder, port: int, say: Callable[[str], None]) -> int:
    """Run until stopped, reloading the code location whenever the project or its periods change."""
    _require_free(port)
    shown = _version(workspace, Host(say))
    own = workspace.root / "workspace.yaml"
    location = ["-w", str(own)] if own.is_file() else ["-m", "orchestration.definitions"]
    options = ["-h", HOST, "-p", str(port), "--log-level", "error"]
    command = [sys.executable, "-m", "dagster", "dev", *location, *options]
    environment = {"DAGSTER_HOME": str(prepare_home(workspace)), "WEIR_WORKSPACE": str(workspace.root)}
    environment["PYTHONWARNINGS"] = "ignore"
    if workspace.target:
        # Dagster's processes then keep to it, whatever is run in the workspace meanwhile.
        environment["DBT_TARGET"] = workspace.target
    process = subprocess.Popen(command, cwd=workspace.root, env=os.environ | environment)
    say(f"Dagster is starting at http://{HOST}:{port}. Ctrl-C stops it.")
    try:
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(_WATCH_SECONDS)
            # A project that is broken for now keeps its last graph.
            with contextlib.suppress(WeirError, OSError):
                if (current := _version(workspace, Host())) != shown:
                    _reload(port)
                    shown = current
    except KeyboardInterrupt:
        return 0
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()


@exclusive()
def _version(workspace: WorkspaceFolder, host: Host) -> str:
    session = Session.as_published(workspace, host)
    months = {period[: WIDTH["month"]] for period in known_periods(session)}
    return digest(
        session.features_version, session.variables, min(months, default=""), max(months, default="")
    )


def _require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise WeirError(
            f"Port {port} cannot be used: {error.strerror}.", fix="Choose another with --port."
        ) from None


def _reload(port: int) -> None:
    body = json.dumps({"query": "mutation { reloadWorkspace { __typename } }"}).encode()
    request = urllib.request.Request(
        f"http://{HOST}:{port}/graphql", body, {"Content-Type": "application/json"}
    )
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120).close()
