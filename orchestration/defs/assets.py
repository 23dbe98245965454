"""Every table as an asset of one op, so that any selection of them is one candidate and one gate."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from dagster._core.definitions.source_asset import SYSTEM_METADATA_KEY_SOURCE_ASSET_OBSERVATION

from orchestration.core import periods
from orchestration.defs.cancelling import cancellable_op
from orchestration.defs.config import RunSettings
from orchestration.defs.host import OpHost
from orchestration.defs.specs import Specs, is_external
from orchestration.defs.sync import RequestedAssets
from orchestration.runs.session import Session
from orchestration.workspace import Workspace

PERIODS_TAG = "weir/periods"
"""Narrows a run's range of partitions to some of them, as `2026-03,2026-07..2026-08`."""


def build_assets(
    workspace: Workspace, session: Session, specs: Specs
) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    nodes = session.project.nodes
    ours = {name: spec for name, spec in specs.assets.items() if not is_external(nodes[name])}
    names = {spec.key: name for name, spec in ours.items()}

    @dg.multi_asset(
        name="weir",
        specs=list(ours.values()),
        check_specs=[check for check in specs.checks if check.asset_key in names],
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    @cancellable_op
    def tables(context: dg.AssetExecutionContext, config: RunSettings) -> Iterator[Any]:
        host = OpHost(context.op_execution_context, workspace)
        if not context.selected_asset_keys:
            yield from host.check()
            yield from _outputs(context)
            return
        request = config.request(workspace)
        request.models, request.force = [names[key] for key in context.selected_asset_keys], True
        is_partitioned = context.has_partition_key or context.has_partition_key_range
        keys = (
            list(context.partition_keys)
            if is_partitioned and any(nodes[n].period for n in request.models)
            else []
        )
        if keys and (some := context.run.tags.get(PERIODS_TAG)):
            keys = [k for k in keys if any(first <= k <= last for first, last in periods.parse(some))] or keys
        if keys:
            request.periods, request.lenient_periods = periods.ranges(keys), True
        yield from host.run(request, RequestedAssets(set(request.models), keys))
        yield from _outputs(context)

    external = [spec for name, spec in specs.assets.items() if name not in ours]
    return [tables, *external, *_checks_on_external(workspace, specs, set(names))]


def _outputs(context: dg.AssetExecutionContext) -> Iterator[dg.Output]:
    """Yield the step's outputs, without which Dagster would skip the user's own assets that come after it."""
    ours, graph = context.assets_def, context.job_def.asset_layer.asset_graph
    for key in graph.toposorted_asset_keys:
        if key in context.selected_asset_keys and graph.get(key).child_keys - context.selected_asset_keys:
            # Its materializations are recorded already, and this mark keeps Dagster from adding others.
            recorded = {SYSTEM_METADATA_KEY_SOURCE_ASSET_OBSERVATION: True}
            yield dg.Output(None, ours.get_output_name_for_asset_key(key), recorded)
    for check in context.selected_asset_check_keys:
        yield dg.Output(None, ours.get_output_name_for_asset_check_key(check))


def _checks_on_external(
    workspace: Workspace, specs: Specs, ours: set[dg.AssetKey]
) -> list[dg.AssetsDefinition]:
    checks = [check for check in specs.checks if check.asset_key not in ours]
    if not checks:
        return []

    @dg.multi_asset_check(name="weir_source_checks", specs=checks, can_subset=True)
    @cancellable_op
    def source_checks(context: dg.AssetCheckExecutionContext) -> Iterator[Any]:
        # In a run that builds, the gate has evaluated these already.
        if not context.run.asset_selection and context.run.asset_check_selection:
            yield from OpHost(context.op_execution_context, workspace).check()

    return [source_checks]
