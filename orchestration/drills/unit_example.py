"""A dbt unit test for a model, made from a few real rows and shown to notice a mutation."""

from typing import Any

from orchestration.drills.mutations import Mutation
from orchestration.project.model import Node
from orchestration.runs.candidate import Candidate
from orchestration.runs.features import FEATURES
from orchestration.values import jsonable
from orchestration.warehouse.database import Database, DatabaseError

_SIZES = (2, 4, 8, 16)

Rows = list[dict[str, Any]]


def unit_test_for(sound: Candidate, mutation: Mutation, name: str) -> tuple[dict[str, Any], bool]:
    """The test, and whether it has rows. It has none where they would show classified values."""
    model = mutation.model
    parents = [sound.project.nodes[parent] for parent in model.parents]
    hidden = any(f.hidden_columns(sound.ledger, node.name) for f in FEATURES for node in (model, *parents))
    refs = set(sound.session.loader.runner().node(model.unique_id).depends_on.nodes)
    usable = not hidden and refs == {parent.unique_id for parent in parents}
    found = (_example(sound.database, mutation, parents, size) for size in _SIZES if usable)
    given, expected = next(filter(None, found), ([[] for _ in parents], []))
    test: dict[str, Any] = {"name": name, "model": model.name}
    if model.materialized == "incremental":
        test["overrides"] = {"macros": {"is_incremental": False}}
    test["given"] = [
        {"input": _reference(node), "rows": rows} for node, rows in zip(parents, given, strict=True)
    ]
    return test | {"expect": {"rows": expected}}, bool(expected)


def _reference(node: Node) -> str:
    return f"source{tuple(node.name.split('.', 1))!r}" if node.is_source else f"ref({node.name!r})"


def _example(
    database: Database, mutation: Mutation, parents: list[Node], size: int
) -> tuple[list[Rows], Rows] | None:
    """Cut each parent down to its first rows, within a transaction that is undone, and run the model."""
    sql = mutation.model.sql
    if sql is None:
        return None
    database.execute("begin")
    try:
        for index, node in enumerate(parents):
            database.execute(
                f"create temp table weir_{index} as from {node.relation} order by all limit {size}"
            )
        views = database.tables()
        for index, node in enumerate(parents):
            database.execute(f"drop {views[node.schema.lower(), node.identifier.lower()]} {node.relation}")
            database.execute(f"create table {node.relation} as from weir_{index}")
        given = [database.records(f"from weir_{index}") for index in range(len(parents))]
        sound, spoiled = (database.records(f"from ({q}\n) order by all") for q in (sql, mutation.around(sql)))
    except (DatabaseError, KeyError):
        return None
    finally:
        database.execute("rollback")
    return (jsonable(given), jsonable(sound)) if sound != spoiled else None
