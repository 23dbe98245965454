"""Makes Dagster show weir's state. Nothing else tells it anything about a table or a check.

What it is told follows from the `WorkspaceState` and from what it shows already, whichever run happens to do it.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import dagster as dg

from orchestration.core import graph, periods
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Table
from orchestration.core.locks import locked
from orchestration.core.periods import WHOLE
from orchestration.defs.check_events import CheckEvents
from orchestration.defs.failed_partitions import FailedPartitions
from orchestration.defs.materializations import Materializations
from orchestration.defs.shown import Shown
from orchestration.runs.dagster_sync.asset_keys import claim_keys
from orchestration.runs.dagster_sync.home import DagsterSyncState, dagster_home
from orchestration.runs.result import RunResult
from orchestration.runs.state import WorkspaceState


@dataclass
class RequestedAssets:
    """What a Dagster run was launched for, and so expects an event of even if it was not stale."""

    assets: set[str] = field(default_factory=set)
    periods: list[str] = field(default_factory=list)

    def of(self, name: str, table: Table) -> set[str]:
        if name not in self.assets:
            return set()
        return (periods.regrain(self.periods, table.grain) or set(table.periods)) if table.period else {WHOLE}


@dataclass
class RunEvents:
    """The Dagster run in which the events are recorded, and what weir did in it."""

    run: dg.DagsterRun
    result: RunResult | None = None
    requested: RequestedAssets = field(default_factory=RequestedAssets)
    metrics: dict[str, dict[str, Any]] = field(default_factory=dict)
    will_fail: bool = False

    def built(self, name: str, table: Table) -> set[str]:
        """List the partitions that it has published or was asked for. A blocked run has none."""
        if self.result is None or self.will_fail:
            return set()
        rebuilt, asked = (
            self.result.built.get(name, self.result.landed.get(name)),
            self.requested.of(name, table),
        )
        if table.period and "dagster/backfill" not in self.run.tags:
            # A period that was never delivered stays missing. Only a backfill would count that as a failure.
            asked &= table.slices.keys()
        return asked | (set() if rebuilt is None else set(rebuilt) or {WHOLE})


@contextlib.contextmanager
def syncing(
    instance: dg.DagsterInstance, workspace: WorkspaceFolder
) -> Iterator[Callable[[WorkspaceState, RunEvents | None], "Sync"]]:
    """Be the only one to tell Dagster about the workspace. A state that is read meanwhile is not overtaken."""
    with locked(workspace.cache_dir / "dagster-sync.lock"):
        yield partial(Sync, instance, workspace)


class Sync:
    def __init__(
        self,
        instance: dg.DagsterInstance,
        workspace: WorkspaceFolder,
        state: WorkspaceState,
        run: RunEvents | None,
    ) -> None:
        self._instance, self._workspace, self._state, self._run = instance, workspace, state, run
        self._synced = DagsterSyncState.read(workspace, dagster_home(workspace))
        self.is_shown = self._synced.shows(state.warehouse)
        """False for a target other than the code location's."""
        self._own = {name: table for name, table in state.layouts.items() if _is_materializable(name, table)}
        wanted = {name: table.asset_key for name, table in state.layouts.items()}
        known = {} if state.has_project else self._synced.keys
        unclaimed = {name: wanted[name] for name in self._own if name not in known}
        wanted |= claim_keys(workspace, unclaimed, state.asset_prefix) | {
            n: known[n] for n in wanted if n in known
        }
        self._keys = {name: dg.AssetKey(key) for name, key in wanted.items()}
        self._checks = CheckEvents(instance, state, self._keys, self._synced)

    @cached_property
    def _shown(self) -> Shown:
        run_id = self._run.run.run_id if self._run else None
        return Shown(self._instance, self._synced, self._keys, set(self._own), self._checks.keys, run_id)

    @cached_property
    def _failed(self) -> FailedPartitions:
        failing = self._run.run if self._run and self._run.will_fail else None
        return FailedPartitions(self._instance, self._state, self._keys, failing)

    def events(self) -> Iterator[dg.AssetMaterialization | dg.AssetCheckEvaluation]:
        """Yield what the run must record. Each event must be stored before the next is asked for."""
        assert self._run is not None
        state, synced, run = self._state, self._synced, self._run
        if (synced.warehouse, synced.generation) != (state.warehouse, state.ledger.generation):
            self._forget_absent_periods()
        shown, materializations = self._shown, Materializations(self._instance, state, self._keys, run.result)
        due: dict[str, set[str]] = {}
        for name in graph.parents_first({name: table.parents for name, table in state.ledger.tables.items()}):
            if (table := state.layouts.get(name)) is None:
                continue
            due[name] = run.built(name, table)
            if name in self._own:
                due[name] |= self._news(name)
                yield from materializations.of(name, due[name], run.metrics.get(name, {}))
                self._enter(name, due[name])
        for name in self._may_show_failures():
            self._failed.correct(name)
        is_asked = run.result is not None and run.result.checks_only
        results = [
            *self._checks.evaluations(due, shown.planned_here, everything=is_asked),
            *self._checks.statuses(self._own, due),
        ]
        yield from results
        for evaluation in shown.hidden(results):
            self._instance.report_runless_asset_event(evaluation)
        self._save()

    def without_a_run(self) -> str | None:
        """Record what needs no run. If there is more, return a text that stays the same while that does."""
        self._synced.watched = self._state.warehouse
        if self._shown.is_busy:
            return None
        news = [name for name in self._own if self._news(name)]
        news += [name for name in self._may_show_failures() if self._failed.differs(name)]
        news += self._checks.differing()
        if self._failed.unfinished:
            return None
        if news:
            # A run of the sensor's target must be recorded, whichever the last was.
            stored = DagsterSyncState.read(self._workspace, dagster_home(self._workspace))
            stored.watched, stored.version = self._state.warehouse, ""
            stored.write(self._workspace, dagster_home(self._workspace))
            return f"{self._state.version} {self._shown.version}"
        for evaluation in self._checks.statuses(self._own, {}):
            self._instance.report_runless_asset_event(evaluation)
        self._save()
        return None

    def _news(self, name: str) -> set[str]:
        """List the partitions that Dagster shows otherwise than they are published. A red one waits."""
        before, now = self._synced.slices.get(name, {}), _versions(self._state.layouts[name])
        return {period for period, _ in before.items() ^ now.items()} - self._failed.wanted(name)

    def _enter(self, name: str, recorded: set[str]) -> None:
        now, before = _versions(self._state.layouts[name]), self._synced.slices.get(name, {})
        kept = {period: version for period, version in before.items() if period not in recorded}
        self._synced.slices[name] = kept | {period: now[period] for period in recorded & now.keys()}

    def _may_show_failures(self) -> list[str]:
        looked_for = self._shown.touched | set(self._synced.red)
        return [name for name in self._own if name in looked_for or self._state.tables[name].is_red]

    def _forget_absent_periods(self) -> None:
        """After a step back, wipe each asset that has lost partitions, as Dagster cannot forget only one."""
        state, synced = self._state, self._synced
        is_back = self._run and self._run.result and self._run.result.rolled_back
        if not (
            is_back
            or synced.generation > state.ledger.generation
            or synced.warehouse not in ("", state.warehouse)
        ):
            return
        tables = state.ledger.tables
        lost = [
            name
            for name, shown in synced.slices.items()
            if shown.keys() - (_versions(tables[name]).keys() if name in tables else set())
        ]
        if lost:
            self._instance.wipe_assets([dg.AssetKey(synced.keys[name]) for name in lost])
        for name in lost:
            del synced.slices[name]

    def _save(self) -> None:
        state, synced = self._state, self._synced
        self._shown.remember(self._failed.unfinished)
        synced.version, synced.warehouse, synced.generation = (
            state.version,
            state.warehouse,
            state.ledger.generation,
        )
        synced.red = [name for name in self._own if state.tables[name].is_red]
        synced.write(self._workspace, dagster_home(self._workspace))


def _is_materializable(name: str, table: Table) -> bool:
    """Tell whether weir makes the table. Sources other than landing's may have an asset of their own."""
    return table.kind != "source" or (name.startswith("landing.") and table.stored)


def _versions(table: Table) -> dict[str, str]:
    return {
        period: f"{part.checksum}/{part.rule}"
        for period, part in table.slices.items()
        if part.listed and (periods.is_period(period) or not table.period)
    }
