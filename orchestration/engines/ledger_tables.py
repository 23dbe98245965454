"""The ledger as tables inside its generation, for anyone with SQL."""

import json
from dataclasses import asdict
from typing import Any

from orchestration.core.ledger import LEDGER, Ledger, Waiver

SCHEMA = "weir_ledger"
WHOLE = "recovery"
"""In a DuckDB generation: the table that holds the whole ledger as JSON, in case its file is damaged."""

_COLUMNS = {
    "generation": "format:int generation:int previous:int run_id created_at target variables",
    "files": "source file hash record",
    "periods": "model period rule_version row_count:bigint checksum run_id generation:int",
    "checks": "model name severity passed:boolean failing_rows:bigint periods unknown",
    "waivers": "check model period fingerprint reason run_id accepted_at accepted_by",
    "documents": "name document",
}


def columns(name: str) -> dict[str, str]:
    """Types by name, as both engines write them."""
    parts = (column.partition(":") for column in _COLUMNS[name].split())
    return {column: type_ or "varchar" for column, _, type_ in parts}


def recover(tables: dict[str, list[dict[str, Any]]], catalog: str, place: object) -> Ledger:
    """The ledger, from the rows of these tables.

    A generation of format 1 has no whole copy. Its waivers and documents are recovered, and since its tables'
    versions are not, the next run builds each model again on what the database holds.
    """
    if WHOLE in tables:
        return LEDGER.load(tables[WHOLE][0]["ledger"], place)
    [about] = tables["generation"]
    return Ledger(
        about["generation"],
        about["previous"] or 0,
        about["run_id"],
        about["created_at"],
        catalog,
        about["target"],
        json.loads(about["variables"]),
        waivers=[Waiver(**row) for row in tables["waivers"]],
        documents={row["name"]: json.loads(row["document"]) for row in tables["documents"]},
    )


def rows(ledger: Ledger) -> dict[str, list[tuple[Any, ...]]]:
    about = (ledger.format, ledger.generation, ledger.previous or None, ledger.run_id, ledger.created_at)
    return {
        "generation": [(*about, ledger.target, json.dumps(ledger.variables, default=str))],
        "files": [
            (source, name, record["hash"], json.dumps(record))
            for source, records in ledger.files.items()
            for name, record in records.items()
        ],
        "periods": [
            (name, period or None, part.rule, part.rows, part.checksum, part.run_id, part.generation)
            for name, table in ledger.tables.items()
            for period, part in sorted(table.slices.items())
            if part.listed
        ],
        "checks": [
            (c.model, c.name, c.severity, c.passed, c.rows, ",".join(c.periods), c.unknown)
            for c in ledger.checks
        ],
        "waivers": [tuple(asdict(waiver).values()) for waiver in ledger.waivers],
        "documents": [(name, json.dumps(document)) for name, document in ledger.documents.items()],
    }
