"""Each plan runs on both engines, over the same rows, and must give the same values and types."""

import re

import duckdb
import pytest

from orchestration.engines.translate import aggregates, functions
from orchestration.engines.trino.engine import TRINO
from orchestration.engines.trino.types import to_trino
from orchestration.runners.steps import run_step
from orchestration.sql import ident, literal
from orchestration.sql.run_values import RUN_ID, RUN_STARTED_AT
from orchestration.transforms.compiler.compile import compile_transform
from orchestration.transforms.compiler.plan import OUTPUT, PREVIOUS, PythonCall
from orchestration.transforms.execution import Execution, columns_of
from orchestration.transforms.hydration.translated_plan import TranslatedPlan
from orchestration.transforms.library.examples import as_transform, batches_of, examples_of, load_inputs
from tests.transforms.edge_values import (
    AGGREGATES,
    EXPRESSIONS,
    QUERIES,
    ROWS,
    TEXTS,
    TYPES,
    WINDOWS,
    listed,
    plain,
    selecting,
)
from tests.transforms.support import CATALOG, transform_of

pytestmark = pytest.mark.trino


def as_sql(value):
    if isinstance(value, dict):
        return f"row({', '.join(map(as_sql, value.values()))})"
    if isinstance(value, list):
        return f"array[{', '.join(map(as_sql, value))}]"
    if isinstance(value, float):
        return f"double '{str(value).replace('inf', 'Infinity').replace('nan', 'NaN')}'"
    return "null" if value is None else literal(value)


def as_values(connection, table):
    """Over VALUES, Trino's planner would work out the whole query itself, and slowly."""
    columns = columns_of(connection, f"from {ident(table)}")
    rows = connection.execute(f"from {ident(table)}").fetchall()
    listed = ", ".join(
        f"row({', '.join(f'cast({as_sql(v)} as {to_trino(t)})' for v, t in zip(row, columns.values(), strict=True))})"
        for row in rows or [[None] * len(columns)]
    )
    return f"unnest(array[{listed}]) as given({', '.join(map(ident, columns))}) where {bool(rows)}"


def differences(cluster, transform, batches, types=None):
    """How the last batch's tables and verdicts differ on Trino, and how many rows were compared."""
    found, compared = [], 0
    with duckdb.connect() as connection:
        for number, batch in enumerate(batches):
            connection.execute(f"create schema run_{number}; use run_{number}; set TimeZone = 'UTC'")
            plan = compile_transform(transform, load_inputs(connection, transform, batch, types or {}))
            execution = Execution(connection, plan, "run", run_step)
            if number:
                execution.give(PREVIOUS, f"from run_{number - 1}.result")
            connection.execute(f"create table result as {execution.query(plan.target)}")
        execution.give(OUTPUT, "from result")
        rendered, names = TranslatedPlan(plan, TRINO), (RUN_ID, RUN_STARTED_AT)
        of_run = {
            name: connection.execute("select getvariable(?)", [name]).fetchall()[0][0] for name in names
        }
        python = [step.name for step in plan.steps.values() if isinstance(step.body, PythonCall)]
        inputs = [name for step in python for name in plan.steps[step].reads]
        steps = [plan.target, plan.quarantined, plan.warned, *inputs, *(r.step for r in plan.dataset_rules)]
        for step in filter(None, steps):
            query = rendered.query(step, python, lambda table: as_values(connection, table), of_run)
            ours = sorted(map(plain, connection.execute(execution.query(step)).fetchall()), key=repr)
            theirs = sorted(map(plain, cluster.rows(query)), key=repr)
            assert len(ours) == len(theirs), (step, ours, theirs)
            compared += len(ours)
            for one, other in zip(ours, theirs, strict=True):
                pairs = zip(plan.steps[step].columns, one, other, strict=True)
                found += [(name, one[0], a, b) for name, a, b in pairs if repr(a) != repr(b)]
    return found, compared


def assert_same(cluster, spec, *batches, types=None, **links):
    transform = transform_of(spec | {"links": [{"name": name, "table": name} for name in links]})
    found, compared = differences(cluster, transform, [{"source": b, **links} for b in batches], types)
    assert not found, "\n".join(map(str, found[:60]))
    assert compared


@pytest.mark.parametrize("pattern", [p for p in CATALOG.all() if p.reads_source], ids=lambda p: p.id)
def test_each_example_gives_duckdbs_rows(cluster, pattern):
    """Of a Python pattern, the SQL before and after its runner."""
    for example in examples_of(pattern):
        transform = as_transform(pattern, example, CATALOG)
        found, compared = differences(cluster, transform, batches_of(transform, example), example.types)
        assert found == []
        assert compared >= len(example.expected) > 0


@pytest.mark.parametrize("family", EXPRESSIONS)
def test_expressions_agree_on_edge_values(cluster, family):
    assert_same(cluster, selecting(EXPRESSIONS[family]), ROWS, types=TYPES)


@pytest.mark.parametrize(("start", "end"), [("b", "group by b"), ("0 as id", "where id < 0")])
def test_aggregates_agree_also_over_no_rows(cluster, start, end):
    assert_same(cluster, selecting(AGGREGATES, start, end), ROWS, types=TYPES)


def test_windows_agree(cluster):
    assert_same(cluster, selecting(WINDOWS, end="where id <> 4"), ROWS, types=TYPES)


def test_each_allowed_function_is_compared():
    from orchestration.sql.trees import render, sql

    texts = [*EXPRESSIONS.values(), AGGREGATES, WINDOWS]
    spelt = " ".join(
        f"{item} {render(sql(item.replace('$', '')))}" for text in texts for item in listed(text)
    )
    assert {*functions.names(), *aggregates.names()} <= set(re.findall(r"(\w+)\(", spelt.lower()))


@pytest.mark.parametrize("query", QUERIES)
def test_queries_agree(cluster, query):
    assert_same(cluster, {"transformations": [{"sql": query}]}, ROWS, types=TYPES)


@pytest.mark.parametrize(
    "type_", ["int", "long", "double", "decimal(10,2)", "boolean", "date", "timestamp", "timestamptz"]
)
def test_text_is_read_or_quarantined_alike(cluster, type_):
    rows = [{"id": n, "v": text} for n, text in enumerate(TEXTS)]
    assert_same(cluster, {"transformations": [{"cast": {"columns": {"v": type_}}}]}, rows)


@pytest.mark.parametrize(("text", "type_"), [("0x1F", "decimal(9,0)"), ("epoch", "date"), ("[1,]", "json")])
def test_a_rare_spelling_stops_the_query(cluster, text, type_):
    with pytest.raises(Exception, match="On Trino, weir does not read"):
        assert_same(cluster, {"transformations": [{"cast": {"columns": {"v": type_}}}]}, [{"v": text}])


def test_the_comparison_notices_trinos_own_meaning(cluster, monkeypatch):
    monkeypatch.setitem(functions._TEMPLATES, "trim(text)", ("VARCHAR", "trim(@0)"))
    with pytest.raises(AssertionError, match="trim"):
        assert_same(cluster, selecting("trim(s)"), ROWS, types=TYPES)
