"""Each drill as an asset, `drills/<name>`, and a job, `drill_<name>`, partitioned by period."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import dagster as dg
from pydantic import Field

from orchestration.core.project import Node
from orchestration.defs.cancelling import cancellable_op
from orchestration.defs.check_events import target_of
from orchestration.defs.host import OpHost
from orchestration.defs.partitions import partitions
from orchestration.drills.catalog import DRILLS, NotApplicable
from orchestration.drills.results import Drill, DrillRequest
from orchestration.drills.sources import choose_sources, main_landing_table
from orchestration.errors import WeirError
from orchestration.runs.dagster_sync.asset_keys import claim_keys
from orchestration.runs.session import Session
from orchestration.workspace import Workspace

_CAUGHT = "caught"
_WORST_FIRST = ("BLIND SPOT", "warned", "blocked", "harmless", "skipped")


class DrillSettings(dg.Config):
    """As the flags of `weir drill`."""

    source: str | None = Field(
        None,
        description="A landing table, a seed or any source.table. Default: the main landing table, or else all.",
    )
    key: list[str] = Field([], description="Its key columns.")
    measure: str | None = Field(None, description="The column to rename, scale or retype.")
    group: str | None = Field(None, description="The column of which one value goes missing.")
    group_value: str | None = Field(None, description="That value.")
    model: str | None = Field(None, description="The model for rule drills.")
    model_measure: str | None = Field(None, description="Its column for scaled_measure.")
    gentle: bool = Field(False, description="Also find the smallest size at which the fault is caught.")
    every_source: bool = Field(False, description="Drill every source, whatever the partition.")


def definitions(workspace: Workspace, session: Session) -> dg.Definitions:
    """Define the drills. Only their jobs record their assets, so "Materialize all" leaves them out."""
    source = _main_source(session)
    by_period = partitions(session)[source.grain] if source and source.period else None
    wanted = {name: ["drills", name] for name in DRILLS}
    keys = claim_keys(session.workspace, wanted, session.project.settings["asset_prefix"])
    specs = [
        dg.AssetSpec(
            keys[name],
            description=f"{text} The job `drill_{name}` runs it.",
            group_name="drills",
            partitions_def=by_period,
        )
        for name, text in DRILLS.items()
    ]
    jobs = [_job(workspace, name, spec, source) for name, spec in zip(DRILLS, specs, strict=True)]

    @dg.multi_asset_check(
        name="drill_results",
        specs=[
            dg.AssetCheckSpec(_CAUGHT, asset=spec.key, description="Some check notices the fault.")
            for spec in specs
        ],
        can_subset=True,
    )
    def results(context: dg.AssetCheckExecutionContext) -> Iterator[Any]:
        """Repeat what each drill found when it last ran."""
        found = (_caught(context.instance, key.asset_key) for key in context.selected_asset_check_keys)
        yield from filter(None, found)

    return dg.Definitions(assets=specs, asset_checks=[results], jobs=jobs)


def _caught(instance: dg.DagsterInstance, asset: dg.AssetKey) -> dg.AssetCheckEvaluation | None:
    """Show a drill's last result as a check, so that a blind spot is a warning on the asset graph."""
    for record in instance.fetch_materializations(asset, 1).records:
        found = record.asset_materialization.metadata if record.asset_materialization else {}
        is_blind = bool("blind_spot" in found and found["blind_spot"].value)
        return dg.AssetCheckEvaluation(
            asset_key=asset,
            check_name=_CAUGHT,
            passed=not is_blind,
            description="Blind spot" if is_blind else None,
            metadata={name: found[name] for name in ("fault", "result", "check_to_add") if name in found},
            target_materialization_data=target_of(record),
            severity=dg.AssetCheckSeverity.WARN,
        )
    return None


def _job(workspace: Workspace, name: str, spec: dg.AssetSpec, source: Node | None) -> dg.JobDefinition:
    @dg.op(name=f"run_drill_{name}", out={})
    @cancellable_op
    def drill(context: dg.OpExecutionContext, config: DrillSettings) -> Iterator[Any]:
        request = DrillRequest([name], **config.model_dump())
        if source and not (request.source or request.model or request.every_source):
            request.source = source.name
        try:
            yield from _materialize(context, workspace, request, spec.key)
        except WeirError as error:
            raise dg.Failure(str(error), allow_retries=False) from None

    @dg.job(
        name=f"drill_{name}",
        description=f"{DRILLS[name]} Shows which checks notice.",
        partitions_def=spec.partitions_def,
    )
    def job() -> None:
        drill.alias("drill")()

    return job


def _main_source(session: Session) -> Node | None:
    """Choose the landing table to drill, even while no table has files or a folder holds a bad one."""
    with contextlib.suppress(WeirError):
        if main := main_landing_table(session):
            return main
    return max(session.landing_tables, key=lambda node: bool(node.period), default=None)


def _materialize(
    context: dg.OpExecutionContext, workspace: Workspace, request: DrillRequest, asset: dg.AssetKey
) -> Iterator[Any]:
    """Yield a materialization for each period in which the drill has run. Of several sources, it shows the worst."""
    is_partitioned = context.has_partition_key or context.has_partition_key_range
    keys: list[str | None] = [*context.partition_keys] if is_partitioned else [None]
    sources, has_every_source = choose_sources(workspace.session(), request)
    has_periods = not has_every_source and any(source.period for source in sources)
    host = OpHost(context, workspace)
    for key in keys:
        try:
            drills = workspace.hosted_drill(
                replace(request, period=key if has_periods else None), host
            ).drills
        except NotApplicable as error:
            if len(keys) == 1:
                raise
            context.log.info(f"No drill in {key}: {error.cause}")
            continue
        drill = min(reversed(drills), key=lambda each: _WORST_FIRST.index(each.verdict))
        if drill.blind_spot:
            context.log.warning(f"Blind spot: no check notices {drill.name}.")
            context.instance.add_run_tags(context.run_id, {"weir/blind_spot": drill.name})
        description = (
            "**Blind spot:** no check notices this fault." if drill.blind_spot else drill.verdict.capitalize()
        )
        results = {each.model or each.source or "": each.verdict.lower() for each in drills}
        metadata = _metadata(drill) | ({"results": dg.MetadataValue.json(results)} if drills[1:] else {})
        yield dg.AssetMaterialization(asset, description, metadata, key)
        if evaluation := _caught(context.instance, asset):
            context.instance.report_runless_asset_event(evaluation)


def _metadata(drill: Drill) -> dict[str, Any]:
    flags = ("caught", "blocked", "blind_spot", "serving_changed", "rows_affected")
    lists = ("input_checks", "output_checks", "unit_tests", "findings", "changed_outputs")
    texts = {
        "result": drill.verdict.lower(),
        "source": drill.source,
        "fault": drill.skipped or drill.fault,
        "first_caught_at": drill.first_caught_at,
        "build_error": drill.build_error,
        "smallest": drill.smallest and drill.smallest.summary,
        "check_to_add": drill.advice and drill.advice["yaml"],
    }
    return (
        {name: dg.MetadataValue.text(text) for name, text in texts.items() if isinstance(text, str)}
        | {name: getattr(drill, name) for name in flags}
        | {name: dg.MetadataValue.json(getattr(drill, name)) for name in lists}
    )
