"""Decides whether a transform with history writes only the rows that change, or its whole table."""

from orchestration.core.ledger import Seen, Table
from orchestration.core.project import Node
from orchestration.core.storage import digest
from orchestration.project.manifest import Entry
from orchestration.runs.candidate import Candidate
from orchestration.transforms.hydration.store import TransformStore, change_macro_file


def can_write_changes(candidate: Candidate, store: TransformStore, node: Node, entry: Entry) -> bool:
    """Whether that is sure to give the rows of a whole rewrite: the table is just as this very model left it."""
    state = store.entries.get(node.settings.get("transform", ""))
    artifact = store.artifact(state) if state else None
    if artifact is None or change_macro_file(node.name) not in artifact.files:
        return False
    table, seen = candidate.planner.table_of(node), candidate.ledger.seen.get(node.name)
    if not (table and table.stored and seen and seen.written == _version(node, table)):
        return False
    limit = candidate.builder.most_partial_writes
    return not (
        entry.config("full_refresh")
        or entry.has_users_hooks
        or entry.config("sql_header")
        or node.unique_id in candidate.raw_code
        or candidate.builder.context.loader.runner().redefines_materialization("table")
        or (limit is not None and seen.partial_writes >= limit)
    )


def note_write(node: Node, entry: Entry, table: Table, seen: Seen, before: Seen | None) -> None:
    """Enter what the next build needs in order to decide."""
    if node.keeps_history and "transform" in node.settings:
        seen.written = _version(node, table)
        seen.partial_writes = before.partial_writes + 1 if before and entry.writes_changes else 0


def _version(node: Node, table: Table) -> str:
    return digest(node.definition.version, node.raw_code, table.checksum)
