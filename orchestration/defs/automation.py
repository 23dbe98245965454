"""The sensor and the schedule. Both start the run that builds what is stale."""

import json
import time

import dagster as dg

from orchestration.errors import WeirError
from orchestration.runs.rollback import standing_rollback
from orchestration.runs.session import Session
from orchestration.runs.sources import changed_files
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
            reason = _reason_to_wait(workspace.session(), cursor)
        except WeirError as error:
            return dg.SkipReason(str(error))
        context.update_cursor(json.dumps(cursor))
        return dg.SkipReason(reason) if reason else dg.RunRequest()

    return sensor


def _reason_to_wait(session: Session, cursor: dict) -> str | None:
    """Say why no run should start yet, or return None if one should.

    The cursor holds the files as last seen, since when they have been so, and whether they are dealt with.
    """
    version = session.landing_version
    has_moved = cursor.get("files") != version
    if has_moved:
        # The first run of a workspace is for a person to start, unless files arrive while the sensor watches.
        cursor.update(done=not cursor and session.published is None, files=version, since=time.time())
    blocked = session.warehouse.blocked()
    ledgers = [session.ledger, *([blocked.ledger] if blocked else [])]
    is_known = any(
        not any(changed_files(session, ledger, n) for n in session.landing_tables) for ledger in ledgers
    )
    if cursor["done"] or is_known:
        return "No new landing files."
    if rollback := standing_rollback(session):
        return f"Waiting: {rollback}. Correct it, or publish it again with `weir run`."
    if has_moved or time.time() - cursor["since"] < session.project.settings["settle_seconds"]:
        return "Landing files have changed. Waiting until they are complete."
    cursor["done"] = True
    return None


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
