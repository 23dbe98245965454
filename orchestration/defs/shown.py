"""Finds what has changed in Dagster since weir last told it anything.

A run that is launched on assets hides their checks' results until it gives new ones, and one that is cancelled or
killed never does. An asset may also have been wiped. Two queries show which assets and checks need a closer look.
"""

from collections.abc import Collection

import dagster as dg

from orchestration.core.periods import WHOLE
from orchestration.core.storage import digest
from orchestration.runs.dagster_sync.home import DagsterSyncState


class Shown:
    """Takes out of `synced` what Dagster no longer shows. `run_id` is the run that is recording, if there is one."""

    def __init__(
        self,
        instance: dg.DagsterInstance,
        synced: DagsterSyncState,
        keys: dict[str, dg.AssetKey],
        own: set[str],
        checks: dict[str, dg.AssetCheckKey],
        run_id: str | None,
    ) -> None:
        self._instance, self._synced, self._checks, self._run_id = instance, synced, checks, run_id
        self._keys = {name: key for name, key in keys.items() if name in own}
        self.touched: set[str] = set()
        """The tables for which some run has been planned since."""
        self.planned_here: set[str] = set()
        """The checks for which the recording run has kept a place in Dagster's list of results."""
        self._awaited: set[str] = set()
        assets, evaluations = self._assets(), self._evaluations()
        self.version = digest(assets, evaluations)
        for name, (run, materialization) in assets.items():
            self._look_at_asset(name, run, materialization)
        self._look_at_checks([n for n, id_ in evaluations.items() if synced.last_evaluations.get(n) != id_])
        for name in checks.keys() - evaluations.keys():
            synced.checks.pop(name, None)

    @property
    def is_busy(self) -> bool:
        """Whether another run has yet to give a check's result."""
        return bool(self._awaited)

    def hidden(self, recorded: list[dg.AssetCheckEvaluation]) -> list[dg.AssetCheckEvaluation]:
        """List the results that the run has just recorded of each check for which Dagster shows another run's.

        A planned result takes the place that it was given at launch, behind any that was recorded while the run waited.
        """
        assert self._run_id is not None
        plans = self._instance.all_logs(self._run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION_PLANNED)
        planned = {entry.get_dagster_event().asset_check_planned_data.asset_check_key for entry in plans}
        places = {(result.asset_check_key, result.partition) for result in recorded}
        keys = list(planned & {key for key, _ in places})
        overtaken = {
            info.check_key
            for info in self._instance.event_log_storage.get_asset_check_partition_info(keys)
            if (info.check_key, info.partition_key) in places
            and info.latest_planned_run_id != self._run_id
            and info.latest_execution_status.value != "PLANNED"
        }
        return [result for result in recorded if result.asset_check_key in overtaken]

    def remember(self, unfinished: Collection[str]) -> None:
        """Enter the latest ids. What another run is still working on is to be looked at again."""
        synced, assets = self._synced, self._assets()
        synced.keys |= {name: list(key.path) for name, key in self._keys.items()}
        synced.last_runs = {name: run for name, (run, _) in assets.items() if name not in unfinished}
        synced.last_materializations = {name: id_ for name, (_, id_) in assets.items()}
        synced.last_evaluations = {n: id_ for n, id_ in self._evaluations().items() if n not in self._awaited}

    def _assets(self) -> dict[str, tuple[str | None, int | None]]:
        records = self._instance.get_asset_records(list(self._keys.values())) if self._keys else []
        entries = {record.asset_entry.asset_key: record.asset_entry for record in records}
        return {
            name: (entry.last_run_id, entry.last_materialization_storage_id)
            if (entry := entries.get(key))
            else (None, None)
            for name, key in self._keys.items()
        }

    def _evaluations(self) -> dict[str, int]:
        storage = self._instance.event_log_storage
        latest = storage.get_latest_asset_check_execution_by_key(list(self._checks.values()))
        return {name: latest[key].id for name, key in self._checks.items() if key in latest}

    def _look_at_asset(self, name: str, run: str | None, materialization: int | None) -> None:
        synced = self._synced
        if synced.last_runs.get(name, "unknown") != run:
            self.touched.add(name)
        if synced.last_materializations.get(name, materialization) == materialization and (
            materialization or not synced.slices.get(name)
        ):
            return
        # It has been wiped, or materialized by someone else, and its checks' results have gone with that.
        synced.slices[name] = dict.fromkeys(synced.slices.get(name, ()), "") if materialization else {}
        for check in (check for check in synced.checks if check.startswith(f"{name}/")):
            synced.checks[check] = dict.fromkeys(synced.checks[check], "")

    def _look_at_checks(self, names: list[str]) -> None:
        by_key = {self._checks[name]: name for name in names}
        found = self._instance.event_log_storage.get_asset_check_partition_info(list(by_key)) if names else []
        planned = [info for info in found if info.latest_execution_status.value == "PLANNED"]
        others = {info.latest_planned_run_id for info in planned} - {self._run_id}
        runs = self._instance.get_runs(dg.RunsFilter(run_ids=list(others))) if others else []
        unfinished = {run.run_id for run in runs if not run.is_finished}
        for info in planned:
            name, run_id = by_key[info.check_key], info.latest_planned_run_id
            if run_id in unfinished:
                self._awaited.add(name)
                continue
            self._synced.checks.setdefault(name, {})[info.partition_key or WHOLE] = ""
            if run_id == self._run_id:
                self.planned_here.add(name)
