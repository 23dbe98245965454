"""What the ledger keeps of each landed file, and what follows from those records alone."""

from typing import Any

from orchestration.core.periods import UNDATED, WHOLE, WIDTH
from orchestration.landing.spec import TableSpec, fold
from orchestration.sql import ident, literal
from orchestration.sql.type_names import common

Records = dict[str, dict[str, Any]]
"""By file name. Each has `hash`, `spec` (its version), `columns`, `read`, `landed`, `quarantined`, `periods`,
`rows` and `rejects` (counts by period), `reason` (of the first quarantined row), `notes`, `doubts` (the notes
that fail a check, by its name) and `twins` (the headers that differ only in case). Older ones lack the last two."""

_WIDE_DECIMAL = "DECIMAL(38,18)"


def layout(spec: TableSpec, records: Records) -> dict[str, str]:
    """The table's data columns: those declared, then the rest as they first appear in files by name."""
    names = {fold(name): name for name in spec.columns}
    kinds: dict[str, set[str]] = {}
    for file in sorted(records):
        for column in records[file]["columns"]:
            names.setdefault(fold(column["name"]), column["name"])
            kinds.setdefault(fold(column["name"]), set()).update([column["type"]] if column["type"] else [])
    # Where one file has numbers that a DOUBLE would round, the other files' fractions give way.
    for key in {fold(c["name"]) for record in records.values() for c in record["columns"] if c.get("exact")}:
        if common(kinds[key]) == "DOUBLE":
            kinds[key] = kinds[key] - {"FLOAT", "DOUBLE"} | {_WIDE_DECIMAL}
    for name in spec.required:
        names.setdefault(fold(name), name)
    return {name: spec.columns.get(name) or common(kinds.get(key, ())) for key, name in names.items()}


def period_sql(spec: TableSpec) -> str:
    """A landed row's period, in SQL."""
    if spec.period is None:
        return f"cast({literal(WHOLE)} as varchar)"
    return (
        f"coalesce(substr(cast({ident(spec.period)} as varchar), 1, {WIDTH[spec.grain]}), {literal(UNDATED)})"
    )


def files_in(records: Records, period: str) -> list[str]:
    """The files with rows in a period."""
    return [file for file in sorted(records) if period in records[file]["rows"]]


def file_filter(files: list[str]) -> str:
    return f"{ident('_file')} in ({', '.join(map(literal, files))})" if files else "false"
