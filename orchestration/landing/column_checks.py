"""Checks on the columns that each file brought, and on how it was read. They read the files' records, and no rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from orchestration.core.checks import SAMPLE_ROWS, Failure
from orchestration.core.periods import WHOLE
from orchestration.core.storage import digest
from orchestration.errors import nearest
from orchestration.landing.records import Records
from orchestration.landing.spec import TableSpec, fold
from orchestration.sql.type_names import family


class _Finding(NamedTuple):
    file: str
    column: str
    detail: str
    blocks: bool = False


def missing_columns(spec: TableSpec, records: Records) -> list[Failure]:
    findings = []
    for file, missing, _, renames in _compare(spec, records):
        for name in missing:
            hint = f"; '{renames[name]}' is probably it, renamed" if name in renames else ""
            needed = name in spec.required or name in renames or fold(name) == fold(spec.measure or "")
            findings.append(_Finding(file, name, f"{file} has no column '{name}'{hint}", needed))
    return _by_period(findings, records)


def unexpected_columns(spec: TableSpec, records: Records) -> list[Failure]:
    findings = []
    for file, _, extra, renames in _compare(spec, records):
        was = {new: old for old, new in renames.items()}
        for name in extra:
            hint = f"; if it is '{was[name]}', set `rename: {{{name}: {was[name]}}}`" if name in was else ""
            findings.append(_Finding(file, name, f"{file} has a new column '{name}'{hint}"))
    return _by_period(findings, records)


def type_drift(spec: TableSpec, records: Records) -> list[Failure]:
    held = [
        (file, column)
        for file, record in _delivered(records)
        for column in record["columns"]
        if column["holds"]
    ]
    counts: dict[str, Counter[str]] = {}
    for _, column in held:
        counts.setdefault(fold(column["name"]), Counter())[column["holds"]] += 1
    findings = []
    for file, column in held:
        name, holds = column["name"], column["holds"]
        declared = spec.declared_type(name)
        usual = family(column["type"]) if declared else counts[fold(name)].most_common(1)[0][0]
        # Text that happens to be all digits in one CSV file is still text.
        if holds != usual and (column["typed"] or usual != "text"):
            expected = f"is declared {column['type']}" if declared else f"is {usual} in other files"
            findings.append(_Finding(file, name, f"'{name}' arrives as {holds} in {file}, and {expected}"))
    return _by_period(findings, records)


def doubts(check: str, records: Records) -> list[Failure]:
    """Report the reader's notes that belong to this check."""
    findings = [
        _Finding(file, "", f"{file}: {note}")
        for file, record in sorted(records.items())
        for name, note in record.get("doubts", ())
        if name == check
    ]
    return _by_period(findings, records)


def _delivered(records: Records) -> list[tuple[str, dict[str, Any]]]:
    return [
        (file, record) for file, record in sorted(records.items()) if record["columns"] or record["landed"]
    ]


def _compare(spec: TableSpec, records: Records) -> Iterator[tuple[str, list[str], list[str], dict[str, str]]]:
    """For each file: the columns that it lacks, those that it adds, and which of them look like renames."""
    files = {
        file: {fold(c["name"]): c["name"] for c in record["columns"]} for file, record in _delivered(records)
    }
    counts = Counter(key for names in files.values() for key in names)
    first = next(iter(files.values()), {})
    required = {fold(name): name for name in spec.required}
    usual = {
        key: name
        for names in files.values()
        for key, name in names.items()
        if counts[key] * 2 + (key in first) > len(files)
    }
    optional = {fold(name) for name in spec.optional}
    for file, names in files.items():
        missing = [
            name for key, name in (usual | required).items() if key not in names and key not in optional
        ]
        undeclared = [name for key, name in names.items() if key not in required and key not in optional]
        extra = [name for name in undeclared if fold(name) not in usual]
        renames: dict[str, str] = {}
        for name in missing:
            free = [
                other
                for other in (undeclared if name in spec.required else extra)
                if other not in renames.values()
            ]
            if match := nearest(name, free) or (extra[0] if len(missing) == len(extra) == 1 else None):
                renames[name] = match
        yield file, missing, list(dict.fromkeys([*extra, *renames.values()])), renames


def _by_period(findings: Iterable[_Finding], records: Records) -> list[Failure]:
    grouped: dict[str, list[_Finding]] = {}
    for finding in findings:
        for period in records[finding.file]["rows"] or [WHOLE]:
            grouped.setdefault(period, []).append(finding)
    return [
        Failure(
            period,
            sum(records[file]["rows"].get(period, 0) for file in {finding.file for finding in found}),
            digest(period, [(records[finding.file]["hash"], finding.column) for finding in found]),
            detail="; ".join(finding.detail for finding in found[:3])
            + (f"; and {len(found) - 3} more" if len(found) > 3 else ""),
            sample=[
                {"file": finding.file} | ({"column": finding.column} if finding.column else {})
                for finding in found[:SAMPLE_ROWS]
            ],
            severity="error" if any(finding.blocks for finding in found) else "warn",
        )
        for period, found in sorted(grouped.items())
    ]
