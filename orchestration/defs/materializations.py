"""Published tables as Dagster's materializations. There is none of anything that is not published."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from orchestration.core import periods
from orchestration.core.ledger import Slice, Table, empty_measure
from orchestration.core.periods import WHOLE
from orchestration.lineage.edges import ROWS
from orchestration.lineage.field_graph import DOCUMENT, FieldGraph
from orchestration.runs.result import RunResult
from orchestration.runs.state import WorkspaceState

_OF_THE_LATEST = ("dagster/column_schema", "dagster/column_lineage")


class Materializations:
    def __init__(
        self,
        instance: dg.DagsterInstance,
        state: WorkspaceState,
        keys: dict[str, dg.AssetKey],
        result: RunResult | None,
    ) -> None:
        self._instance, self._state, self._keys, self._result = instance, state, keys, result
        self._ledger = state.ledger

    def of(self, name: str, due: set[str], metrics: dict[str, Any]) -> Iterator[dg.AssetMaterialization]:
        ledger, table = self._ledger, self._state.layouts[name]
        due = due & (periods.regrain(due, table.grain) if table.period else {WHOLE})
        if not due:
            return
        columns = [dg.TableColumn(column, type_) for column, type_ in table.columns]
        shared: dict[str, Any] = {
            "dagster/row_count": table.rows,
            "dagster/column_schema": dg.TableSchema(columns),
            "dagster/table_name": f"{ledger.catalog}.{table.schema}.{table.identifier}",
            "generation": ledger.generation,
        }
        shared |= metrics | self._column_lineage(name)
        # Dagster reads the columns and their lineage from an asset's latest event, and they are most of its size.
        of_table = {key: shared.pop(key) for key in _OF_THE_LATEST if key in shared}
        provenance, last = self._provenance(name, table), max(due)
        for period in sorted(due):
            part = table.slices.get(period)
            versions = {
                "dagster/data_version": (part or empty_measure(table.columns)).checksum,
                "dagster/data_version_is_user_provided": "true",
            }
            if rule := (part.rule if part else next(iter(table.rules), "")):
                # Dagster does not compare a table with all the partitions of a parent, but it does compare this.
                versions |= provenance | {
                    "dagster/code_version": rule + "-incomplete" * self._is_incomplete(name)
                }
            is_skipped, waivers = self._is_skipped(name, period, part), self._waivers(name, period)
            own = {"dagster/partition_row_count": part.rows if part else 0} if table.period else {}
            description = (
                "Unchanged: it keeps its data version." if is_skipped else f"Generation {ledger.generation}"
            )
            yield dg.AssetMaterialization(
                self._keys[name],
                description="Published under a waiver. " * bool(waivers)
                + self._caveat(name, part)
                + description,
                partition=period or None,
                metadata=waivers
                | shared
                | own
                | {"skipped": is_skipped}
                | (of_table if period == last else {}),
                tags=versions,
            )

    def _is_skipped(self, name: str, period: str, part: Slice | None) -> bool:
        result = self._result
        if result is None or result.rolled_back or part is None:
            return False
        return part.run_id != result.run_id or (
            name in result.skipped and period in (result.skipped[name] or [WHOLE])
        )

    def _caveat(self, name: str, part: Slice | None) -> str:
        if self._is_incomplete(name):
            return f"Incomplete: {self._state.tables[name].reason}. "
        return "" if part and part.rows else "It has no rows. "

    def _is_incomplete(self, name: str) -> bool:
        """Whether the run has built it without some periods. A table with periods shows those as missing."""
        is_built = self._result is not None and name in self._result.built
        return (
            is_built
            and self._state.tables[name].state == "incomplete"
            and not self._ledger.tables[name].period
        )

    def _waivers(self, name: str, period: str) -> dict[str, Any]:
        return {
            f"waiver of {waiver.check}": dg.MetadataValue.text(f"{waiver.reason} ({waiver.accepted_by})")
            for waiver in self._ledger.waivers
            if waiver.model == name and (WHOLE in (period, waiver.period) or waiver.period == period)
        }

    def _column_lineage(self, name: str) -> dict[str, Any]:
        """Give a table's lineage as metadata. Dagster's edges have no type, so inputs of values and rows are alike."""
        if DOCUMENT not in self._ledger.documents:
            return {}
        table = FieldGraph(self._ledger.documents[DOCUMENT]).table(name)
        if table.is_source:
            return {}
        traced = table.traced
        inputs = {
            column: [
                dg.TableColumnDep(self._keys[source], input_column)
                for source, input_column in sorted({edge[:2] for edge in (*edges, *traced.rows)})
                if input_column != ROWS and source in self._keys
            ]
            for column, edges in traced.fields.items()
        }
        metadata: dict[str, Any] = {"dagster/column_lineage": dg.TableColumnLineage(inputs)}
        if traced.unknown:
            metadata["unknown_lineage"] = {"owner": table.owner, "columns": traced.unknown}
        return metadata

    def _provenance(self, name: str, table: Table) -> dict[str, str]:
        """Make the tags by which Dagster tells that an asset was built from its parents as they are now."""
        keys = [self._keys[parent] for parent in table.parents if parent in self._keys]
        records = self._instance.get_asset_records(keys) if keys else []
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
