"""The Dagster run that stands for a command. Its one op does what the command sends, until that sends its result."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

import dagster as dg
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.events import StepMaterializationData
from dagster._core.execution.api import execute_run

from orchestration.core.locks import locked
from orchestration.defs.cancelling import report_cancelling
from orchestration.defs.events import RUN_OP
from orchestration.defs.host import OpHost
from orchestration.defs.instance import prepare_queries
from orchestration.defs.origin import job_origin
from orchestration.errors import BuildError, WeirError
from orchestration.runners.job import Job
from orchestration.runs.dagster_sync.home import killed_recordings, recordings
from orchestration.runs.dagster_sync.remote import Command
from orchestration.runs.host import WORKSPACE_TAG
from orchestration.workspace import Workspace

_QUIET = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}
_OPS = {"weir_run": RUN_OP, "asset_checks": "evaluate_checks", "publish": "publish_preview"}
"""The op of each job that the code location has too, as Dagster finds the steps to execute again by name."""
_POLL_SECONDS = 1


def record_command(
    connection: Connection, instance: dg.DagsterInstance, workspace: Workspace, command: Command
) -> bool:
    """Be the command's run, and return whether its result was recorded."""
    is_recorded, is_over = False, threading.Event()
    op_name = _OPS.get(command.job, "weir")

    @dg.op(name=op_name, out={}, config_schema=dg.Permissive())
    def relay(context: dg.OpExecutionContext) -> Iterator[Any]:
        nonlocal is_recorded
        host = OpHost(context, workspace)
        try:
            prepare_queries(instance, command.run_id)
            result = _follow(connection, host)
        except dg.DagsterExecutionInterruptedError:
            report_cancelling(instance, command.run_id, "The weir command was interrupted.")
            raise
        finally:
            is_over.set()
        try:
            for event in host.events(result):
                if isinstance(event, dg.AssetMaterialization | dg.AssetCheckEvaluation):
                    _store(context, event)
                else:
                    yield event
        except dg.Failure:
            is_recorded = True
            raise
        is_recorded = True

    @dg.job(name=command.job)
    def job() -> None:
        relay()

    config = {"ops": {op_name: {"config": command.settings}}} if command.settings else {}
    if command.pid:
        threading.Thread(target=_pass_on_termination, args=[instance, command, is_over], daemon=True).start()
    execute_for_command(job, instance, workspace, command.run_id, config, command.tags)
    return is_recorded


def execute_for_command(
    job: dg.JobDefinition,
    instance: dg.DagsterInstance,
    workspace: Workspace,
    run_id: str,
    config: dict[str, Any],
    tags: dict[str, str],
) -> None:
    """Execute a job in this process, as a run of the workspace's code location."""
    job = job.with_executor_def(dg.in_process_executor)
    # Whoever started the command decides whether to start it again, and not the instance's `run_retries`.
    tags = {**job.run_tags, **tags, WORKSPACE_TAG: str(workspace.root), "dagster/max_retries": "0"}
    origin = job_origin(workspace, job.name)
    with _recording(instance, workspace, run_id):
        run = instance.create_run_for_job(
            job, run_id=run_id, run_config=_QUIET | config, tags=tags, remote_job_origin=origin
        )
        execute_run(InMemoryJob(job), run, instance)


def _follow(connection: Connection, host: OpHost) -> Any:
    """Do what the command sends, and return its result."""
    while True:
        match receive(connection):
            case ("progress", text):
                host.progress(text)
            case ("tag", more):
                host.tag(more)
            case ("launch_step", folder, model):
                answer(connection, lambda: host.launch_step(Job.load(folder), model))
            case ("finish", result):
                return result
            case ("cancelled",):
                raise dg.DagsterExecutionInterruptedError("Cancelled. Nothing was published.")
            case _:
                raise dg.Failure("The weir command stopped before the run was over.", allow_retries=False)


def _store(context: dg.OpExecutionContext, event: dg.AssetMaterialization | dg.AssetCheckEvaluation) -> None:
    """Store an event as the op's. Yielding it would take twice as long, and store a third more, to log it as well."""
    data: Any
    if isinstance(event, dg.AssetMaterialization):
        kind, data, message = "ASSET_MATERIALIZATION", StepMaterializationData(event), event.description
    else:
        verdict = "passed" if event.passed else "did not pass"
        kind, data = "ASSET_CHECK_EVALUATION", event
        message = f"Asset check '{event.check_name}' on '{event.asset_key.to_user_string()}' {verdict}."
        message += f" Description: '{event.description}'" if event.description else ""
    stored = dg.DagsterEvent(
        kind, context.job_name, event_specific_data=data, message=message, step_key=context.op.name
    )
    context.instance.report_dagster_event(stored, context.run_id, "DEBUG")


def _pass_on_termination(instance: dg.DagsterInstance, command: Command, is_over: threading.Event) -> None:
    """Dagster did not launch the command, so its Terminate button only changes the run's status."""
    asked = (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED)
    while not is_over.wait(_POLL_SECONDS):
        run = instance.get_run_by_id(command.run_id)
        if run and run.status in asked and not is_over.is_set() and os.getppid() == command.pid:
            os.kill(command.pid, signal.SIGINT)
            return


@contextlib.contextmanager
def _recording(instance: dg.DagsterInstance, workspace: Workspace, run_id: str) -> Iterator[None]:
    """Hold a lock that is named after the run."""
    lock = recordings(workspace) / run_id
    with contextlib.ExitStack() as stack:
        end_killed_runs(instance, workspace, then=lambda: stack.enter_context(locked(lock)))
        yield
        lock.unlink(missing_ok=True)


def end_killed_runs(
    instance: dg.DagsterInstance, workspace: Workspace, then: Callable[[], None] = lambda: None
) -> None:
    """End each run of this workspace whose lock nobody holds. `then` is called before anyone else may look."""
    with locked(recordings(workspace).with_suffix(".lock")):
        for left in killed_recordings(workspace):
            run = instance.get_run_by_id(left.name)
            # A copy of a workspace has copies of its files, and none of their locks.
            if run and not run.is_finished and run.tags.get(WORKSPACE_TAG) == str(workspace.root):
                instance.report_run_failed(run, "The weir command was killed.")
            left.unlink(missing_ok=True)
        then()


def receive(connection: Connection) -> tuple[Any, ...]:
    try:
        return connection.recv()
    except (EOFError, OSError):
        return ("stopped",)


def answer(connection: Connection, work: Callable[[], object]) -> None:
    try:
        found = work()
    except WeirError as error:
        found = error
    except OSError as error:
        found = BuildError(f"{error.strerror or error}.", place=error.filename, fix="Run it again.")
    # A command that has been cancelled no longer listens.
    with contextlib.suppress(OSError):
        connection.send(found)
