"""Check results as Dagster's asset check evaluations, one for each partition where the check has them."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

# The type of a public field of `dg.AssetCheckEvaluation`, which Dagster exports nowhere else.
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)

from orchestration.core import periods
from orchestration.core.checks import SAMPLE_ROWS, CheckResult, Failure
from orchestration.core.ledger import Ledger, Table
from orchestration.core.periods import WHOLE
from orchestration.core.storage import digest
from orchestration.runs.dagster_sync.home import DagsterSyncState
from orchestration.runs.result import RunResult

_PAGE = 1000


def evaluations(
    instance: dg.DagsterInstance,
    result: RunResult,
    ledger: Ledger,
    synced: DagsterSyncState,
    due: dict[str, set[str]],
) -> Iterator[dg.AssetCheckEvaluation]:
    """Yield the evaluations of each model's `due` periods, and those that Dagster shows otherwise than they are."""
    targets: dict[str, dict[str, Any]] = {}
    for check in (check for check in result.checks if check.model in ledger.tables):
        table, name = ledger.tables[check.model], f"{check.model}/{check.name}"
        before = synced.checks.get(name, {})
        rebuilt = due.get(check.model, set())
        by_period = _failures_by_period(check, table, rebuilt | before.keys())
        states = {
            p: digest(check.unknown, [(f.fingerprint, f.waiver) for f in found])
            for p, found in by_period.items()
        }
        synced.checks[name] = states
        news = [
            period
            for period in by_period
            if result.checks_only
            or period in rebuilt
            or (period == WHOLE and rebuilt)
            or before.get(period) != states[period]
        ]
        if not news:
            continue
        if check.model not in targets:
            targets[check.model] = _latest_materializations(instance, table)
        # Dagster sums a check up by its latest result, so any that fails comes last.
        failing = [period for period, failures in by_period.items() if failures]
        for period in [p for p in news if p not in failing] + (
            [p for p in news if p in failing] or failing[-1:]
        ):
            yield _evaluation(check, table, period, by_period[period], targets[check.model].get(period))


def _failures_by_period(check: CheckResult, table: Table, also: set[str]) -> dict[str, list[Failure]]:
    """Group a check's failures by partition. A failure that has no period fails every partition."""
    partitions = sorted(filter(periods.is_period, {*table.periods, *check.periods, *also}))
    if not (check.by_period and partitions):
        return {WHOLE: check.failures}
    found: dict[str, list[Failure]] = {period: [] for period in periods.regrain(partitions, table.grain)}
    for failure in check.failures:
        for period in periods.regrain([failure.period], table.grain) or found:
            found[period].append(failure)
    return dict(sorted(found.items()))


def _latest_materializations(instance: dg.DagsterInstance, table: Table) -> dict[str, Any]:
    """Find each partition's latest materialization, as Dagster shows a check only while it targets that."""
    latest: dict[str, Any] = {}
    cursor, wanted = None, {WHOLE, *filter(periods.is_period, table.periods)}
    while not wanted <= latest.keys():
        page = instance.fetch_materializations(
            dg.AssetKey(table.asset_key), min(2 * len(wanted), _PAGE), cursor
        )
        for event in page.records:
            target = AssetCheckEvaluationTargetMaterializationData(
                storage_id=event.storage_id, run_id=event.run_id, timestamp=event.timestamp
            )
            latest.setdefault(WHOLE, target)
            latest.setdefault(event.partition_key or WHOLE, target)
        if not page.has_more:
            break
        cursor = page.cursor
    return latest


def _evaluation(
    check: CheckResult, table: Table, period: str, failures: list[Failure], target: Any
) -> dg.AssetCheckEvaluation:
    blocks = any(failure in check.blocking for failure in failures)
    passed = not failures and check.unknown is None
    rows = table.slices[period].rows if period in table.slices else 0
    observed = next((failure.observed for failure in failures if failure.observed), check.observed)
    metadata = {
        "observed": f"0 failing of {rows:,} rows" if passed and period else observed,
        "threshold": check.threshold,
        "failing_periods": ", ".join(check.periods),
        "failing_rows": sum(failure.rows for failure in failures),
        "sample": dg.MetadataValue.json([row for f in failures for row in f.sample][:SAMPLE_ROWS])
        if failures
        else None,
        "all_failing_rows": check.rows_table if failures else None,
        "waiver": next((failure.waiver for failure in failures if failure.waiver), None),
        # Text from data goes in metadata, since Dagster renders a description as Markdown.
        "detail": check.unknown or next((failure.detail for failure in failures if failure.detail), None),
    }
    is_error = blocks or (passed and check.severity == "error")
    return dg.AssetCheckEvaluation(
        asset_key=dg.AssetKey(table.asset_key),
        check_name=check.name,
        passed=passed,
        metadata={key: value for key, value in metadata.items() if value not in (None, "")},
        target_materialization_data=target,
        severity=dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
        partition=period or None,
    )
