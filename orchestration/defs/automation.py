"""The sensor and the schedule. Both start the run that builds what is stale."""

import json

import dagster as dg

from orchestration.errors import WeirError
from orchestration.runs.landing_watch import reason_to_wait
from orchestration.runs.rollback import standing_rollback
from orchestration.workspace import Workspace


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
            reason = reason_to_wait(workspace.session(), cursor)
        except WeirError as error:
            return dg.SkipReason(str(error))
        context.update_cursor(json.dumps(cursor))
        return dg.SkipReason(reason) if reason else dg.RunRequest()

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
        rollback = standing_rollback(workspace.session())
        return dg.SkipReason(f"Waiting: {rollback}.") if rollback else dg.RunRequest()

    return schedule
