"""Starts `weir serve` in a process of its own, for the Python API and `weir ui`."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.results import Result
from orchestration.errors import BuildError, WeirError


@dataclass
class Server(Result):
    """A server that is ready."""

    url: str
    token_file: str | None
    """None if the token is that of `WEIR_API_TOKEN`."""
    pid: int
    token: str = field(repr=False)


@contextlib.contextmanager
def serving(workspace: WorkspaceFolder, port: int) -> Iterator[Server]:
    command = [sys.executable, "-P", "-m", "orchestration", "-C", str(workspace.root), "serve", "--json"]
    command += ["--port", str(port), *([f"--target={workspace.target}"] if workspace.target else [])]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            if not (line := process.stdout.readline()):
                raise BuildError("The server could not start.", fix="Its standard error says why.")
            said = json.loads(line)
            if error := said.get("error"):
                raise WeirError(error["cause"], place=error["place"], fix=error["fix"])
            token = Path(file).read_text() if (file := said["token_file"]) else os.environ["WEIR_API_TOKEN"]
            yield Server(**said, token=token.strip())
        finally:
            process.terminate()
