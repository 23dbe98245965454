"""Check results as Dagster's asset check evaluations, one for each partition where the check has them."""

import json
from collections.abc import Collection, Iterator
from typing import Any

import dagster as dg

# The type of a public field of `dg.AssetCheckEvaluation`, which Dagster exports nowhere else.
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)

from orchestration.core import periods
from orchestration.core.checks import SAMPLE_ROWS, CheckResult, Failure
from orchestration.core.ledger import Table
from orchestration.core.periods import WHOLE
from orchestration.core.storage import digest
from orchestration.runs.dagster_sync.home import DagsterSyncState
from orchestration.runs.state import WorkspaceState

STATUS_CHECK = "weir_status"
"""The check that every asset of weir's has, which passes while its table is published and current."""

_PAGE = 1000
_MOST_TABLE_ROWS = 20


class CheckEvents:
    """Gives the evaluations that differ from those in `synced`, and enters them there."""

    def __init__(
        self,
        instance: dg.DagsterInstance,
        state: WorkspaceState,
        assets: dict[str, dg.AssetKey],
        synced: DagsterSyncState,
    ) -> None:
        self._instance, self._state, self._assets, self._synced = instance, state, assets, synced
        self._checks = {
            f"{check.model}/{check.name}": check for check in state.checks if check.model in assets
        }
        self.keys = {name: dg.AssetCheckKey(assets[c.model], c.name) for name, c in self._checks.items()}
        """By `table/check`."""
        self.keys |= {
            f"{name}/{STATUS_CHECK}": dg.AssetCheckKey(key, STATUS_CHECK) for name, key in assets.items()
        }
        self._targets: dict[str, dict[str, Any]] = {}

    def differing(self) -> list[str]:
        return [name for name in self._checks if self._hashes(name) != self._synced.checks.get(name)]

    def evaluations(
        self, due: dict[str, set[str]], planned: Collection[str], *, everything: bool
    ) -> Iterator[dg.AssetCheckEvaluation]:
        """`due` are the partitions that have just been materialized, and `planned` the checks that the run planned."""
        for name, check in self._checks.items():
            by_period, hashes = (
                self._by_period(name, due.get(check.model, ())),
                self._hashes(name, due.get(check.model, ())),
            )
            before, self._synced.checks[name] = self._synced.checks.get(name, {}), hashes
            rebuilt = due.get(check.model, set())
            news = [
                period
                for period in by_period
                if everything
                or period in rebuilt
                or (period == WHOLE and rebuilt)
                or before.get(period) != hashes[period]
            ]
            if not news:
                continue
            # Dagster sums a check up by the last result in its list, so any that fails must come last.
            failing = [period for period, failures in by_period.items() if failures]
            worst = [p for p in failing if any(f in check.blocking for f in by_period[p])] or failing
            again = [p for p in failing if p in news and p not in worst] + (
                [p for p in worst if p in news] or worst[-1:]
            )
            for period in [p for p in news if p not in failing] + again:
                yield self._evaluation(check, period, by_period[period])
            if failing and name in planned and WHOLE not in by_period:
                # A planned partition keeps the place that it had, so a result for all of them is added.
                yield self._evaluation(check, WHOLE, check.failures)

    def statuses(self, names: Collection[str], due: dict[str, set[str]]) -> Iterator[dg.AssetCheckEvaluation]:
        for name in names:
            table, key = self._state.tables[name], f"{name}/{STATUS_CHECK}"
            before, now = self._synced.checks.get(key), {WHOLE: digest(vars(table))}
            if (before == now and not due.get(name)) or (before is None and table.state == "missing"):
                continue
            self._synced.checks[key] = now
            facts = {"state": table.state, "reason": table.reason, "periods": periods.describe(table.periods)}
            metadata: dict[str, Any] = {
                label: dg.MetadataValue.text(text) for label, text in facts.items() if text
            }
            yield dg.AssetCheckEvaluation(
                asset_key=self._assets[name],
                check_name=STATUS_CHECK,
                passed=table.state == "current",
                description=table.state.capitalize(),
                metadata=metadata
                | ({"run": dg.MetadataValue.dagster_run(table.run_id)} if table.run_id else {}),
                target_materialization_data=self._target(name, WHOLE),
                severity=dg.AssetCheckSeverity.ERROR if table.is_red else dg.AssetCheckSeverity.WARN,
            )

    def _by_period(self, name: str, also: Collection[str]) -> dict[str, list[Failure]]:
        """Group a check's failures by partition. A failure that has no period fails every partition."""
        check = self._checks[name]
        table = self._state.layouts[check.model]
        partitions = periods.regrain(
            {*table.periods, *check.periods, *also, *self._synced.checks.get(name, ())}, table.grain
        )
        if not (check.by_period and partitions):
            return {WHOLE: check.failures}
        found: dict[str, list[Failure]] = {period: [] for period in sorted(partitions)}
        for failure in check.failures:
            for period in periods.regrain([failure.period], table.grain) or found:
                found[period].append(failure)
        return found

    def _hashes(self, name: str, also: Collection[str] = ()) -> dict[str, str]:
        check = self._checks[name]
        return {
            period: digest(
                check.unknown or check.learning or None,
                [(f.fingerprint, f.waiver, f in check.blocking) for f in found],
            )
            for period, found in self._by_period(name, also).items()
        }

    def _target(self, name: str, period: str) -> Any:
        """Find a partition's latest materialization, as Dagster shows a check only while it targets that."""
        if name not in self._targets:
            self._targets[name] = _latest_materializations(
                self._instance, self._assets[name], self._state.layouts[name]
            )
        return self._targets[name].get(period)

    def _evaluation(
        self, check: CheckResult, period: str, failures: list[Failure]
    ) -> dg.AssetCheckEvaluation:
        table = self._state.layouts[check.model]
        blocks = any(failure in check.blocking for failure in failures)
        passed = not failures and check.unknown is None
        rows = table.slices[period].rows if period in table.slices else 0
        observed = next((failure.observed for failure in failures if failure.observed), check.observed)
        waiver = next((failure.waiver for failure in failures if failure.waiver), None)
        sample = [row for failure in failures for row in failure.sample]
        metadata = {
            "waiver": waiver,
            "failing_periods": ", ".join(check.periods),
            "observed": f"0 failing of {rows:,} rows"
            if passed and period and not check.learning
            else observed,
            "threshold": check.threshold,
            "failing_rows": sum(failure.rows for failure in failures),
            "rows": _as_table(sample[:_MOST_TABLE_ROWS]) if sample else None,
            # Text from data goes in metadata, since Dagster renders a description as Markdown.
            "detail": check.unknown or next((failure.detail for failure in failures if failure.detail), None),
            "all_failing_rows": check.rows_table if failures else None,
            "sample": dg.MetadataValue.json(sample[:SAMPLE_ROWS]) if failures else None,
        }
        verdict = "Blocks" if blocks else "Waived" if waiver else "Warns" if failures else None
        where = periods.describe({failure.period for failure in failures} - {WHOLE})
        is_error = blocks or (passed and check.severity == "error")
        return dg.AssetCheckEvaluation(
            asset_key=self._assets[check.model],
            check_name=check.name,
            passed=passed,
            description="Still learning"
            if check.learning
            else verdict and verdict + f" in {where}" * bool(where),
            metadata={key: value for key, value in metadata.items() if value not in (None, "")},
            target_materialization_data=self._target(check.model, period),
            severity=dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
            partition=period or None,
        )


def target_of(event: dg.EventLogRecord) -> Any:
    return AssetCheckEvaluationTargetMaterializationData(
        storage_id=event.storage_id, run_id=event.run_id, timestamp=event.timestamp
    )


def _latest_materializations(instance: dg.DagsterInstance, key: dg.AssetKey, table: Table) -> dict[str, Any]:
    latest: dict[str, Any] = {}
    cursor, wanted = None, {WHOLE, *filter(periods.is_period, table.periods)}
    while not wanted <= latest.keys():
        page = instance.fetch_materializations(key, min(2 * len(wanted), _PAGE), cursor)
        for event in page.records:
            target = target_of(event)
            latest.setdefault(WHOLE, target)
            latest.setdefault(event.partition_key or WHOLE, target)
        if not page.has_more:
            break
        cursor = page.cursor
    return latest


def _as_table(rows: list[dict[str, Any]]) -> dg.MetadataValue:
    names = list(dict.fromkeys(name for row in rows for name in row))
    # Every cell is text, since the UI would round a long integer and cannot show a nested value.
    cells = [
        {name: v if isinstance(v := row.get(name), str) else json.dumps(v) for name in names} for row in rows
    ]
    schema = dg.TableSchema([dg.TableColumn(name) for name in names])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in cells], schema)
