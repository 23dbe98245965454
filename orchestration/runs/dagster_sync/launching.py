"""Starts the process that records a run: a fork that already has Dagster loaded, or else a new interpreter."""

import atexit
import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path


@dataclass
class Launch:
    """All that a recorder needs to start."""

    root: Path
    target: str | None
    environment: dict[str, str]
    log: Path


@dataclass
class Recorder:
    connection: Connection
    wait: Callable[[], object]
    """Waits for its process to end."""


@dataclass
class ForkedRecorder:
    """A child of this process, which is waiting for a `Launch`."""

    pid: int
    connection: Connection

    def wait(self) -> None:
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self.pid, 0)


_offered: list[ForkedRecorder] = []


def offer(fork: ForkedRecorder) -> None:
    """Have the next recorder of this process be this fork."""
    _offered.append(fork)
    atexit.register(_dismiss_offered)


def _dismiss_offered() -> None:
    """End and reap the forks that had no work, as a container may have no process that does."""
    for fork in _offered:
        with contextlib.suppress(ProcessLookupError):
            os.kill(fork.pid, signal.SIGKILL)
        fork.wait()


def start_recorder(launch: Launch) -> Recorder:
    launch.log.parent.mkdir(parents=True, exist_ok=True)
    if _offered:
        fork = _offered.pop()
        with contextlib.suppress(OSError):  # it may have been killed while it waited
            fork.connection.send(launch)
            return Recorder(fork.connection, fork.wait)
    ours, theirs = Pipe()
    arguments = [str(theirs.fileno()), str(launch.root), launch.target or ""]
    with launch.log.open("wb") as log, theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "orchestration.defs.recorder", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=launch.environment,
            pass_fds=[theirs.fileno()],
            # A signal to the command's group would stop it before it could end the run.
            start_new_session=True,
        )
    return Recorder(ours, process.wait)
