"""Transforms in Dagster: a job for each, a schedule for each that is ready, and their runs and logs."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from orchestration.defs.config import RunSettings
from orchestration.defs.host import run_in_op
from orchestration.engines.choose import open_warehouse
from orchestration.errors import WeirError, did_you_mean
from orchestration.runs.rollback import standing_rollback
from orchestration.runs.session import Session
from orchestration.runs.transforms import commands, lifecycle
from orchestration.runs.transforms.hydration import run_tag
from orchestration.transforms.hydration.store import TransformStore
from orchestration.workspace import Workspace

_ENDED = {
    dg.DagsterRunStatus.SUCCESS: "succeeded",
    dg.DagsterRunStatus.FAILURE: "failed",
    dg.DagsterRunStatus.CANCELED: "failed",
}


def definitions(session: Session) -> dg.Definitions:
    workspace, store = session.workspace, TransformStore(session.workspace)
    jobs, schedules = [], []
    for entry in store.active():
        if artifact := store.artifact(entry):
            jobs.append(job := transform_job(workspace, entry.name, artifact.description))
            if artifact.schedule and lifecycle.is_scheduled(entry, artifact):
                schedules.append(_schedule(workspace, entry.name, artifact.schedule, job))
    return dg.Definitions(jobs=jobs, schedules=schedules)


def transform_job(workspace: Workspace, name: str, description: str = "") -> dg.JobDefinition:
    @dg.op(name=f"run_transform_{name}", out={})
    def run_transform(context: dg.OpExecutionContext, config: RunSettings) -> Iterator[Any]:
        request = config.request(workspace)
        try:
            with lifecycle.claimed(workspace, name):
                session = Session(workspace, request.variables, request.target)
                entry, artifact = lifecycle.runnable(session, name)
                context.instance.add_run_tags(context.run_id, {run_tag(name): entry.artifact or "none"})
                if artifact and artifact.log_only:
                    from orchestration.defs.extras.runners import run_log_only

                    run_log_only(context, workspace, *commands.log_only_call(session, artifact))
                else:
                    yield from run_in_op(context, workspace, commands.for_transform(request, entry, artifact))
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
        if entry.creates_table and (rollback := standing_rollback(Session.as_published(workspace))):
            return dg.SkipReason(f"Waiting: {rollback}.")
        return dg.RunRequest()

    return schedule


def runs_of(
    instance: dg.DagsterInstance, workspace: Workspace, name: str, limit: int | None
) -> list[dict[str, Any]]:
    """The runs that built a transform or set out to, newest first."""
    tag = run_tag(name)
    artifacts = sorted(dict(instance.get_run_tags([tag])).get(tag, []))
    records = instance.get_run_records(dg.RunsFilter(tags={tag: artifacts}), limit) if artifacts else []
    # A run that was killed is left as started. Its locks died with it.
    is_alive = lifecycle.is_claimed(workspace, name) or open_warehouse(workspace).has_writer
    runs = []
    for record in records:
        run = record.dagster_run
        is_running = run.status != dg.DagsterRunStatus.STARTED or (is_alive and record is records[0])
        runs.append(
            {
                "run_id": run.run_id,
                "outcome": _ENDED.get(run.status, "running" if is_running else "failed"),
                "started_at": _moment(record.start_time or record.create_timestamp.timestamp()),
                "seconds": round(record.end_time - record.start_time, 1)
                if record.end_time and record.start_time
                else None,
                "trigger": run.tags.get("dagster/schedule_name") or run.job_name,
                "artifact": None if run.tags[tag] == "none" else run.tags[tag],
                "result": run.tags.get("weir/outcome"),
            }
        )
    return runs


def logs_of(
    instance: dg.DagsterInstance, workspace: Workspace, name: str, run_id: str | None
) -> dict[str, Any]:
    """What a run logged, without Dagster's own bookkeeping. `run_id` may be the start of one; default: the last."""
    known = [run["run_id"] for run in runs_of(instance, workspace, name, None if run_id else 1)]
    found = next((id_ for id_ in known if id_.startswith(run_id or "")), None)
    if found is None and run_id:
        raise WeirError(
            f"{name} has no run '{run_id}'.", fix=did_you_mean(run_id, [id_[:8] for id_ in known])
        )
    lines = []
    for event in instance.all_logs(found) if found else []:
        if text := _worth_showing(event):
            level = logging.getLevelName(max(int(event.level), logging.INFO)).lower()
            lines.append({"time": _moment(event.timestamp), "level": level, "message": text})
    return {"run_id": found, "lines": lines}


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
