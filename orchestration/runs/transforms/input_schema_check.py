"""Checks that a transform is built only on the columns that it was hydrated for, and keeps its table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from orchestration.core.project import Node
from orchestration.errors import BuildError
from orchestration.runs.transforms.hydration import run_tag
from orchestration.runs.transforms.stored_rows_check import check_stored_rows
from orchestration.sql.type_names import Schema
from orchestration.transforms.hydration.store import TransformStore

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate
    from orchestration.runs.session import Session


@dataclass(frozen=True)
class ChangedInputs:
    """A transform must be hydrated again before it is built, as its inputs came out with these columns."""

    transform: str
    columns: dict[str, Schema]


def check_inputs(session: "Session", candidate: "Candidate", node: Node) -> ChangedInputs | None:
    """Compare a transform's built inputs with those that it was hydrated for. None if dbt may build the node."""
    store = session.transforms
    if not session.building or (entry := store.entries.get(node.settings.get("transform", ""))) is None:
        return None
    session.host.tag({run_tag(entry.name): entry.artifact or "none"})
    artifact = store.artifact(entry)
    read = artifact.schemas if artifact else entry.reads.values()
    actual = {table: dict(candidate.ledger.tables[table].columns) for table in read if table in node.parents}

    def as_stored(assumed: dict[str, Schema]) -> dict[str, Schema]:
        return {table: store.as_stored_types(assumed.get(table, {})) for table in actual}

    expected = as_stored(artifact.schemas if artifact else {})
    if artifact is None or expected != actual:
        if as_stored(entry.schemas) != actual and not actual.items() <= session.observed_columns.items():
            return ChangedInputs(entry.name, actual)
        # Hydration has failed on these very columns. The last artifact still runs if all that it reads is there.
        if artifact is None or any(expected[t].items() - actual[t].items() for t in actual):
            raise entry.failure or BuildError(
                f"{entry.name} is not hydrated.",
                place=entry.file,
                fix=f"Run `weir transform hydrate {entry.name}`.",
            )
    if node.name == entry.name:
        candidate.notices += artifact.notes
        check_stored_rows(candidate, store, artifact, node, entry.file)
    return None


def keep_tables(candidate: "Candidate", store: TransformStore) -> None:
    """Mark each transform's table as one that outlives its model, as a table with history does."""
    for entry in store.active():
        table, node = candidate.ledger.tables.get(entry.name), candidate.project.nodes.get(entry.name)
        if table and node and not node.keeps_history:
            table.keeps_history, table.first_rule = True, next(iter(table.rules), node.rule)
