"""Input checks on a landing table. What the models can absorb warns; what loses data blocks."""

from collections import Counter
from dataclasses import replace
from datetime import datetime

from orchestration.core.checks import SAMPLE_ROWS, CheckResult, CheckSpec, Failure, Severity
from orchestration.core.periods import WHOLE
from orchestration.core.storage import digest
from orchestration.landing import column_checks
from orchestration.landing.duplicates import find_duplicates
from orchestration.landing.freshness import FRESHNESS, check_freshness, declares_freshness
from orchestration.landing.notes import GUESSED_ENCODING, UNCERTAIN_READING
from orchestration.landing.records import Records, layout
from orchestration.landing.spec import QUARANTINE_SCHEMA, TableSpec
from orchestration.sql.dialect import Fetch

_CHECKS: dict[str, tuple[Severity, str]] = {
    "missing_columns": ("error", "Each file has the declared columns, and those that most files have."),
    "unexpected_columns": ("warn", "No file brings a column that is neither declared nor usual."),
    "type_drift": ("warn", "Each column arrives as its declared or usual type."),
    "duplicate_keys_identical": ("warn", "No row is delivered twice."),
    "duplicate_keys_conflicting": ("warn", "No key is delivered with different values."),
    "quarantined_share": ("error", "Rows that could not be read stay within the allowed share."),
    GUESSED_ENCODING: ("warn", "Each text file is Unicode, or has its encoding declared."),
    UNCERTAIN_READING: ("warn", "No file needed a guess that could change its rows or numbers."),
    FRESHNESS: ("error", "The newest row is as recent as the source requires."),
}
_DUPLICATES = ("duplicate_keys_identical", "duplicate_keys_conflicting")


def input_check_specs(spec: TableSpec) -> list[CheckSpec]:
    absent = {name for name, level in spec.severity.items() if level == "ignore"}
    absent |= set() if spec.key else set(_DUPLICATES)
    absent |= {GUESSED_ENCODING} if spec.encoding else set()
    absent |= set() if declares_freshness(spec) else {FRESHNESS}
    return [
        CheckSpec(
            name,
            f"landing.{spec.name}",
            description,
            bool(spec.period) and name != FRESHNESS,
            severity == "error",
        )
        for name, (severity, description) in _CHECKS.items()
        if name not in absent
    ]


def input_checks(
    fetch: Fetch,
    spec: TableSpec,
    records: Records,
    relation: str,
    touched: set[str] | None,
    previous: list[CheckResult],
    now: datetime,
) -> list[CheckResult]:
    """Evaluate the table's checks. Only `touched` periods are scanned; `previous` stands for the rest."""
    version = digest(spec.version, spec.key)
    results = {
        check.name: CheckResult(
            check.name, check.model, _CHECKS[check.name][0], kind="input", version=version
        )
        for check in input_check_specs(spec)
    }
    found = {
        "missing_columns": column_checks.missing_columns(spec, records),
        "unexpected_columns": column_checks.unexpected_columns(spec, records),
        "type_drift": column_checks.type_drift(spec, records),
        "quarantined_share": _quarantined(spec, records),
        **{name: column_checks.doubts(name, records) for name in (GUESSED_ENCODING, UNCERTAIN_READING)},
    }
    if wanted := [name for name in _DUPLICATES if name in results]:
        known = {r.name: r for r in previous if r.model == f"landing.{spec.name}" and r.version == version}
        carries = spec.period and any(map(spec.is_period, spec.key)) and all(name in known for name in wanted)
        scope = touched if carries or (touched == set() and all(name in known for name in wanted)) else None
        fresh = find_duplicates(fetch, spec, records, relation, list(layout(spec, records)), scope)
        for name, failures in zip(_DUPLICATES, fresh, strict=True):
            before = known[name].failures if scope is not None and name in known else []
            kept = [
                replace(old, waiver=None, severity=None) for old in before if old.period not in (scope or ())
            ]
            found[name] = sorted(kept + failures, key=lambda failure: failure.period)
    for name, result in results.items():
        result.failures = found.get(name, [])
        if name == FRESHNESS:
            check_freshness(fetch, spec, relation, now, result)
        if name == "quarantined_share":
            result.threshold = f"at most {spec.max_quarantined_share * 100:g}% of a period's rows"
            result.rows_table = f"{QUARANTINE_SCHEMA}.{spec.name}"
        _apply_severity(result, spec.severity.get(name))
    return list(results.values())


def _apply_severity(result: CheckResult, chosen: str | None) -> None:
    levels = {chosen or failure.severity or result.severity for failure in result.failures}
    levels = levels or {chosen or result.severity}
    default, result.severity = result.severity, "error" if "error" in levels else "warn"
    for failure in result.failures:
        level = result.severity if chosen else failure.severity or default
        failure.severity = None if level == result.severity else level


def _quarantined(spec: TableSpec, records: Records) -> list[Failure]:
    landed: Counter[str] = Counter()
    rejected: Counter[str] = Counter()
    for record in records.values():
        landed.update(record["rows"])
        rejected.update(record["rejects"])
    failures = []
    for period, rows in sorted(rejected.items()):
        files = {file: record for file, record in sorted(records.items()) if period in record["rejects"]}
        read = sum(record["read"] for record in files.values()) if period == WHOLE else landed[period] + rows
        first = next(iter(files))
        failures.append(
            Failure(
                period,
                rows,
                digest(period, [(record["hash"], record["rejects"][period]) for record in files.values()]),
                detail=f"{rows:,} of {read:,} rows are quarantined; {first}, {files[first]['reason']}",
                observed=f"{rows / read:.2%}",
                sample=[{"file": file, "first": record["reason"]} for file, record in files.items()][
                    :SAMPLE_ROWS
                ],
                severity="error" if rows / read > spec.max_quarantined_share else "warn",
            )
        )
    return failures
