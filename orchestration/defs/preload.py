"""Does Dagster's one-time work in a process that then forks a worker for each command."""

import contextlib
import gc
import os
import sys
import traceback
from importlib import import_module
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from orchestration.core.startup import long_lived_objects
from orchestration.runs.dagster_sync import launching

_MODULES = (
    *(
        f"orchestration.defs.{name}"
        for name in ("recorder", "command_run", "instance", "storage", "transforms")
    ),
    *(f"dagster._core.storage.{name}" for name in ("legacy_storage", "noop_compute_log_manager", "root")),
    *(f"dagster._core.storage.{name}.sqlite" for name in ("runs", "schedules")),
    *(f"dagster._core.execution.{name}" for name in ("plan.active", "plan.resume_retry", "telemetry")),
    *(
        f"dagster._core.{name}"
        for name in ("executor.in_process", "instance.factory", "instance.runs.run_domain")
    ),
    *(
        f"dagster._core.{name}"
        for name in ("scheduler", "secrets.env_file", "system_config.composite_descent")
    ),
    "dagster._core.definitions.external_asset",
    "dagster._core.workspace.load_target",
    "sqlalchemy.dialects.sqlite",
    "upath.implementations.local",
)


def preload() -> None:
    """Import all that recording a run needs. It starts no thread, and opens no instance."""
    with long_lived_objects():
        for name in _MODULES:
            import_module(name)
        _read_migrations()


def _read_migrations() -> None:
    from alembic.script import ScriptDirectory
    from dagster._core.storage.runs.sqlite import sqlite_run_storage
    from dagster._core.storage.sql import get_alembic_config

    from orchestration.defs.storage import read_migrations_once

    read_migrations_once()
    ScriptDirectory.from_config(get_alembic_config(sqlite_run_storage.__file__)).get_heads()


def fork_recorder() -> None:
    """Fork the process that will record this command's run, in place of a new interpreter.

    Call it in a preloaded worker, in the command's folder, before any thread or database. The fork waits until
    the command has work, takes its environment then, and ends by itself if the command never has any.
    """
    ours, theirs = Pipe()
    sys.stdout.flush()
    sys.stderr.flush()
    if pid := os.fork():
        theirs.close()
        launching.offer(launching.ForkedRecorder(pid, ours))
        return
    status = 1
    try:
        _record_when_asked(theirs)
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(Exception):
            sys.stderr.flush()
        os._exit(status)


def _record_when_asked(connection: Connection) -> None:
    from orchestration.defs import recorder
    from orchestration.workspace import Workspace

    os.setsid()
    recorder.ignore_signals()
    gc.freeze()
    _drop_files(keep=connection.fileno())
    try:
        launch: launching.Launch = connection.recv()
    except (EOFError, OSError):
        return
    with launch.log.open("wb") as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)
    os.environ.clear()
    os.environ.update(launch.environment)
    recorder.main(connection, Workspace.open(launch.root, launch.target))


def _drop_files(keep: int) -> None:
    """Let go of the worker's terminal, sockets and locks. Their numbers stay taken, as Python's objects hold them."""
    numbers = [int(path.name) for path in Path("/dev/fd").iterdir()]
    null = os.open(os.devnull, os.O_RDWR)
    for number in set(numbers) - {keep, null}:
        os.dup2(null, number, inheritable=number in (0, 1, 2))
