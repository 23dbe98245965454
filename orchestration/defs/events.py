"""Records a run's result in the Dagster run that hosts it."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from orchestration.core import periods
from orchestration.defs.advice import failure_of
from orchestration.defs.sync import RequestedAssets, RunEvents, syncing
from orchestration.runs.result import RunResult
from orchestration.workspace import Workspace

RUN_OP = "build_what_is_stale"


def record(
    context: dg.OpExecutionContext,
    workspace: Workspace,
    result: RunResult,
    requested: RequestedAssets,
    metrics: dict[str, dict[str, Any]],
) -> Iterator[Any]:
    """Yield the events, and then fail the step if the run was blocked or failed."""
    tags = {"weir/outcome": result.outcome, "weir/generation": str(result.generation or "")}
    for notice in result.notices:
        context.log.warning(notice)
    if waived := [check for check in result.checks if check.waived]:
        tags["weir/waived"] = ", ".join(sorted({check.name for check in waived}))
    for check in waived:
        reasons = "; ".join(dict.fromkeys(filter(None, (failure.waiver for failure in check.failures))))
        context.log.warning(
            f"Waived: {check.name} on {check.model} {periods.describe(check.periods)}: {reasons}"
        )
    context.instance.add_run_tags(context.run_id, tags)

    failure = failure_of(result, context.op.name)
    if result.state:
        run = RunEvents(context.run, result, requested, metrics, will_fail=failure is not None)
        with syncing(context.instance, workspace) as sync_with:
            sync = sync_with(result.state, run)
            if sync.is_shown or requested.assets:
                yield from sync.events()
            else:
                context.log.info("The assets show another target, so this run leaves them as they are.")
        for name, table in result.state.tables.items():
            if table.is_red and table.run_id != result.run_id:
                context.log.warning(f"{name} is still {table.state}: {table.reason}")
    if failure:
        raise failure
