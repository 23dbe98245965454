"""What a run does for tables that go on from their earlier rows, and for their watermarks."""

from typing import Any

from orchestration.core.json_values import jsonable
from orchestration.core.project import Node
from orchestration.runs.candidate import Candidate
from orchestration.sql import ident
from orchestration.transforms.hydration.store import WATERMARK_SCHEMA, WATERMARKS, TransformStore


def prepare_history(candidate: Candidate, store: TransformStore, nodes: list[Node]) -> None:
    """Let the transforms among these nodes find their earlier rows and watermarks."""
    artifacts = filter(None, map(store.artifact, store.active()))
    deltas = {artifact.name for artifact in artifacts if artifact.watermarks}
    own = [node for node in nodes if "transform" in node.settings]
    has_watermarks = any(node.settings["transform"] in deltas for node in own)
    candidate.builder.prepare_history(own, WATERMARK_SCHEMA, writes_watermarks=has_watermarks)


def record_watermarks(candidate: Candidate, store: TransformStore) -> None:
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
