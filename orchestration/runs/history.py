"""Lists past runs from the journal."""

from dataclasses import dataclass

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.results import Result, Results
from orchestration.engines.choose import open_warehouse
from orchestration.engines.journal import JournalEntry


@dataclass
class HistoryEntry(JournalEntry, Result):
    """A past run or rollback."""

    state: str | None = None
    """For a run that published: whether its generation is `current`, `kept` or `pruned`."""


def history(workspace: WorkspaceFolder, limit: int) -> Results[HistoryEntry]:
    warehouse = open_warehouse(workspace)
    entries = Results(HistoryEntry(**vars(entry)) for entry in warehouse.history()[-limit:])
    current = warehouse.published()
    states = {number: "current" if each == current else "kept" for number, each in warehouse.kept().items()}
    for entry in entries:
        if entry.outcome == "published":
            entry.state = states.get(entry.generation or 0, "pruned")
    return entries
