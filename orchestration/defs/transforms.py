"""Transforms in Dagster: a job for each, a schedule for each that is ready, and their runs and logs."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import dagster as dg

from orchestration.core.locks import is_locked
from orchestration.defs.cancelling import cancellable_op
from orchestration.defs.config import RunSettings
from orchestration.defs.host import OpHost
from orchestration.defs.python_steps import run_log_only_transform
from orchestration.engines.choose import open_warehouse
from orchestration.errors import NotFoundError, WeirError, did_you_mean
from orchestration.runs.dagster_sync.home import dagster_home, recordings
from orchestration.runs.host import WORKSPACE_TAG
from orchestration.runs.rollback import standing_rollback
from orchestration.runs.transforms import lifecycle
from orchestration.runs.transforms.hydration import run_tag
from orchestration.runs.transforms.results import LogLine, TransformLog, TransformRun
from orchestration.transforms.hydration.store import TransformStore
from orchestration.workspace import Workspace

_ENDED = {
    dg.DagsterRunStatus.SUCCESS: "succeeded",
    dg.DagsterRunStatus.FAILURE: "failed",
    dg.DagsterRunStatus.CANCELED: "cancelled",
}


def definitions(workspace: Workspace) -> dg.Definitions:
    store = TransformStore(workspace)
    jobs, schedules = [], []
    for entry in store.active():
        if artifact := store.artifact(entry):
            jobs.append(job := transform_job(workspace, entry.name, artifact.description))
            if artifact.schedule and lifecycle.is_scheduled(entry, artifact):
                schedules.append(_schedule(workspace, entry.name, artifact.schedule, job))
    return dg.Definitions(jobs=jobs, schedules=schedules)


def transform_job(workspace: Workspace, name: str, description: str = "") -> dg.JobDefinition:
    @dg.op(name=f"run_transform_{name}", out={})
    @cancellable_op
    def run_transform(context: dg.OpExecutionContext, config: RunSettings) -> Iterator[Any]:
        host = OpHost(context, workspace)
        try:
            with workspace.transforms.starting(name, config.request(workspace)) as (request, artifact):
                host.tag(request.tags)
                if artifact and artifact.log_only:
                    run_log_only_transform(context, workspace, artifact)
                else:
                    yield from host.run(request)
        except WeirError as error:
            raise dg.Failure(str(error), allow_retries=False) from None

    @dg.job(name=f"transform_{name}", description=description or None, tags={run_tag(name): "none"})
    def job() -> None:
        run_transform()

    return job


def _schedule(workspace: Workspace, name: str, cron: str, job: dg.JobDefinition) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=f"transform_{name}_schedule",
        cron_schedule=cron,
        job=job,
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def schedule() -> dg.RunRequest | dg.SkipReason:
        # The code location may be older than the spec.
        store = lifecycle.survey(workspace)
        entry = store.entries.get(name)
        if entry is None or not lifecycle.is_scheduled(entry, store.artifact(entry)):
            return dg.SkipReason(f"{name} is no longer ready and scheduled.")
        if lifecycle.is_claimed(workspace, name):
            return dg.SkipReason(f"{name} is still running.")
        if entry.creates_table and (rollback := standing_rollback(workspace.session())):
            return dg.SkipReason(f"Waiting: {rollback}.")
        return dg.RunRequest()

    return schedule


def runs_of(
    instance: dg.DagsterInstance, workspace: Workspace, name: str, limit: int | None
) -> list[TransformRun]:
    """List the runs that built a transform or set out to, newest first."""
    tag = run_tag(name)
    artifacts = sorted(dict(instance.get_run_tags([tag])).get(tag, []))
    others = _other_workspaces(instance, workspace)
    found = (
        instance.get_run_records(dg.RunsFilter(tags={tag: artifacts}), None if others else limit)
        if artifacts
        else []
    )
    records = [record for record in found if record.dagster_run.tags.get(WORKSPACE_TAG) not in others][:limit]
    # A run that was killed is left as started. Its locks died with it.
    is_alive = lifecycle.is_claimed(workspace, name) or open_warehouse(workspace).has_writer
    runs = []
    for record in records:
        run = record.dagster_run
        is_running = run.status != dg.DagsterRunStatus.STARTED or (is_alive and record is records[0])
        is_running = is_running or is_locked(recordings(workspace) / run.run_id)
        start, end = record.start_time, record.end_time
        runs.append(
            TransformRun(
                run_id=run.run_id,
                outcome=_ENDED.get(run.status, "running" if is_running else "failed"),
                started_at=_moment(start or record.create_timestamp.timestamp()),
                seconds=round(end - start, 1) if end and start else None,
                trigger=run.tags.get("dagster/schedule_name") or run.job_name,
                artifact=None if run.tags[tag] == "none" else run.tags[tag],
                result=run.tags.get("weir/outcome"),
            )
        )
    return runs


def _other_workspaces(instance: dg.DagsterInstance, workspace: Workspace) -> set[str]:
    """List those that share the instance. One that is gone may be this one, before it was moved."""
    if dagster_home(workspace).is_relative_to(workspace.root):
        return set()
    roots = dict(instance.get_run_tags([WORKSPACE_TAG])).get(WORKSPACE_TAG, ())
    return {root for root in roots if root != str(workspace.root) and Path(root).is_dir()}


def logs_of(
    instance: dg.DagsterInstance, workspace: Workspace, name: str, run_id: str | None
) -> TransformLog:
    """Read what a run logged, without Dagster's own bookkeeping. The default is the last run."""
    known = {run.run_id: run.outcome for run in runs_of(instance, workspace, name, None if run_id else 1)}
    found = next((id_ for id_ in known if id_.startswith(run_id or "")), None)
    if found is None and run_id:
        raise NotFoundError(
            f"{name} has no run '{run_id}'.", fix=did_you_mean(run_id, [id_[:8] for id_ in known])
        )
    lines = []
    for event in instance.all_logs(found) if found else []:
        if text := _worth_showing(event):
            level = logging.getLevelName(max(int(event.level), logging.INFO)).lower()
            lines.append(LogLine(_moment(event.timestamp), level, text))
    return TransformLog(found, lines, known.get(found or "", "none"))


def _worth_showing(entry: dg.EventLogEntry) -> str | None:
    event = entry.dagster_event
    if event is None:
        return entry.user_message
    if event.is_step_failure and event.step_failure_data.error:
        return event.step_failure_data.error.message.removeprefix(
            "dagster._core.definitions.events.Failure: "
        ).strip()
    if event.event_type == dg.DagsterEventType.ASSET_CHECK_EVALUATION:
        return None if event.asset_check_evaluation_data.passed else event.message
    return event.message if event.is_job_success or event.is_job_failure else None


def _moment(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")
