"""Each kind of defect is planted where it should be, and nowhere else."""

import json

import duckdb
import pytest

from orchestration.drills.mutate.defects.rendering import Rendering
from orchestration.drills.mutate.defects.tokens import Tokens
from tests.support import shared

TABLES = """
    create table t (id int, shop_id int, a int, b int, net_price double, gross_price double, day date, note text);
    create table u (id int, day date, c int);
"""
OVER = "select sum(a) over ({}) from t".format

CASES = {
    "boundary_moved": {
        "select * from t where a < 1 or b >= 2": [
            "select * from t where a <= 1 or b >= 2",
            "select * from t where a < 1 or b > 2",
        ],
        "select * from t where a + 1 not between 1 and b * 2": [
            "select * from t where (not (a + 1 > 1 and a + 1 <= b * 2))",
            "select * from t where (not (a + 1 >= 1 and a + 1 < b * 2))",
        ],
        "select a >> 1, a << 1, a <> b, '<' as \"a>b\", note ->> 'x' from t -- a < b": [],
    },
    "filter_dropped": {
        "select * from t where a between 1 and 2 and b = 3 order by a": [
            "select * from t where true and b = 3 order by a",
            "select * from t where a between 1 and 2 and true order by a",
        ],
        "select * from t where a = 1 or b = 3": [
            "select * from t where true",
            "select * from t where false or b = 3",
            "select * from t where a = 1 or false",
        ],
        "select a, count(*) filter (where b = 1) from t group by a having sum(b) = 2": [
            "select a, count(*) filter (where true) from t group by a having sum(b) = 2",
            "select a, count(*) filter (where b = 1) from t group by a having true",
        ],
        "select a from t qualify rank() over () = 1 union all select 1": [
            "select a from t qualify ((rank() over () = 1) or true) union all select 1"
        ],
        "select * from t where 1 = 1 and left(note, 1) = 'a'": ["select * from t where 1 = 1 and true"],
    },
    "join_condition_dropped": {
        "select 1 from t join u on t.id = u.id and t.day = u.day left join u v on v.c = a": [
            "select 1 from t join u on true and t.day = u.day left join u v on v.c = a",
            "select 1 from t join u on t.id = u.id and true left join u v on v.c = a",
            "select 1 from t join u on t.id = u.id and t.day = u.day left join u v on true",
        ],
        "select 1 from t join u using (id, day)": [
            "select 1 from t join u using (day)",
            "select 1 from t join u using (id)",
        ],
        "select 1 from t join u using (id)": [],
    },
    "join_type_changed": {
        "select 1 from t join u using (id)": ["select 1 from t left join u using (id)"],
        "select 1 from t LEFT OUTER JOIN u using (id)": ["select 1 from t inner join u using (id)"],
        "select 1 from t full join u using (id)": ["select 1 from t left join u using (id)"],
        "select 1 from t cross join u": [],
    },
    "aggregate_swapped": {
        "select sum(a), min(b) from t": ["select max(a), min(b) from t", "select sum(a), max(b) from t"],
        "select count(a) from t": ["select count(*) from t", "select count(distinct a) from t"],
        "select count(*), 1 as sum, 'max(a)' from t": [],
    },
    "case_branch_lost": {
        "select case when a = 1 then 2 else 3 end from t": [
            "select case when false then 2 else 3 end from t",
            "select case when a = 1 then 2 end from t",
        ],
        "select case a when 1 then case when b = 1 then 2 end else null end from t": [
            "select case a when null then case when b = 1 then 2 end else null end from t",
            "select case a when 1 then case when false then 2 end else null end from t",
        ],
    },
    "ratio_inverted": {
        "select 1 + a * 2 / b::double - 3 from t": ["select 1 + (b::double / nullif(a * 2, 0)) - 3 from t"],
        "select sum(a) / sum(sum(a)) over () as share from t": [
            "select (sum(sum(a)) over () / nullif(sum(a), 0)) as share from t"
        ],
        "select a / b::decimal(9, 2), 1 from t": ["select (b::decimal(9, 2) / nullif(a, 0)), 1 from t"],
        "select a / b::double precision from t": ["select (b::double precision / nullif(a, 0)) from t"],
    },
    "sign_flipped": {"select -a + -b, 1e-3 from t": ["select -a - -b, 1e-3 from t"]},
    "similar_column_used": {
        "select net_price from t": ['select "gross_price" as net_price from t'],
        "select shop_id, count(*) from t group by shop_id": [
            'select "id" as shop_id, count(*) from t group by "id"'
        ],
        "select note, day from t order by net_price": [],
    },
    "coalesce_removed": {"select coalesce(a + 1, b, 0) * 2 from t": ["select (a + 1) * 2 from t"]},
    "distinct_removed": {
        "select distinct on (a) b from t": ["select b from t"],
        "select count(distinct a) from t": ["select count( a) from t"],
        "select a from t union select c from u": ["select a from t union all select c from u"],
        "select a is distinct from b from t": [],
    },
    "window_frame_changed": {
        OVER("order by day rows between 2 preceding and current row"): [
            OVER("order by day rows between 3 preceding and current row"),
            OVER("order by day rows between 2 preceding and 1 following"),
        ],
        OVER("order by day"): [OVER("order by day rows between unbounded preceding and unbounded following")],
        "select row_number() over (order by day) from t": [],
    },
    "window_order_changed": {
        OVER("order by day desc nulls last, id"): [
            OVER("order by day asc nulls last, id"),
            OVER("order by day desc nulls last, id desc"),
        ],
        "select lag(a) over w from t window w as (order by day)": [
            "select lag(a) over w from t window w as (order by day desc)"
        ],
    },
    "window_partition_changed": {
        OVER("partition by id, day"): [OVER("partition by day"), OVER("partition by id")],
        OVER("partition by id"): [OVER("")],
    },
    "order_reversed": {
        "select a from t order by a limit 1": ["select a from t order by a desc limit 1"],
        "select list(a order by day) from t": ["select list(a order by day desc) from t"],
        "select a from t order by a": [],
    },
}


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as connection:
        yield connection.execute(TABLES)


def planted(connection, sql):
    def describe(query):
        try:
            return [row[:2] for row in connection.execute(f"describe {query}").fetchall()]
        except duckdb.Error:
            return []

    rendering = Rendering(Tokens(sql, "duckdb"))
    return [(defect, rendering.with_defect(defect)) for defect in rendering.every_defect(describe)]


@pytest.mark.parametrize(
    ("kind", "sql", "expected"), [(kind, *case) for kind, cases in CASES.items() for case in cases.items()]
)
def test_a_query_has_these_mutants_and_they_run(connection, kind, sql, expected):
    found = [mutant for defect, mutant in planted(connection, sql) if defect.kind == kind]
    assert sorted(" ".join(mutant.split()) for mutant in found) == sorted(expected)
    for mutant in found:
        connection.execute(mutant)


def test_the_mutants_of_tpch_all_bind():
    tpch = json.loads(shared("lineage/tpch.json").read_text())
    with duckdb.connect() as connection:
        for table, columns in tpch["schema"].items():
            connection.execute(f"create table {table} ({', '.join(map(' '.join, columns.items()))})")
        mutants = [mutant for query in tpch["queries"] for _, mutant in planted(connection, query["sql"])]
        for mutant in mutants:
            connection.execute(f"describe {mutant}")
    assert len(mutants) > 300
