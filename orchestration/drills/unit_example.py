"""A dbt unit test for a model, made from a few real rows and shown to notice a mutation."""

from typing import Any

from orchestration.core.json_values import jsonable
from orchestration.core.project import Node
from orchestration.drills.mutations import Mutation
from orchestration.engines.database import DatabaseError
from orchestration.lineage.masking import hidden_columns
from orchestration.runs import pipeline
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session
from orchestration.sql import ident
from orchestration.sql.dialect import order_by_all
from orchestration.sql.type_names import family

_SIZES = (2, 4, 8, 16)

Rows = list[dict[str, Any]]


def unit_test_for(
    session: Session, baseline: Candidate, mutation: Mutation, name: str
) -> tuple[dict[str, Any], bool]:
    """Write a unit test that the mutation fails. Returns it, and whether rows were found for it."""
    model = mutation.model
    parents = [baseline.project.nodes[parent] for parent in model.parents]
    # An ephemeral model in between would have to be the test's input, and has no rows to take.
    refs = set(baseline.invocation([]).edits.entry(model.unique_id).depends_on)
    usable = model.sql is not None and refs == {parent.unique_id for parent in parents}
    found = (_example(session, baseline, mutation, parents, size) for size in _SIZES if usable)
    nothing: tuple[list[Rows], Rows] = ([[] for _ in parents], [])
    given, expected = next(filter(None, found), nothing)
    test: dict[str, Any] = {"name": name, "model": model.name}
    if model.materialized == "incremental":
        test["overrides"] = {"macros": {"is_incremental": False}}
    test["given"] = [{"input": _reference(n), "rows": rows} for n, rows in zip(parents, given, strict=True)]
    return test | {"expect": {"rows": expected}}, bool(expected)


def _reference(node: Node) -> str:
    return f"source{tuple(node.name.split('.', 1))!r}" if node.is_source else f"ref({node.name!r})"


def _first_rows(baseline: Candidate, node: Node, size: int) -> str:
    """Write a query for a table's first rows, with made-up values in classified columns."""
    hidden = hidden_columns(baseline.ledger, node.name)
    columns = []
    for name, kind in baseline.ledger.tables[node.name].columns:
        rank = f"dense_rank() over (order by {ident(name)})"
        made_up = {
            "text": f"'value_' || cast({rank} as varchar)",
            "number": rank,
            "date": f"date '2000-01-01' + interval '1' day * {rank}",
        }
        value = f"try_cast({made_up.get(family(kind), 'null')} as {baseline.database.type(kind)})"
        columns.append(f"{value if name.lower() in hidden else ident(name)} as {ident(name)}")
    first = f"select * from {node.relation} {order_by_all(len(columns))} limit {size}"
    return f"select {', '.join(columns)} from ({first})"


def _example(
    session: Session, baseline: Candidate, mutation: Mutation, parents: list[Node], size: int
) -> tuple[list[Rows], Rows] | None:
    """Cut each parent down to its first rows, in a copy that is thrown away, and run the model."""
    tables, sql = baseline.ledger.tables, mutation.model.sql or ""
    # Only the mutated column and those passed through: others may hold a salt's work or the time.
    passed = {name.lower() for node in parents for name, _ in tables[node.name].columns}
    passed.add(mutation.column.lower())
    shown = [ident(name) for name, _ in tables[mutation.model.name].columns if name.lower() in passed]
    with pipeline.fork(session, baseline) as trial:
        database, given = trial.database, []
        try:
            # One parent may be a view of another, so all are read before any is cut.
            firsts = [
                database.scratch(f"weir_{at}", _first_rows(baseline, n, size)) for at, n in enumerate(parents)
            ]
            for node, first in zip(parents, firsts, strict=True):
                database.create(node.schema, node.identifier, f"select * from {first}")
                order = order_by_all(len(tables[node.name].columns))
                given.append(database.records(f"select * from {first} {order}"))
            right, mutated = (
                database.records(f"select {', '.join(shown)} from ({query}\n) {order_by_all(len(shown))}")
                for query in (sql, mutation.around(sql))
            )
        except DatabaseError:
            return None
    return (jsonable(given), jsonable(right)) if right != mutated else None
