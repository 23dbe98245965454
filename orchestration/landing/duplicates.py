"""Keys that were delivered more than once."""

from collections import Counter
from collections.abc import Iterator

from orchestration.core.checks import SAMPLE_ROWS, Failure
from orchestration.core.json_values import jsonable
from orchestration.core.storage import digest
from orchestration.landing.records import Records, file_filter, files_in, period_sql
from orchestration.landing.spec import TableSpec
from orchestration.sql import ident, literal
from orchestration.sql.dialect import Fetch

_BATCH_ROWS = 1_000_000
"""Periods are scanned in batches of about this many rows, which bounds the memory that grouping takes."""


def find_duplicates(
    fetch: Fetch,
    spec: TableSpec,
    records: Records,
    relation: str,
    columns: list[str],
    periods: set[str] | None,
) -> tuple[list[Failure], list[Failure]]:
    """Failures for keys whose rows are identical, and for those whose rows differ. NULL keys are skipped."""
    identical: list[Failure] = []
    conflicting: list[Failure] = []
    keys = ", ".join(map(ident, spec.key))
    keyed = " and ".join(f"{ident(name)} is not null" for name in spec.key)
    for scope in _scopes(spec, records, periods):
        rows = f"from {relation} where {scope} and {keyed}"
        if not fetch(f"select 1 {rows} group by {keys} having count(*) > 1 limit 1"):
            continue
        failures: dict[tuple[str, bool], Failure] = {}
        for period, differs, surplus, count, *key in fetch(_repeats(spec, columns, rows)):
            if (period, differs) not in failures:
                files = files_in(records, period) if any(map(spec.is_period, spec.key)) else sorted(records)
                fingerprint = digest(period, differs, surplus, [records[file]["hash"] for file in files])
                how = "with different values" if differs else "in identical rows"
                detail = f"{count:,} {'key repeats' if count == 1 else 'keys repeat'} {how}"
                failures[period, differs] = Failure(period, int(surplus), fingerprint, detail)
                (conflicting if differs else identical).append(failures[period, differs])
            failures[period, differs].sample.append(jsonable(dict(zip(spec.key, key, strict=True))))
    return identical, conflicting


def _scopes(spec: TableSpec, records: Records, periods: set[str] | None) -> Iterator[str]:
    """Conditions that together cover the rows to scan, and never part two rows of one key."""
    sizes: Counter[str] = Counter()
    for record in records.values():
        sizes.update({p: rows for p, rows in record["rows"].items() if periods is None or p in periods})
    if sizes and not any(map(spec.is_period, spec.key)):
        yield "true"
        return
    batch: list[str] = []
    for number, period in enumerate(sorted(sizes), 1):
        batch.append(period)
        if number == len(sizes) or sum(sizes[p] for p in batch) >= _BATCH_ROWS:
            files = [file for file, record in records.items() if not record["rows"].keys().isdisjoint(batch)]
            scope = file_filter(files)
            if any(record_period not in batch for file in files for record_period in records[file]["rows"]):
                scope += f" and {period_sql(spec)} in ({', '.join(map(literal, batch))})"
            yield scope
            batch = []


def _repeats(spec: TableSpec, columns: list[str], rows: str) -> str:
    """By period and by whether the rows differ: surplus rows, repeated keys, and the first few keys."""
    keys = ", ".join(f"k{index}" for index in range(len(spec.key)))
    named = ", ".join(f"{ident(name)} as k{index}" for index, name in enumerate(spec.key))
    alike = "partition by p, differs"
    return f"""
        with versions as (
            select {named}, max({period_sql(spec)}) as p, count(*) as n {rows}
            group by {", ".join(map(ident, columns))}
        ), repeated as (
            select {keys}, max(p) as p, count(*) > 1 as differs, sum(n) - 1 as surplus
            from versions group by {keys} having sum(n) > 1
        ), ranked as (
            select *, sum(surplus) over ({alike}) as all_surplus, count(*) over ({alike}) as all_keys,
                row_number() over ({alike} order by {keys}) as place
            from repeated
        )
        select p, differs, all_surplus, all_keys, {keys}
        from ranked where place <= {SAMPLE_ROWS} order by p, place
    """
