"""Each case has exactly the edges that it is labelled with, and DuckDB shows no influence beyond them."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from orchestration.engines.tracing import Tracing
from orchestration.lineage.edges import ROWS, Traced
from orchestration.lineage.extract.catalog import SqlCatalog, SqlTable
from orchestration.lineage.extract.outputs import trace_sql
from tests.lineage.labelled import labels, read_cases
from tests.lineage.oracle import SCHEMA, Oracle
from tests.lineage.random_queries import random_query

MACROS = (
    "create macro returned(oid) as (select sum(price) from returns where order_id = oid)",
    "create macro gross(price, extra := 1) as price + extra",
    "create macro total(x) as sum(x)",
    "create macro in_state(s) as table select id, price from orders where state = s",
)
CASES = read_cases(Path(__file__).with_name("cases.txt"))


@pytest.fixture(scope="module")
def oracle():
    return Oracle(MACROS)


@pytest.fixture(scope="module")
def catalog(oracle):
    tables = [SqlTable(name, ("memory", "main", name), columns) for name, columns in SCHEMA.items()]
    database = SimpleNamespace(fetch=lambda sql: oracle.connection.execute(sql).fetchall())
    return SqlCatalog(tables, Tracing(), Tracing().macros(database))


@pytest.mark.parametrize(("sql", "expected"), CASES, ids=[sql[:70] for sql, _ in CASES])
def test_case(sql, expected, oracle, catalog):
    traced = trace_sql(sql, catalog, list(oracle.outputs(sql)))
    assert labels(traced) == expected
    assert oracle.missed(sql, traced) == []


@pytest.mark.parametrize("seed", range(40))
def test_random_query_is_resolved_and_nothing_is_missed(seed, oracle, catalog):
    sql = random_query(seed)
    traced = trace_sql(sql, catalog, list(oracle.outputs(sql)))
    assert (traced.unknown, oracle.missed(sql, traced)) == ({}, []), sql


def test_the_oracle_notices_a_missing_filter_edge(oracle, catalog):
    sql = "select sum(price) as p from orders where state = 'a'"
    assert oracle.missed(sql, Traced(trace_sql(sql, catalog).fields)) == [("orders.state", "p")]


def test_count_star_depends_on_the_rows_of_its_table(catalog):
    traced = trace_sql("select name, (select count(*) from orders) as n from shops", catalog)
    assert [edge[:2] for edge in traced.fields["n"]] == [("orders", ROWS)]
    assert [edge[:2] for edge in traced.rows] == [("shops", ROWS)]


def test_columns_that_a_pivot_names_from_the_data_are_traced(oracle, catalog):
    sql = "pivot returns on why using sum(price) group by order_id"
    found = labels(trace_sql(sql, catalog, list(oracle.outputs(sql))))
    assert found["order_id"] == {"r.order_id:I"}
    assert found["a"] == found["c"] == {"r.price:A", "r.why:C"}


def test_a_table_column_that_the_query_lacks_is_unknown(catalog):
    traced = trace_sql("select name, shop_id from shops", catalog, ["shop_id", "NAME", "added_by_a_hook"])
    assert labels(traced) == {"shop_id": {"s.shop_id:I"}, "NAME": {"s.name:I"}, "added_by_a_hook": "?"}


def test_names_that_disagree_with_the_table_make_everything_unknown(catalog):
    assert set(trace_sql("select name, shop_id from shops", catalog, ["name", "id"]).unknown) == {
        "name",
        "id",
    }


def test_tables_of_one_name_are_told_apart_by_schema():
    catalog = SqlCatalog(
        [
            SqlTable("landing.t", ("w", "landing", "t"), {"a": "INTEGER"}),
            SqlTable("t", ("w", "main", "t"), {"a": "INTEGER"}),
        ],
        Tracing(),
    )
    for written, table in {
        '"w"."landing"."t"': "landing.t",
        "landing.t": "landing.t",
        "t": "t",
        "w.t": "t",
    }.items():
        assert trace_sql(f"select a from {written}", catalog).fields["a"][0].table == table
    assert "other.t" in trace_sql("select a from other.t", catalog, ["a"]).unknown["a"]
