"""The sensors and the schedules."""

import json

import dagster as dg

from orchestration.core import periods
from orchestration.core.periods import Grain
from orchestration.defs.assets import PERIODS_TAG
from orchestration.defs.sync import syncing
from orchestration.errors import WeirError
from orchestration.runs.calls import exclusive
from orchestration.runs.landing_watch import reason_to_wait
from orchestration.runs.rollback import standing_rollback
from orchestration.runs.scheduled_backfill import periods_due
from orchestration.runs.state import workspace_state
from orchestration.workspace import Workspace

_DEFAULT_CRONS: dict[Grain, str] = {"month": "0 6 2 * *", "day": "0 6 * * *"}


def landing_sensor(workspace: Workspace, job: dg.JobDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        name="landing_files",
        job=job,
        minimum_interval_seconds=5,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Starts a run once the landing files have changed, and have then stopped changing.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        cursor = json.loads(context.cursor or "{}")
        try:
            with exclusive():
                reason = reason_to_wait(workspace.session(), cursor)
        except WeirError as error:
            return dg.SkipReason(str(error))
        context.update_cursor(json.dumps(cursor))
        return dg.SkipReason(reason) if reason else dg.RunRequest()

    return sensor


def status_sensor(workspace: Workspace, job: dg.JobDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        name="weir_status_sensor",
        job=job,
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Keeps the assets in line with `weir status` between runs. It builds nothing.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        try:
            with exclusive(), syncing(context.instance, workspace) as sync_with:
                session = workspace.session()
                if session.warehouse.has_writer:
                    return dg.SkipReason("A run is going on.")
                news = sync_with(workspace_state(session), None).without_a_run()
        except WeirError as error:
            return dg.SkipReason(str(error))
        # A difference must last for a tick, which leaves it to any run that is about to start.
        is_lasting = news == context.cursor
        context.update_cursor(news or "")
        if news and is_lasting:
            return dg.RunRequest(run_key=news)
        return dg.SkipReason(
            "The assets are about to be corrected." if news else "The assets show weir's state."
        )

    return sensor


def monthly_schedule(workspace: Workspace, job: dg.JobDefinition) -> dg.ScheduleDefinition:
    @dg.schedule(
        name="monthly",
        cron_schedule="0 6 1 * *",
        job=job,
        execution_timezone="UTC",
        description="Builds what is stale on the first of each month.",
    )
    def schedule() -> dg.RunRequest | dg.SkipReason:
        with exclusive():
            rollback = standing_rollback(workspace.session())
        return dg.SkipReason(f"Waiting: {rollback}.") if rollback else dg.RunRequest()

    return schedule


def backfill_schedule(
    workspace: Workspace, job: str, grain: Grain, partitions: dg.PartitionsDefinition, cron: str | None
) -> dg.ScheduleDefinition:
    """Define the schedule of one grain's backfill job. It is on if the project gives it a `cron`."""

    @dg.schedule(
        name=f"{job}_schedule",
        cron_schedule=cron or _DEFAULT_CRONS[grain],
        job_name=job,
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING if cron else dg.DefaultScheduleStatus.STOPPED,
        description=f"Rebuilds the {grain} that has just ended and any that is stale, in one run.",
    )
    def schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        with exclusive():
            session = workspace.session()
            if rollback := standing_rollback(session):
                return dg.SkipReason(f"Waiting: {rollback}.")
            due = periods_due(session, grain, context.scheduled_execution_time.date())
        chosen = sorted(due.intersection(partitions.get_partition_keys()))
        if not chosen:
            return dg.SkipReason(f"No {grain} with a partition has ended, and none is stale.")
        tags = {PERIODS_TAG: periods.describe(chosen, ",")}
        if len(chosen) == 1:
            return dg.RunRequest(partition_key=chosen[0], tags=tags)
        ends = {
            "dagster/asset_partition_range_start": chosen[0],
            "dagster/asset_partition_range_end": chosen[-1],
        }
        return dg.RunRequest(tags=tags | ends)

    return schedule
