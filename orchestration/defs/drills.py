"""Each drill as an asset, `drills/<name>`, and a job, `drill_<name>`, partitioned by period."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import dagster as dg
from pydantic import Field

from orchestration.core.project import Node
from orchestration.defs.host import OpHost
from orchestration.defs.partitions import partitions
from orchestration.drills.catalog import DRILLS, NotApplicable
from orchestration.drills.results import Drill, DrillRequest
from orchestration.drills.target import choose_source, table_name
from orchestration.errors import WeirError
from orchestration.runs.session import Session
from orchestration.workspace import Workspace


class DrillSettings(dg.Config):
    """As the flags of `weir drill`."""

    source: str | None = Field(None, description="The landing table. Default: the one that most models read.")
    key: list[str] = Field([], description="Its key columns.")
    measure: str | None = Field(None, description="The column to rename, scale or retype.")
    group: str | None = Field(None, description="The column of which one value goes missing.")
    group_value: str | None = Field(None, description="That value.")
    model: str | None = Field(None, description="The model for rule drills.")
    model_measure: str | None = Field(None, description="Its column for scaled_measure.")


def definitions(workspace: Workspace, session: Session) -> dg.Definitions:
    """Define the drills. Their assets depend on no table, so they have no bearing on a real asset's status."""
    if not session.landing_tables:
        return dg.Definitions()
    source = _default_source(session)
    by_period = partitions(session)[source.grain] if source.period else None
    specs = [
        dg.AssetSpec(
            ["drills", name], description=text, group_name="drills", partitions_def=by_period, skippable=True
        )
        for name, text in DRILLS.items()
    ]

    @dg.multi_asset(
        name="drill",
        specs=specs,
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run() if by_period else None,
    )
    def drills(context: dg.AssetExecutionContext, config: DrillSettings) -> Iterator[Any]:
        if len(context.job_def.graph.nodes) > 1:
            context.log.info("Drills are left out of a run of other assets. Select them by themselves.")
            return
        names = [name for name in DRILLS if dg.AssetKey(["drills", name]) in context.selected_asset_keys]
        request = DrillRequest(names, **config.model_dump())
        request.source = request.source or (None if request.model else table_name(source))
        try:
            yield from _materialize(context, workspace, request)
        except WeirError as error:
            raise dg.Failure(str(error), allow_retries=False) from None

    jobs = [
        dg.define_asset_job(f"drill_{name}", [spec.key], description=f"{text} Shows which checks notice.")
        for (name, text), spec in zip(DRILLS.items(), specs, strict=True)
    ]
    return dg.Definitions(assets=[drills], jobs=jobs)


def _default_source(session: Session) -> Node:
    """Choose the source to drill, even while no table has files or a folder holds a bad one."""
    try:
        return choose_source(session, DrillRequest())
    except WeirError:
        return max(session.landing_tables, key=lambda node: bool(node.period))


def _materialize(
    context: dg.AssetExecutionContext, workspace: Workspace, request: DrillRequest
) -> Iterator[Any]:
    is_partitioned = context.has_partition_key or context.has_partition_key_range
    keys: list[str | None] = [*context.partition_keys] if is_partitioned else [None]
    has_periods = choose_source(workspace.session(), request).period is not None
    host = OpHost(context.op_execution_context, workspace)
    for key in keys:
        asked = replace(request, period=key if has_periods else None, lenient=len(request.names) > 1)
        try:
            found = workspace.hosted_drill(asked, host).drills
        except NotApplicable as error:
            if len(keys) == 1:
                raise
            found = [Drill(name, request.source or "", key, skipped=error.cause) for name in request.names]
        for drill in found:
            if drill.blind_spot:
                context.log.warning(f"Blind spot: no check notices {drill.name}.")
            context.add_asset_metadata(_metadata(drill), dg.AssetKey(["drills", drill.name]), key)
    for name in request.names:
        yield dg.MaterializeResult(asset_key=["drills", name])


def _metadata(drill: Drill) -> dict[str, Any]:
    flags = ("caught", "blocked", "blind_spot", "serving_changed", "rows_affected")
    lists = ("input_checks", "output_checks", "unit_tests", "findings", "changed_outputs")
    texts = {
        "result": drill.verdict.lower(),
        "source": drill.source,
        "fault": drill.skipped or drill.fault,
        "first_caught_at": drill.first_caught_at,
        "build_error": drill.build_error,
        "check_to_add": drill.advice and drill.advice["yaml"],
    }
    return (
        {name: dg.MetadataValue.text(text) for name, text in texts.items() if isinstance(text, str)}
        | {name: getattr(drill, name) for name in flags}
        | {name: dg.MetadataValue.json(getattr(drill, name)) for name in lists}
    )
