"""A workspace as a Dagster code location."""

import warnings

import dagster as dg
from dagster_duckdb import DuckDBResource

from orchestration.defs import automation, drills, jobs, transforms
from orchestration.defs.assets import build_assets
from orchestration.defs.launcher import launcher_of
from orchestration.defs.publish import publish_job
from orchestration.defs.specs import Specs
from orchestration.workspace import Workspace


def build_definitions(workspace: Workspace) -> dg.Definitions:
    """Make a workspace's assets, checks, jobs, sensors and schedules, from its files as they are now."""
    with warnings.catch_warnings():
        # weir pins the Dagster release whose preview features it uses, so these say nothing to its users.
        warnings.simplefilter("ignore", dg.PreviewWarning)
        warnings.simplefilter("ignore", dg.BetaWarning)
        return _definitions(workspace)


def _definitions(workspace: Workspace) -> dg.Definitions:
    session = workspace.session()
    specs, run_job = Specs(session), jobs.run_job(workspace)
    warehouse = DuckDBResource(
        database=str(session.warehouse.file or workspace.published_path),
        connection_config={"access_mode": "READ_ONLY"},
    )
    status_job, backfills = jobs.status_job(workspace), jobs.backfill_jobs(session, specs)
    crons = session.project.settings["backfill_cron"]
    scheduled_backfills = [
        automation.backfill_schedule(workspace, job.name, grain, specs.partitions[grain], crons.get(grain))
        for grain, job in backfills.items()
    ]
    core = dg.Definitions(
        assets=build_assets(workspace, session, specs),
        jobs=[run_job, jobs.checks_job(workspace), status_job, publish_job(workspace), *backfills.values()],
        sensors=[
            automation.landing_sensor(workspace, run_job),
            automation.status_sensor(workspace, status_job),
        ],
        schedules=[automation.monthly_schedule(workspace, run_job), *scheduled_backfills],
        resources={"warehouse": warehouse, "launcher": launcher_of(workspace)},
        # A run is one step, so a second process would only add its start-up.
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(
        core, drills.definitions(workspace, session), transforms.definitions(workspace)
    )
