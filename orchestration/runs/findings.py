"""A dbt test's outcome and stored rows, as a `CheckResult`."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from orchestration.core import periods
from orchestration.core.checks import MOST_ABSENT_PERIODS, SAMPLE_ROWS, CheckResult, Failure
from orchestration.core.json_values import jsonable
from orchestration.core.ledger import Columns, Ledger, Table
from orchestration.core.periods import UNDATED, WHOLE
from orchestration.core.project import Check
from orchestration.core.storage import digest
from orchestration.engines.database import Database, DatabaseError
from orchestration.engines.period_column import PeriodColumn, measure
from orchestration.sql import ident

if TYPE_CHECKING:
    from orchestration.project.invocation import NodeOutcome
    from orchestration.runs.candidate import Candidate

SCHEMA = "weir_failures"
OBSERVED = "weir_observed"
PERIOD = "weir_period"
NOT_EVALUATED = "it could not be evaluated"
_DERIVED = (OBSERVED, "weir_expected")
"""Columns that move with other periods' data, and so are no part of what a waiver covers."""
_RETURN_THE_BAD_ROWS = ("unique", "not_null", "accepted_values", "relationships")
_NEED_A_PERIOD = ("row_ratio", "cell_completeness", "volatility")
_SAMPLED_ROWS_IN_ALL = 250


def table_name(check: Check) -> str:
    name = re.sub(r"[^a-z0-9_]", "_", f"{check.model}__{check.name}".lower())
    return name if len(name) <= 100 else f"{name[:90]}_{digest(name)[:8]}"


def discard(database: Database, result: CheckResult) -> None:
    """Drop the failing rows that weir stored for an earlier result."""
    if result.rows_table and result.rows_table.startswith(SCHEMA + "."):
        database.drop(*result.rows_table.split(".", 1))


def read(
    candidate: "Candidate",
    check: Check,
    version: str,
    outcome: "NodeOutcome | None",
    stored_at: tuple[str, str] | None,
) -> CheckResult:
    """`stored_at` is where dbt has stored every failing row, if the test asks for that. Otherwise weir does."""
    result = CheckResult(
        check.name, check.model, check.severity, check.kind, threshold=check.threshold, version=version
    )
    table = candidate.ledger.tables[check.model]
    if outcome is None or outcome.status not in ("pass", "warn", "fail"):
        result.unknown = f"{NOT_EVALUATED} ({check.path}): {_why_not(check, outcome)}"
        result.severity = "warn" if is_left_over(check, candidate.base) else "error"
        result.failures = [Failure(WHOLE, 0, version, result.unknown)] if result.severity == "error" else []
    elif outcome.status == "pass":
        result.observed = (
            "the expected rows"
            if check.kind == "unit"
            else f"{outcome.failures} failing of {table.rows:,} rows"
        )
    elif check.kind == "unit":
        result.failures = [Failure(WHOLE, outcome.failures, version, outcome.message)]
    else:
        result.severity = "warn" if outcome.status == "warn" else "error"
        if stored_at := stored_at or _store(candidate, check, outcome):
            result.rows_table = ".".join(stored_at) if stored_at[0] == SCHEMA else ident(*stored_at)
            result.failures = _failures(candidate, check, ident(*stored_at), result)
        # With no rows to tie a waiver to, it is tied to all that the check reads, and to what dbt counted.
        fingerprint = version if stored_at else digest(version, outcome.failures)
        result.failures = result.failures or [Failure(WHOLE, outcome.failures, fingerprint, outcome.message)]
    return result


def is_left_over(check: Check, published: Ledger) -> bool:
    """Whether a test of a missing model only warns, as in dbt. It blocks if a model may be losing its check."""
    was_in_force = any(c.name == check.name and (c.failures or not c.unknown) for c in published.checks)
    return bool(check.unresolved) and not check.is_misspelt and not was_in_force


def _store(candidate: "Candidate", check: Check, outcome: "NodeOutcome") -> tuple[str, str] | None:
    """Keep every failing row, whatever the test's `limit`. None if only dbt's connection can run its query."""
    try:
        with candidate.in_project_folder():
            candidate.builder.store_rows(SCHEMA, table_name(check), (outcome.sql or "").strip().rstrip(";"))
    except DatabaseError:
        return None
    return SCHEMA, table_name(check)


def _why_not(check: Check, outcome: "NodeOutcome | None") -> str:
    if outcome is None:
        return check.unresolved or "dbt skipped it"
    needs_period = check.expectation and check.test in _NEED_A_PERIOD and not check.period_column
    if needs_period and '"period"' in outcome.message.partition("\n")[0]:
        fix = "Give it `meta: {weir: {period: <column>}}`, or give the check `period_column`."
        return f"{check.model} has no period. {fix}"
    return outcome.message


def _failures(candidate: "Candidate", check: Check, relation: str, result: CheckResult) -> list[Failure]:
    database, table = candidate.database, candidate.ledger.tables[check.model]
    columns = database.columns(relation)
    evidence = [column for column in columns if column[0] not in _DERIVED] or columns
    column = PeriodColumn.find(columns, PERIOD, check.grain) or PeriodColumn.find(
        columns, check.period_column, check.grain
    )
    gap = _long_gap(database, relation, evidence, column, table) if column and check.expectation else None
    if gap and column:
        relation = f"(select * from {relation} where {column.within(table.periods)})"
    found = measure(database, relation, evidence, column)
    if not all(period == UNDATED or periods.is_period(period) for period in found):
        column, found = None, measure(database, relation, evidence)
    failures = {
        period: Failure(
            period, part.rows, digest(check.rule, part.checksum, _data_version(check, result, table, period))
        )
        for period, part in sorted(found.items())
        if part.rows
    }
    key = column.key() if column else f"'{WHOLE}'"
    has_observed = any(name == OBSERVED for name, _ in columns)
    gaps = [replace(gap, fingerprint=digest(check.rule, gap.fingerprint))] if gap else []
    result.observed = f"{sum(failure.rows for failure in (*failures.values(), *gaps)):,} failing rows"
    if has_observed and failures:
        spans = database.fetch(f"select {key}, min({OBSERVED}), max({OBSERVED}) from {relation} group by 1")
        for period, least, most in spans:
            failures[period].observed = None if least is None else _span(check, least, most)
        if ends := [end for span in spans for end in span[1:] if end is not None]:
            result.observed = _span(check, min(ends), max(ends))
    worst_first = f"order by abs({OBSERVED}) desc" if has_observed and check.expectation else ""
    rank = f"row_number() over (partition by {key} {worst_first})"
    ranked = f"select {key} as weir_key, {rank} as weir_rank, * from {relation}"
    sample = f"select * from ({ranked}) where weir_rank <= {SAMPLE_ROWS} order by weir_rank, weir_key"
    for row in database.records(f"{sample} limit {_SAMPLED_ROWS_IN_ALL}"):
        shown = {name: value for name, value in row.items() if name not in ("weir_key", "weir_rank")}
        failures[row["weir_key"]].sample.append(jsonable(shown))
    return [*failures.values(), *gaps]


def _long_gap(
    database: Database, relation: str, evidence: Columns, column: PeriodColumn, table: Table
) -> Failure | None:
    """One failure for all the periods that the table lacks, if they are too many to list.

    A single row dated 1970 or 9999 leaves thousands or millions of them.
    """
    if not table.period or table.grain != column.grain:
        return None
    absent = f"(select * from {relation} where not {column.within(table.periods)})"
    [(count, first, last)] = database.fetch(
        f"select count(distinct {column.key()}), min({column.key()}), max({column.key()}) from {absent}"
    )
    if count <= MOST_ABSENT_PERIODS:
        return None
    [found] = measure(database, absent, evidence).values()
    dated = [period for period in table.periods if period != UNDATED]
    detail = (
        f"{count:,} periods from {first} to {last} have no rows. "
        f"The table runs from {dated[0]} to {dated[-1]}, so look for a stray date at either end."
    )
    return Failure(WHOLE, found.rows, found.checksum, detail)


def _data_version(check: Check, result: CheckResult, table: Table, period: str) -> str | None:
    """The data that a waiver is tied to, besides the failing rows: a period's, or else all that the check reads."""
    if period != WHOLE and period in table.slices:
        return table.slices[period].checksum
    return None if check.expectation or check.test in _RETURN_THE_BAD_ROWS else result.version


def _span(check: Check, least: object, most: object) -> str:
    is_share = check.expectation and check.test in ("row_ratio", "volatility")
    ends = [
        f"{value:+.1%}" if is_share and value is not None else str(jsonable(value)) for value in (least, most)
    ]
    return ends[0] if ends[0] == ends[1] else " to ".join(ends)
