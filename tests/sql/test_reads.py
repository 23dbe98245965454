import duckdb
import pytest

from orchestration.project.rules import python_logic, sql_logic
from orchestration.sql.reads import find_reads, restrict_reads


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select * from a join main.b using (k)", {"a", "b"}),
        ("with a as (select 1) select * from a", set()),
        ("with a as (select * from a) select * from a", {"a"}),
        ("with x as (select * from y), y as (select 1) select * from x", {"y"}),
        ("with recursive a as (select 1 union all select * from a) select * from a", set()),
        ("select * from (with a as (select 1) select * from a), b where k in (select k from a)", {"a", "b"}),
        ("select 'from a' as a -- from b\n/* join c */", set()),
        ("from a select (select max(k) from b)", {"a", "b"}),
        ("pivot a on k using sum(v)", {"a"}),
        ("select * from query_table('a'), query('select * from b')", {"a", "b"}),
        ("select * from a, unnest(a.items), range(3)", {"a"}),
        ("with c as (select 1) select ?? from a join main.b on ) join c", {"a", "b"}),
    ],
)
def test_tables_read(sql, expected):
    assert {read.name for read in find_reads(sql).tables} == expected


def test_files_and_the_clock():
    assert sorted(find_reads("select * from 'a.csv', read_parquet(['b/*.parquet', 'c.pq'], x=1)").files) == [
        "a.csv",
        "b/*.parquet",
        "c.pq",
    ]
    assert find_reads("select * from read_csv('s3://bucket/a.csv')").untracked
    assert find_reads("select * from read_csv('a' || getvariable('b'))").untracked
    assert find_reads("select current_date").clock
    assert not find_reads("select 'now()' as now").clock


def test_a_restricted_read_keeps_its_name_and_its_alias():
    sql = 'select \'é\', t.k, u.k from "main"."t" join main.t as u on u.k = t.k'
    restricted = restrict_reads(sql, "duckdb", lambda _: "k = 2")
    with duckdb.connect() as connection:
        connection.execute("create table t as select range as k from range(5)")
        assert connection.execute(restricted).fetchall() == [("é", 2, 2)]


def test_comments_and_formatting_are_not_logic():
    assert sql_logic("SELECT SUM(a)  -- total\nFROM t /* x */") == sql_logic("select sum( a ) from T")
    assert python_logic('def f():\n    """Doc."""\n    return (1)  # one') == python_logic(
        "def f(): return 1"
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("'a'", "'A'"),
        ("'a b'", "'a  b'"),
        ("'a'", '"a"'),
        ("1", "1.0"),
        ("'-- x'", "'-- y'"),
        ("1 as Total", "1 as total"),
    ],
)
def test_values_and_names_are_logic(one, other):
    assert sql_logic(f"select {one}") != sql_logic(f"select {other}")
