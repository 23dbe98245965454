"""The process that `RemoteHost` starts: it records a command's run in Dagster, or answers one question."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

from orchestration.core.startup import long_lived_objects
from orchestration.errors import WeirError
from orchestration.runs.host import WAREHOUSE_TAG
from orchestration.workspace import Workspace

WRITER_TAG = "weir/command"
_QUIET = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}


def main(connection: Connection, workspace: Workspace) -> None:
    # Ctrl-C stops the command, whose closed pipe then fails this run in good order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with long_lived_objects():
        from orchestration.defs import transforms
        from orchestration.defs.instance import open_instance
        from orchestration.defs.storage import flush_less
    flush_less()

    message = _receive(connection) if connection.poll() else None
    if message == ("stopped",):
        return
    instance = open_instance(workspace)
    match message or _receive(connection):
        case ("begin", job_name, run_id, tags):
            _record(connection, instance, workspace, job_name, run_id, tags)
        case ("transform_runs", names, limit):
            _answer(connection, lambda: {n: transforms.runs_of(instance, workspace, n, limit) for n in names})
        case ("transform_log", name, run_id):
            _answer(connection, transforms.logs_of, instance, workspace, name, run_id)
        case ("run_for_log", name):
            own_job = transforms.transform_job(workspace, name)
            done = own_job.execute_in_process(_QUIET, instance, raise_on_error=False)
            _answer(connection, transforms.logs_of, instance, workspace, name, done.run_id)


def _record(
    connection: Connection,
    instance: Any,
    workspace: Workspace,
    job_name: str,
    run_id: str,
    tags: dict[str, str],
) -> None:
    """Be a Dagster run whose one op does what the command sends, until that sends its result."""
    import dagster as dg

    from orchestration.defs.host import OpHost
    from orchestration.runners.job import Job

    is_recorded = False

    @dg.op(name="weir", out={})
    def relay(context: dg.OpExecutionContext) -> Iterator[Any]:
        nonlocal is_recorded
        host = OpHost(context, workspace)
        while (message := _receive(connection))[0] != "finish":
            match message:
                case ("progress", text):
                    host.progress(text)
                case ("tag", more):
                    host.tag(more)
                case ("launch_step", folder, model):
                    _answer(connection, host.launch_step, Job.load(folder), model)
                case _:
                    raise dg.Failure("The weir command stopped before the run was over.", allow_retries=False)
        try:
            yield from host.events(message[1])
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
    job.execute_in_process(_QUIET, instance, raise_on_error=False, run_id=run_id, tags=tags)
    instance.dispose()
    if is_recorded:
        connection.send(True)


def _receive(connection: Connection) -> tuple[Any, ...]:
    try:
        return connection.recv()
    except (EOFError, OSError):
        return ("stopped",)


def _answer(connection: Connection, work: Callable[..., object], *arguments: object) -> None:
    try:
        connection.send(work(*arguments))
    except WeirError as error:
        connection.send(error)


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])), Workspace.open(sys.argv[2], sys.argv[3] or None))
    # Everything is stored, and unloading Dagster would keep the command waiting.
    sys.stderr.flush()
    os._exit(0)
