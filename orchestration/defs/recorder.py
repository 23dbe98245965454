"""The Dagster run of a `weir` command: a process that `defs.remote` starts, and tells what happens."""

import os
import signal
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from orchestration.core.startup import long_lived_objects
from orchestration.errors import WeirError
from orchestration.runs.host import WAREHOUSE_TAG
from orchestration.workspace import Workspace

WRITER_TAG = "weir/command"


def main(connection: Connection, workspace: Workspace) -> None:
    # Ctrl-C stops the command, whose closed pipe then fails this run in good order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with long_lived_objects():
        import dagster as dg

        from orchestration.defs.events import record
        from orchestration.defs.extras import hooks
        from orchestration.defs.host import call_service
        from orchestration.defs.instance import open_instance
        from orchestration.defs.storage import flush_less
    flush_less()

    def receive() -> tuple[Any, ...]:
        try:
            return connection.recv()
        except (EOFError, OSError):
            return ("stopped",)

    message = receive() if connection.poll() else None
    if message == ("stopped",):
        return
    instance = open_instance(workspace)
    # Importing the extras now, while the command is busy, spares it that wait at the end.
    hooks("asset_metadata")
    message = message or receive()
    if message[0] != "begin":
        return
    _, job_name, run_id, tags = message
    is_recorded = False

    @dg.op(name="weir", out={})
    def relay(context: dg.OpExecutionContext) -> Iterator[Any]:
        nonlocal is_recorded
        while (message := receive())[0] != "finish":
            if message[0] == "progress":
                context.log.info(message[1])
            elif message[0] == "tag":
                context.instance.add_run_tags(context.run_id, message[1])
            elif message[0] == "call":
                try:
                    connection.send(call_service(context, workspace, *message[1:]))
                except WeirError as error:
                    connection.send(error)
            else:
                raise dg.Failure("The weir command stopped before the run was over.", allow_retries=False)
        try:
            yield from record(context, workspace, message[1])
        except dg.Failure:
            is_recorded = True
            raise
        is_recorded = True

    @dg.job(name=job_name)
    def job() -> None:
        relay()

    if job_name != "asset_checks":
        # The command holds its warehouse's lock, so any other writer there that is still shown as running was killed.
        unfinished = dg.RunsFilter(tags={WRITER_TAG: "writer"}, statuses=[dg.DagsterRunStatus.STARTED])
        for killed in instance.get_runs(unfinished):
            if killed.tags.get(WAREHOUSE_TAG, ".weir") == tags.get(WAREHOUSE_TAG, ".weir"):
                instance.report_run_failed(killed, "The weir command was killed.")
        tags |= {WRITER_TAG: "writer"}
    quiet = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}
    job.execute_in_process(quiet, instance, raise_on_error=False, run_id=run_id, tags=tags)
    instance.dispose()
    if is_recorded:
        connection.send(True)


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])), Workspace.open(Path(sys.argv[2])))
    # Everything is stored, and unloading Dagster would keep the command waiting.
    sys.stderr.flush()
    os._exit(0)
