"""What weir reads from Trino's SQL, and rewrites in it, without a server."""

import pytest

from orchestration.engines.database import DatabaseError
from orchestration.engines.trino.copies import copy_table
from orchestration.engines.trino.database import TrinoDatabase
from orchestration.engines.trino.inline_summaries import with_summaries_inline
from orchestration.engines.trino.names import Key, Layout
from orchestration.engines.trino.types import from_trino, to_trino
from orchestration.errors import WeirError
from orchestration.sql.nested_types import rebuilt

PLACES = {Key("c", "sales", name): "own" for name in ("orders", "regions")}
DATABASE = TrinoDatabase(None, Layout("c", "sales"), PLACES, set())


@pytest.mark.parametrize(
    "marked",
    [
        "select o.amount as sales from <orders> o, <regions> r",
        "select sales, sales.regions from <orders> sales, <regions> r",
        "select sales.regions.code from <regions> as sales",
        "select sales.orders from other.sales",
        "select sales.orders.id from t sales where exists (select <orders>.id from <orders>)",
        "select <orders>.id, <regions>.* from <orders> join <regions> on <orders>.a.b = 1",
        "select (select <orders>.id) from <orders>, unnest(<orders>.items) as u (item)",
        "with sales as (select 1 as orders from <regions>) select sales.orders from sales, <orders> o",
        "select transform(a, sales -> sales.orders) from (<orders> join <regions> on true)",
        "select 'sales.orders', 'a\\', \"sales.orders\" /* sales.orders */ from <orders> -- sales.orders",
        "select 'é😀' as sales,\r\n 1.5\n\tfrom x,\n<orders> for version as of 7",
        "select * from sales.orders.x, other.sales.orders, sales.unknown",
        "select * from table(f(input => table(<orders>)))",
        "table <orders> union all table <regions>",
        "insert into <orders> (sales) select sales.regions from x sales, <regions>",
        "update <orders> set sales = <orders>.b where a in (select 1 from x, <regions>)",
        "merge into <orders> sales using <regions> r on sales.regions = r.id when matched then delete",
        "create table <orders> as select 1 as sales from x, <regions>; drop table <regions>",
        "alter table <orders> rename to <regions>",
        "alter table <orders> execute optimize",
        "comment on column <orders>.sales is 'sales.orders'",
        "describe <orders>",
        "show columns in <orders>",
        "show stats for (select 1 as sales from x, <orders>)",
        "explain select sales.orders from x sales, <regions>",
        "explain (type io) select 1 as sales from x, <regions>",
        "select ?? as sales from <orders> o, <regions> r where )",
        "select X'00 ff' from <orders>",
    ],
)
def test_every_table_is_renamed_and_nothing_else(marked):
    sql = expected = marked
    for name in ("orders", "regions"):
        sql = sql.replace(f"<{name}>", f"sales.{name}")
        expected = expected.replace(f"<{name}>", f'"c"."own"."{name}"')
    assert DATABASE.physical(sql) == expected


@pytest.mark.parametrize("name", ['"Sales"."ORDERS"', "C.sales.orders", "sales . /* x */ orders"])
def test_a_table_is_renamed_however_it_is_spelt(name):
    assert DATABASE.physical(f"select 1 from {name}") == 'select 1 from "c"."own"."orders"'


def test_sql_without_tokens_is_never_sent():
    sql = "select 1 from sales.orders where a = 'open"
    with pytest.raises(DatabaseError, match="cannot find the tables"):
        DATABASE.physical(sql)
    assert DATABASE.logical(sql) == sql


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("/* ; */ select ';' ; -- done", "/* ; */ select ';'"),
        ("show tables;", "show tables"),
        ("(select 1)", "(select 1)"),
        ("explain delete from t", "explain delete from t"),
    ],
)
def test_one_query_is_accepted(sql, expected):
    assert DATABASE.require_one_query(sql) == expected


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("select 1; select 2", "There are 2 statements"),
        ("show tables; drop table t", "There are 2 statements"),
        ("-- nothing", "There are 0 statements"),
        ("delete from t", "read-only"),
        ("explain /* x */ analyze delete from t", "read-only"),
    ],
)
def test_anything_but_one_query_is_refused(sql, message):
    with pytest.raises((WeirError, DatabaseError), match=message):
        DATABASE.require_one_query(sql)


@pytest.mark.parametrize(
    ("trino", "ours"),
    [
        (
            "row(bigint, timestamp(3) with time zone)",
            'STRUCT("field0" BIGINT, "field1" TIMESTAMP WITH TIME ZONE)',
        ),
        ('row(Order real, "a""(" decimal(9, 2))', 'STRUCT("Order" FLOAT, "a""(" DECIMAL(9,2))'),
        ("map(varchar(2), interval day to second)", "MAP(VARCHAR, INTERVAL DAY TO SECOND)"),
        ("array(row(date date, time with time zone))", 'STRUCT("date" DATE, "field1" TIME WITH TIME ZONE)[]'),
    ],
)
def test_a_nested_type_keeps_its_fields(trino, ours):
    assert from_trino(trino) == ours


def test_a_map_is_still_a_map_once_its_members_are_rewritten():
    assert to_trino(rebuilt("MAP(UUID, TIME[])", lambda _: "VARCHAR")) == "map(varchar, array(varchar))"


class Server:
    """Gives one answer to every query, and keeps the queries."""

    def __init__(self, answer):
        self.answer, self.asked = answer, []

    def fetch(self, sql):
        self.asked.append(sql)
        return [(self.answer,)]

    def columns(self, relation):
        return [("a b", "INTEGER"), ("d", "VARCHAR")]

    def relation(self, schema, name):
        return name

    def type(self, name):
        return name


def test_a_copy_takes_nothing_from_comments():
    server = Server(
        """CREATE TABLE c.s.a ("a b" integer NOT NULL, d varchar COMMENT 'x, e NOT NULL') COMMENT 'WITH ('
        WITH (format = 'ORC', format_version = 2, partitioning = ARRAY['month(d)','bucket(d, 2)'])"""
    )
    copy_table(server, ("s", "a"), ("s", "b"), "table a")
    assert server.asked[1] == (
        """create table b ("a b" integer not null, "d" varchar) """
        """with (format = 'ORC', partitioning = ARRAY['month(d)','bucket(d, 2)'])"""
    )


def test_a_summary_ends_at_its_own_parenthesis():
    server, summary = Server("[1]"), """ (select f(')') as "(" -- )\n)"""
    inlined = with_summaries_inline(server, f"with a as /* weir:once */{summary} select (1) from a")
    assert f"from {summary} limit" in server.asked[0]
    assert inlined.endswith('as once ("a b", "d")) select (1) from a')
