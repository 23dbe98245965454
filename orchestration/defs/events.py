"""A run's result as Dagster events. A materialization is recorded only for what is published."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import dagster as dg

from orchestration.core import graph, periods
from orchestration.core.ledger import Ledger, Table, empty_measure
from orchestration.core.periods import WHOLE
from orchestration.defs.check_events import evaluations
from orchestration.lineage.edges import ROWS
from orchestration.lineage.field_graph import DOCUMENT, FieldGraph
from orchestration.runs.dagster_sync.home import DagsterSyncState, ledger_version
from orchestration.runs.result import RunResult
from orchestration.workspace import Workspace


@dataclass
class RequestedAssets:
    """What a Dagster run was launched for, and so expects an event of even if it was not stale."""

    assets: set[str] = field(default_factory=set)
    periods: list[str] = field(default_factory=list)

    def of(self, name: str, table: Table) -> set[str]:
        if name not in self.assets:
            return set()
        return (periods.regrain(self.periods, table.grain) or set(table.periods)) if table.period else {WHOLE}


def record(
    context: dg.OpExecutionContext,
    workspace: Workspace,
    result: RunResult,
    requested: RequestedAssets,
    metrics: dict[str, dict[str, Any]],
) -> Iterator[Any]:
    """Yield the events, and then fail the step if the run was blocked or failed."""
    instance, ledger = context.instance, result.ledger
    instance.add_run_tags(
        context.run_id, {"weir/outcome": result.outcome, "weir/generation": str(result.generation or "")}
    )
    for notice in result.notices:
        context.log.warning(notice)
    if result.error or ledger is None:
        raise dg.Failure(str(result.error), allow_retries=False)

    home = Path(instance.root_directory).resolve()
    synced = DagsterSyncState.read(workspace, home)
    is_published = result.outcome != "blocked" and not result.checks_only
    if result.rolled_back:
        _forget_absent_periods(instance, ledger, synced)
    due = {}
    for name in graph.parents_first({name: table.parents for name, table in ledger.tables.items()}):
        table = ledger.tables[name]
        rebuilt = result.built.get(name, result.landed.get(name))
        due[name] = requested.of(name, table) | (set() if rebuilt is None else set(rebuilt) or {WHOLE})
        if is_published and _is_materializable(name, table):
            due[name] |= _update(synced, name, table)
            yield from _materializations(instance, ledger, name, due[name], result, metrics.get(name, {}))
    yield from evaluations(instance, result, ledger, synced, due)
    if not result.checks_only:
        synced.ledger = ledger_version(ledger) if is_published else ""
    synced.write(workspace, home)

    if blocking := [check for check in result.checks if check.blocking]:
        failed = "; ".join(f"{c.name} on {c.model} {periods.describe(c.periods)}".strip() for c in blocking)
        verdict = (
            f"Checks failed: {failed}."
            if result.checks_only
            else f"Blocked by {failed}. Nothing was published."
        )
        raise dg.Failure("\n".join([verdict, *result.next]), allow_retries=False)


def _is_materializable(name: str, table: Table) -> bool:
    """Tell whether weir makes the table. Sources other than landing's may have an asset of their own."""
    return table.kind != "source" or (name.startswith("landing.") and table.stored)


def _shown(table: Table) -> dict[str, str]:
    return {period: f"{part.checksum}/{part.rule}" for period, part in table.slices.items() if part.listed}


def _update(synced: DagsterSyncState, name: str, table: Table) -> set[str]:
    """Enter a table in the sync state, and return the periods that Dagster shows otherwise than they are."""
    synced.keys[name] = table.asset_key
    before, synced.slices[name] = synced.slices.get(name, {}), _shown(table)
    return {period for period, _ in before.items() ^ synced.slices[name].items()}


def _forget_absent_periods(instance: dg.DagsterInstance, ledger: Ledger, synced: DagsterSyncState) -> None:
    """Wipe each asset that has lost partitions, to be recorded again, as Dagster cannot forget only one."""
    lost = [
        name
        for name, shown in synced.slices.items()
        if name not in ledger.tables or shown.keys() - _shown(ledger.tables[name]).keys()
    ]
    if lost:
        instance.wipe_assets([dg.AssetKey(synced.keys[name]) for name in lost])
    for name in lost:
        del synced.slices[name]


def _materializations(
    instance: dg.DagsterInstance, ledger: Ledger, name: str, due: set[str], result: RunResult, metrics: dict
) -> Iterator[dg.AssetMaterialization]:
    table = ledger.tables[name]
    due = {period for period in due if (periods.is_period(period) if table.period else period == WHOLE)}
    if not due:
        return
    columns = [dg.TableColumn(column, type_) for column, type_ in table.columns]
    shared: dict[str, Any] = {
        "dagster/row_count": table.rows,
        "dagster/column_schema": dg.TableSchema(columns),
        "dagster/table_name": f"{ledger.catalog}.{table.schema}.{table.identifier}",
        "generation": ledger.generation,
    }
    shared |= metrics | _column_lineage(ledger, name)
    # Dagster reads the lineage from an asset's latest event, and it is most of the cost of storing one.
    lineage = {key: shared.pop(key) for key in shared.keys() & {"dagster/column_lineage"}}
    provenance, last = _provenance(instance, ledger, table), max(due)
    for period in sorted(due):
        part = table.slices.get(period)
        is_new = part is None or part.run_id == result.run_id or result.rolled_back
        is_skipped = not is_new or (name in result.skipped and period in (result.skipped[name] or [WHOLE]))
        versions = {
            "dagster/data_version": (part or empty_measure(table.columns)).checksum,
            "dagster/data_version_is_user_provided": "true",
        }
        if rule := (part.rule if part else next(iter(table.rules), "")):
            versions |= provenance | {"dagster/code_version": rule}
        own = {"dagster/partition_row_count": part.rows if part else 0} if table.period else {}
        yield dg.AssetMaterialization(
            dg.AssetKey(table.asset_key),
            description="Unchanged: it keeps its data version."
            if is_skipped
            else f"Generation {ledger.generation}",
            partition=period or None,
            metadata=shared | own | {"skipped": is_skipped} | (lineage if period == last else {}),
            tags=versions,
        )


def _column_lineage(ledger: Ledger, name: str) -> dict[str, Any]:
    """Give a table's lineage as metadata. Dagster's edges have no type, so inputs of values and rows are alike."""
    if DOCUMENT not in ledger.documents:
        return {}
    table = FieldGraph(ledger.documents[DOCUMENT]).table(name)
    if table.is_source:
        return {}
    traced = table.traced
    inputs = {
        column: [
            dg.TableColumnDep(dg.AssetKey(ledger.tables[source].asset_key), input_column)
            for source, input_column in sorted({edge[:2] for edge in (*edges, *traced.rows)})
            if input_column != ROWS and source in ledger.tables
        ]
        for column, edges in traced.fields.items()
    }
    metadata: dict[str, Any] = {"dagster/column_lineage": dg.TableColumnLineage(inputs)}
    if traced.unknown:
        metadata["unknown_lineage"] = {"owner": table.owner, "columns": traced.unknown}
    return metadata


def _provenance(instance: dg.DagsterInstance, ledger: Ledger, table: Table) -> dict[str, str]:
    """Make the tags by which Dagster tells that an asset was built from its parents as they are now."""
    keys = [dg.AssetKey(ledger.tables[name].asset_key) for name in table.parents if name in ledger.tables]
    records = instance.get_asset_records(keys) if keys else []
    latest = {
        record.asset_entry.asset_key: record.asset_entry.last_materialization_record for record in records
    }
    tags = {}
    for key in keys:
        event = latest.get(key)
        found = event.asset_materialization.tags or {} if event and event.asset_materialization else {}
        tags[f"dagster/input_data_version/{key.to_user_string()}"] = found.get(
            "dagster/data_version", "INITIAL"
        )
        tags[f"dagster/input_event_pointer/{key.to_user_string()}"] = (
            str(event.storage_id) if event else "NULL"
        )
    return tags
