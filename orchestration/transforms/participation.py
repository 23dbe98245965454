"""What transforms do while a run builds: check their inputs' real columns, and record their watermarks."""

from typing import TYPE_CHECKING, Any

from orchestration.errors import BuildError
from orchestration.feature import StartOver
from orchestration.sql import ident
from orchestration.transforms.hydration.store import WATERMARK_SCHEMA, Artifact, Entry, Schema, Store
from orchestration.values import jsonable

if TYPE_CHECKING:
    from orchestration.project.model import Node
    from orchestration.runs.candidate import Candidate

WATERMARKS = "watermarks"
"""The ledger's document."""


def require_hydrated(
    candidate: "Candidate", node: "Node", entry: Entry, artifact: Artifact | None, observed: dict[str, Schema]
) -> None:
    """Let the transform be built only on the columns that it was hydrated for. Otherwise hydrate it again."""
    tables = [
        table for table in (artifact.schemas if artifact else entry.reads.values()) if table in node.parents
    ]
    actual = {table: dict(candidate.ledger.tables[table].columns) for table in tables}
    if artifact and _agrees(actual, artifact.schemas):
        return
    if not _agrees(actual, entry.schemas) and not all(
        observed.get(table) == actual[table] for table in actual
    ):
        observed.update(actual)
        raise StartOver(f"Hydrating {entry.name} again, for the columns that its inputs now have")
    # Hydration has failed on these very columns. The last artifact still runs if all that it reads is there.
    if artifact is None or not all(
        artifact.schemas[table].items() <= actual[table].items() for table in actual
    ):
        raise entry.failure or BuildError(
            f"{entry.name} is not hydrated.",
            place=entry.file,
            fix=f"Run `weir transform hydrate {entry.name}`.",
        )


def _agrees(actual: dict[str, Schema], assumed: dict[str, Schema]) -> bool:
    return all(columns == assumed.get(table) for table, columns in actual.items())


def keep_tables(candidate: "Candidate", store: Store) -> None:
    """Mark each transform's table as one that outlives its model, as a table with history does."""
    for entry in store.active():
        table, node = candidate.ledger.tables.get(entry.name), candidate.project.nodes.get(entry.name)
        if table and node and not node.keeps_history:
            table.keeps_history, table.first_rule = True, next(iter(table.rules), node.rule)


def record_watermarks(candidate: "Candidate", store: Store) -> None:
    """Enter in the ledger how far each delta has been read, and drop the watermarks of tables that have gone."""
    database, ledger = candidate.database, candidate.ledger
    stored = {name for schema, name in database.tables() if schema == WATERMARK_SCHEMA}
    for name in stored:
        if not any(name.startswith(f"{model}__") for model in (*ledger.tables, *ledger.retained)):
            database.drop(WATERMARK_SCHEMA, name)
    marks: dict[str, dict[str, Any]] = {}
    for entry in store.active():
        artifact = store.artifact(entry)
        for alias in artifact.watermarks if artifact and entry.name in ledger.tables else ():
            if (name := f"{entry.name}__{alias.lower()}") in stored:
                relation = ident(WATERMARK_SCHEMA, name)
                cursor = database.columns(relation)[0][0]
                counts = "count(*) filter (not _late), count(*) filter (_late)"
                [(value, read, late)] = database.fetch(
                    f"select max({ident(cursor)}), {counts} from {relation}"
                )
                mark = {"cursor": cursor, "value": jsonable(value), "rows_read": read, "rows_behind": late}
                marks.setdefault(entry.name, {})[alias] = mark
    ledger.documents.pop(WATERMARKS, None)
    if marks:
        ledger.documents[WATERMARKS] = {"format": 1, "transforms": marks}
