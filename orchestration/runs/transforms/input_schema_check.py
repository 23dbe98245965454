"""What transforms do while a run builds: check their inputs' real columns, and keep their tables."""

from typing import TYPE_CHECKING

from orchestration.errors import BuildError
from orchestration.feature import StartOver
from orchestration.transforms.hydration.store import Schema, TransformState, TransformStore

if TYPE_CHECKING:
    from orchestration.core.project import Node
    from orchestration.runs.candidate import Candidate


def require_hydrated(
    candidate: "Candidate",
    node: "Node",
    store: TransformStore,
    entry: TransformState,
    observed: dict[str, Schema],
) -> None:
    """Let the transform be built only on the columns that it was hydrated for. Otherwise hydrate it again."""
    artifact = store.artifact(entry)
    tables = [
        table for table in (artifact.schemas if artifact else entry.reads.values()) if table in node.parents
    ]
    actual = {table: dict(candidate.ledger.tables[table].columns) for table in tables}

    def agrees(assumed: dict[str, Schema]) -> bool:
        return all(columns == store.held(assumed.get(table, {})) for table, columns in actual.items())

    if artifact and agrees(artifact.schemas):
        return
    if not agrees(entry.schemas) and not all(observed.get(table) == actual[table] for table in actual):
        observed.update(actual)
        raise StartOver(f"Hydrating {entry.name} again, for the columns that its inputs now have")
    # Hydration has failed on these very columns. The last artifact still runs if all that it reads is there.
    if artifact is None or not all(
        store.held(artifact.schemas[table]).items() <= actual[table].items() for table in actual
    ):
        raise entry.failure or BuildError(
            f"{entry.name} is not hydrated.",
            place=entry.file,
            fix=f"Run `weir transform hydrate {entry.name}`.",
        )


def keep_tables(candidate: "Candidate", store: TransformStore) -> None:
    """Mark each transform's table as one that outlives its model, as a table with history does."""
    for entry in store.active():
        table, node = candidate.ledger.tables.get(entry.name), candidate.project.nodes.get(entry.name)
        if table and node and not node.keeps_history:
            table.keeps_history, table.first_rule = True, next(iter(table.rules), node.rule)
