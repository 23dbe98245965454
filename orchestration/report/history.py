"""Lists the generations kept, the recent runs and every waiver."""

from dataclasses import dataclass
from typing import Any

from orchestration.core.ledger import Ledger
from orchestration.engines.journal import JournalEntry
from orchestration.engines.warehouse import Warehouse

_RECENT_RUNS = 50


@dataclass
class History:
    """Each list has the newest first."""

    kept: list[Ledger]
    runs: list[JournalEntry]
    older_runs: int
    waivers: list[tuple[int | None, dict[str, Any]]]
    """Each with the generation that it let through."""


def read_history(warehouse: Warehouse) -> History:
    entries = warehouse.history()[::-1]
    return History(
        [generation.ledger for generation in reversed(warehouse.kept().values())],
        entries[:_RECENT_RUNS],
        len(entries[_RECENT_RUNS:]),
        [(entry.generation, waiver) for entry in entries for waiver in entry.waivers],
    )
