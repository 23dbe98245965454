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
        ("with recursive a as (select * from b), b as (select 1) select * from a", {"b"}),
        ("with recursive a as (select * from a union all select 1) select * from a", {"a"}),
        ("with recursive A as ((select 1 union (select * from a))) pivot a on k using sum(v)", set()),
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


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("with a as (select 1) insert into s.t select * from a", [("t", "changes")]),
        (
            "create or replace temp table t as select 1; drop view if exists s.v",
            [("t", "replaces"), ("v", "replaces")],
        ),
        ("create table if not exists t (a int); delete from t", [("t", "ensures"), ("t", "changes")]),
        ("copy t from 'a.csv'; update u set a = 1", [("t", "changes"), ("u", "changes")]),
        (
            "copy (from t) to 'a.csv'; grant select on t to x; create index i on t (a); select 'insert into t'",
            [],
        ),
    ],
)
def test_tables_written(sql, expected):
    assert [(write.table.name, write.kind) for write in find_reads(sql).writes] == expected


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("table_schema = 'raw' and lower(table_name) like 'events_%'", ("raw", "events_%")),
        ("table_schema = 'raw' or table_name = 'a'", ("%", "%")),
        ("table_schema = 'raw' and table_name not like 'a%'", ("raw", "%")),
        ("not table_name = 'a'", ("%", "%")),
    ],
)
def test_a_read_of_the_catalog_is_narrowed_only_by_what_every_row_must_meet(condition, expected):
    assert find_reads(f"select 1 from information_schema.tables where {condition}").catalog == [expected]


def test_the_date_is_told_from_the_time_of_day():
    queries = [
        "current_date",
        "now()::date",
        "cast(current_timestamp as date)",
        "now()",
        "now() - interval 1 day",
    ]
    assert [find_reads(f"select {sql}").time for sql in queries] == [False, False, False, True, True]


def test_sql_that_does_not_parse_still_shows_every_table_and_file():
    reads = find_reads("select ?? from a, b x, (select 1 from 'f.csv'), (c join d on 1) where x in (1, y)")
    assert ([read.name for read in reads.tables], reads.files) == (["a", "b", "c", "d"], ["f.csv"])
