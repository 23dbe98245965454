"""The process that `RemoteHost` starts: it records a command's run in Dagster, or answers one question."""

import contextlib
import os
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection

from orchestration.core.startup import long_lived_objects
from orchestration.workspace import Workspace


def ignore_signals() -> None:
    """The command says when it is cancelled, and this process then ends the run in good order."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


def main(connection: Connection, workspace: Workspace) -> None:
    ignore_signals()
    with long_lived_objects():
        from orchestration.defs import transforms
        from orchestration.defs.command_run import (
            answer,
            end_killed_runs,
            execute_for_command,
            receive,
            record_command,
        )
        from orchestration.defs.instance import open_instance
        from orchestration.defs.storage import flush_less, read_migrations_once
    flush_less()
    read_migrations_once()

    message = receive(connection) if connection.poll() else None
    if message == ("stopped",):
        return
    instance = open_instance(workspace)
    match message or receive(connection):
        case ("begin", command):
            is_recorded = record_command(connection, instance, workspace, command)
            instance.dispose()
            if is_recorded:
                answer(connection, lambda: True)
        case ("transform_runs", names, limit):
            answer(connection, lambda: {n: transforms.runs_of(instance, workspace, n, limit) for n in names})
        case ("transform_log", name, run_id):
            answer(connection, lambda: transforms.logs_of(instance, workspace, name, run_id))
        case ("end_killed_runs",):
            answer(connection, lambda: end_killed_runs(instance, workspace))
        case ("run_for_log", name, run_id):
            threading.Thread(target=_interrupt_when_cancelled, args=[connection], daemon=True).start()
            execute_for_command(
                transforms.transform_job(workspace, name), instance, workspace, run_id, {}, {}
            )
            answer(connection, lambda: transforms.logs_of(instance, workspace, name, run_id))


def _interrupt_when_cancelled(connection: Connection) -> None:
    """The command sends nothing more unless it is cancelled. Only an op heeds the signal, so it is repeated."""
    with contextlib.suppress(OSError):
        connection.poll(None)
    while True:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(1)


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])), Workspace.open(sys.argv[2], sys.argv[3] or None))
    # Everything is stored, and unloading Dagster would keep the command waiting.
    sys.stderr.flush()
    os._exit(0)
