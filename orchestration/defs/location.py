"""A workspace as a Dagster code location."""

import warnings

import dagster as dg
from dagster_duckdb import DuckDBResource

from orchestration.defs import automation, jobs
from orchestration.defs.assets import build_assets
from orchestration.defs.extras import hooks
from orchestration.defs.specs import Specs
from orchestration.runs.session import Session
from orchestration.workspace import Workspace


def build_definitions(workspace: Workspace) -> dg.Definitions:
    """The project is read again whenever its files have changed."""
    with warnings.catch_warnings():
        # weir pins the Dagster release whose preview features it uses, so these say nothing to its users.
        warnings.simplefilter("ignore", dg.PreviewWarning)
        warnings.simplefilter("ignore", dg.BetaWarning)
        return _definitions(Session.as_published(workspace))


def _definitions(session: Session) -> dg.Definitions:
    workspace = session.workspace
    specs, run_job = Specs(session), jobs.run_job(workspace)
    warehouse = DuckDBResource(
        database=str(session.warehouse.file or workspace.published_path),
        connection_config={"access_mode": "READ_ONLY"},
    )
    core = dg.Definitions(
        assets=build_assets(session, specs),
        jobs=[run_job, jobs.checks_job(workspace), *jobs.backfill_jobs(session, specs)],
        sensors=[automation.landing_sensor(workspace, run_job)],
        schedules=[automation.monthly_schedule(workspace, run_job)],
        resources={"warehouse": warehouse},
        # A run is one step, so a second process would only add its start-up.
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(core, *(hook(session) for hook in hooks("definitions")))
