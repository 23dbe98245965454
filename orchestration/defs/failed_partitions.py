"""Makes an asset's partitions red where its table is blocked or failed, and nowhere else.

Dagster has no event for a failed partition. It shows one as failed when the last run that planned it has failed, and
nothing has materialized it since. So weir adds a plan to the run that was blocked, and withdraws a run's other plans
by following them with a plan of no run.
"""

from datetime import UTC, datetime

import dagster as dg
from dagster._core.events import AssetMaterializationPlannedData
from dagster._core.instance.utils import RUNLESS_JOB_NAME, RUNLESS_RUN_ID

from orchestration.core import periods
from orchestration.core.periods import WHOLE
from orchestration.runs.state import WorkspaceState


class FailedPartitions:
    """`failing` is the run that is recording, if it is about to fail."""

    def __init__(
        self,
        instance: dg.DagsterInstance,
        state: WorkspaceState,
        keys: dict[str, dg.AssetKey],
        failing: dg.DagsterRun | None,
    ) -> None:
        self._instance, self._state, self._keys, self._failing = instance, state, keys, failing
        self._runs: dict[str, dg.DagsterRun | None] = {failing.run_id: failing} if failing else {}
        self.unfinished: set[str] = set()
        """The tables that a run has planned which has not ended."""

    def wanted(self, name: str) -> set[str]:
        """List the partitions that should be red. A failure that has no period is one of every partition."""
        state, table = self._state.tables[name], self._state.layouts[name]
        if not (state.is_red and table.period):
            return {WHOLE} if state.is_red else set()
        today = periods.of(datetime.now(UTC).date(), table.grain)
        return periods.regrain(state.periods or table.periods, table.grain) or {today}

    def differs(self, name: str) -> bool:
        shown, wanted = self._shown(name), self.wanted(name)
        return bool(shown - wanted or (wanted - shown and self._blamed(name)))

    def correct(self, name: str) -> None:
        shown, wanted = self._shown(name), self.wanted(name)
        for period in sorted(shown - wanted):
            self._plan(name, period, RUNLESS_JOB_NAME, RUNLESS_RUN_ID)
        if run := self._blamed(name):
            for period in sorted(wanted - shown):
                self._plan(name, period, run.job_name, run.run_id)
        # The UI's cache of failed partitions forgets one only when it is materialized.
        self._instance.event_log_storage.wipe_asset_cached_status(self._keys[name])

    def _shown(self, name: str) -> set[str]:
        plans = self._open_plans(name)
        runs = {period: run for period, run_id in plans.items() if (run := self._run(run_id))}
        if any(not run.is_finished and run is not self._failing for run in runs.values()):
            self.unfinished.add(name)
        return {period for period, run in runs.items() if self._has_failed(run)}

    def _open_plans(self, name: str) -> dict[str, str]:
        """Give the run that last planned each partition, where nothing has materialized it since."""
        instance, key = self._instance, self._keys[name]
        if self._state.layouts[name].period:
            storage = instance.event_log_storage
            found = storage.get_latest_asset_partition_materialization_attempts_without_materializations(key)
            return {period: run_id for period, (run_id, _) in found.items()}
        plan, done = (
            instance.get_latest_planned_materialization_info(key),
            instance.fetch_materializations(key, 1),
        )
        is_open = plan and all(record.storage_id < plan.storage_id for record in done.records)
        return {WHOLE: plan.run_id} if plan and is_open else {}

    def _blamed(self, name: str) -> dg.DagsterRun | None:
        """Find the failed run that a red partition can lead to. Without one, only the asset's checks are red."""
        run = self._run(self._state.tables[name].run_id or "")
        if run is None or not self._has_failed(run):
            return None
        # A backfill of assets expects its runs to have planned what it asked of them, and nothing else.
        is_foreign = "dagster/backfill" in run.tags and self._keys[name] not in (
            run.asset_selection or [self._keys[name]]
        )
        return None if is_foreign else run

    def _has_failed(self, run: dg.DagsterRun) -> bool:
        return run.is_failure or run is self._failing

    def _run(self, run_id: str) -> dg.DagsterRun | None:
        if run_id not in self._runs:
            self._runs[run_id] = self._instance.get_run_by_id(run_id) if run_id else None
        return self._runs[run_id]

    def _plan(self, name: str, period: str, job: str, run_id: str) -> None:
        planned = AssetMaterializationPlannedData(self._keys[name], partition=period or None)
        event = dg.DagsterEvent.build_asset_materialization_planned_event(job, "weir", planned)
        self._instance.report_dagster_event(event, run_id, "DEBUG")
