"""Each template has exactly the edges that it is labelled with, and rendering it on other data shows no more."""

import random
from functools import partial
from pathlib import Path

import pytest

from orchestration.engines.tracing import Tracing
from orchestration.engines.trino.tracing import TrinoTracing
from orchestration.lineage.extract.catalog import SqlCatalog, SqlTable
from orchestration.lineage.extract.outputs import trace_sql
from orchestration.lineage.jinja.trace import RenderedTracer
from orchestration.project.jinja.rendered import Question, Rendered, Shape, Span, Taint, TaintedSql
from tests.lineage.labelled import labels, read_cases
from tests.lineage.oracle import SCHEMA
from tests.lineage.templates import TemplateOracle

CASES = read_cases(Path(__file__).with_name("jinja_cases.txt"))
TABLES = [SqlTable(name, ("memory", "main", name), columns) for name, columns in SCHEMA.items()]
CATALOGS = {
    "duckdb": SqlCatalog(TABLES, Tracing()),
    "trino": SqlCatalog(TABLES, TrinoTracing(), home=("memory", "main")),
}
DUCKDB_ONLY = ("group by all", "unnest(range", "{{ top }} select id")


@pytest.fixture(scope="module")
def oracle():
    return TemplateOracle()


def tracer_for(dialect):
    def trace_node(sql, outputs, influences):
        return trace_sql(sql, CATALOGS[dialect], outputs, influences=influences)

    return RenderedTracer(partial(trace_sql, catalog=CATALOGS[dialect]), trace_node, lambda _: [], dialect)


def trace(oracle, template, dialect="duckdb"):
    outputs = list(oracle.outputs(template))
    return tracer_for(dialect).trace(oracle.compiled(template)[1], outputs)


@pytest.mark.parametrize(("template", "expected"), CASES, ids=[text[:70] for text, _ in CASES])
def test_case(template, expected, oracle):
    traced = trace(oracle, template)
    assert labels(traced) == expected
    assert oracle.missed(template, traced) == []
    if not any(words in template for words in DUCKDB_ONLY):
        assert labels(trace(oracle, template, "trino")) == expected


def test_the_oracle_notices_what_only_jinja_read(oracle):
    template = "select id, {% if top > 3 %} price {% else %} tax {% endif %} as x from orders"
    outputs = list(oracle.outputs(template))
    of_sql_alone = trace_sql(oracle.compiled(template)[0], CATALOGS["duckdb"], outputs)
    assert oracle.missed(template, of_sql_alone) == [("returns.price", "x")]


def test_explaining_a_template_runs_no_query_and_changes_nothing_of_dbts(oracle):
    oracle.compiled("{% do shared.append(1) %} select {{ top }}")
    assert (len(oracle.asked), oracle.shared) == (1, [1])
    oracle.compiled("{% if top %} select 1 {% else %} select {{ ask('drop table shops') }} {% endif %}")
    assert len(oracle.asked) == 1


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("create or replace table copied as select why from returns", "Its Jinja writes to copied"),
        ("create or replace macro leaked() as (select max(why) from returns)", "Its Jinja defines a macro"),
        ("alter table if exists staged rename to copied", "Its Jinja renames"),
    ],
)
def test_what_jinja_leaves_in_the_database_for_its_sql_is_unknown(oracle, statement, reason):
    oracle.connection.execute("create or replace table main.copied as select 'a' as why")
    traced = trace(oracle, f"{{% do adapter.execute('{statement}') %}} select why from copied")
    assert traced.unknown["why"].startswith(reason)


@pytest.mark.parametrize("seed", range(2))
def test_a_span_anywhere_in_any_query_loses_no_edge_and_no_output(seed):
    rng, question = random.Random(seed), Question("select max(parent_id) from shops")
    catalog, tracer = CATALOGS["duckdb"], tracer_for("duckdb")
    for sql, _ in read_cases(Path(__file__).with_name("cases.txt")):
        plain, start = trace_sql(sql, catalog), rng.randrange(len(sql))
        outputs = None if plain.unknown else list(plain.fields)
        end = rng.choice([start, rng.randrange(start, len(sql) + 1)])
        span = Span(start, end, Taint(choices=frozenset([question]), shape=Shape(rng.randrange(32))))
        traced = tracer.trace(Rendered(TaintedSql(sql, (span,)), [question]), outputs)
        assert set(traced.fields) == set(plain.fields), (sql, span)
        assert {(name, edge.source) for name, edge in plain.inputs()} <= {
            (name, edge.source) for name, edge in traced.inputs()
        }
