"""The ledger as tables inside its generation, for anyone with SQL."""

import json
from dataclasses import asdict
from typing import Any

from orchestration.warehouse.ledger import Ledger

SCHEMA = "weir_ledger"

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
