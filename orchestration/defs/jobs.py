"""The jobs: build what is stale, rebuild a range of periods, evaluate the checks, and show the state."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from orchestration.core.periods import Grain
from orchestration.defs.cancelling import cancellable_op
from orchestration.defs.config import JobSettings
from orchestration.defs.events import RUN_OP
from orchestration.defs.host import OpHost
from orchestration.defs.specs import Specs, is_external
from orchestration.defs.sync import RunEvents, syncing
from orchestration.runs.session import Session
from orchestration.runs.state import workspace_state
from orchestration.workspace import Workspace


def run_job(workspace: Workspace) -> dg.JobDefinition:
    @dg.op(name=RUN_OP, out={})
    @cancellable_op
    def build_what_is_stale(context: dg.OpExecutionContext, config: JobSettings) -> Iterator[Any]:
        yield from OpHost(context, workspace).run(config.request(workspace))

    @dg.job(description="Build what is stale, check it, and publish all or nothing, as `weir run` does.")
    def weir_run() -> None:
        build_what_is_stale()

    return weir_run


def checks_job(workspace: Workspace) -> dg.JobDefinition:
    """Define `asset_checks` as an op job, since Dagster cannot run partitioned checks without a partition."""

    @dg.op(out={})
    @cancellable_op
    def evaluate_checks(context: dg.OpExecutionContext) -> Iterator[Any]:
        yield from OpHost(context, workspace).check()

    @dg.job(description="Evaluate every check on the published generation, and build nothing.")
    def asset_checks() -> None:
        evaluate_checks()

    return asset_checks


def status_job(workspace: Workspace) -> dg.JobDefinition:
    @dg.op(out={})
    def show_status(context: dg.OpExecutionContext) -> Iterator[Any]:
        with syncing(context.instance, workspace) as sync_with:
            yield from sync_with(workspace_state(workspace.session()), RunEvents(context.run)).events()

    @dg.job(description="Bring the assets and their checks in line with `weir status`, and build nothing.")
    def weir_status() -> None:
        show_status()

    return weir_status


def backfill_jobs(session: Session, specs: Specs) -> dict[Grain, Any]:
    """Define `backfill`, and `backfill_daily` if there are both grains, as a job has one set of partitions."""
    nodes = [node for node in session.project.nodes.values() if not is_external(node)]
    grains = sorted({node.grain for node in nodes if node.period}, reverse=True)
    return {
        grain: dg.define_asset_job(
            name,
            [specs.assets[node.name].key for node in nodes if not node.period or node.grain == grain],
            description="Rebuild a range of periods, and what depends on them, in one run.",
        )
        for name, grain in zip(("backfill", "backfill_daily"), grains, strict=False)
    }
