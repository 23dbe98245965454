"""What transforms do while a run builds: check their inputs' real columns, and record their watermarks."""

import json
import os
from typing import TYPE_CHECKING, Any

from orchestration.errors import BuildError
from orchestration.feature import StartOver
from orchestration.sql import ident
from orchestration.transforms.hydration.store import WATERMARK_SCHEMA, Entry, Schema, Store
from orchestration.values import jsonable

if TYPE_CHECKING:
    from orchestration.project.model import Node
    from orchestration.runs.candidate import Candidate

WATERMARKS = "watermarks"
"""The ledger's document."""


def require_hydrated(
    candidate: "Candidate", node: "Node", store: Store, entry: Entry, observed: dict[str, Schema]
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


def prepare_history(candidate: "Candidate", store: Store, nodes: list["Node"]) -> None:
    """Make a schema for the watermarks. On Trino, tell the macros where that and each earlier table is."""
    artifacts = filter(None, map(store.artifact, store.active()))
    deltas = {artifact.name for artifact in artifacts if artifact.watermarks}
    database, own = candidate.database, [node for node in nodes if "transform" in node.settings]
    has_watermarks = any(node.settings["transform"] in deltas for node in own)
    if store.engine == "duckdb":
        if has_watermarks:
            database.execute(f"create schema if not exists {WATERMARK_SCHEMA}")
        return
    from orchestration.warehouse.trino.candidate import TrinoCandidate

    assert isinstance(database, TrinoCandidate)
    key, places = database.layout.key, database.places
    history = {
        "models": {
            node.identifier: places.get(key(node.schema, node.identifier))
            for node in own
            if node.keeps_history
        },
        "watermarks": {held.name: place for held, place in places.items() if held.schema == WATERMARK_SCHEMA},
        "schema": database.own_schema(key(WATERMARK_SCHEMA, "")) if has_watermarks else None,
    }
    os.environ["WEIR_RUN_HISTORY"] = json.dumps(history)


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
                counts = "count(*) filter (where not _late), count(*) filter (where _late)"
                [(value, read, late)] = database.fetch(
                    f"select max({ident(cursor)}), {counts} from {relation}"
                )
                mark = {"cursor": cursor, "value": jsonable(value), "rows_read": read, "rows_behind": late}
                marks.setdefault(entry.name, {})[alias] = mark
    ledger.documents.pop(WATERMARKS, None)
    if marks:
        ledger.documents[WATERMARKS] = {"format": 1, "transforms": marks}
