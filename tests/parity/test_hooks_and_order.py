"""Effects of hooks, the order of rows, and tables that plain dbt left in the profile's file."""

import pytest

from orchestration.sql.row_order import follows_row_order
from tests.parity.profiles import ONE_TARGET, load
from tests.support import Space


@pytest.mark.slow
def test_a_second_run_follows_order_shared_ephemerals_and_what_hooks_do(tmp_path):
    files = {
        "dbt_project.yml": """
            name: shop
            profile: shop
            models: {+materialized: table}
            on-run-end: drop schema if exists main_scratch cascade
        """,
        "seeds/steps.csv": "name\nx\ny\n",
        "models/passed_on.sql": "from {{ ref('steps') }}",
        "models/first_step.sql": "from {{ ref('passed_on') }} limit 1",
        "n.csv": "n\n1\n",
        "models/shared.sql": """
            {{ config(materialized='ephemeral') }}
            select {{ run_query("from 'n.csv'")[0][0] if execute else 0 }} as n
        """,
        "models/one.sql": "from {{ ref('shared') }}",
        "models/other.sql": "from {{ ref('shared') }}",
        "models/replaced.sql": """
            {{ config(post_hook="create or replace table {{ this }} as from 'n.csv'") }} select 0 as n
        """,
        "models/writes.sql": """{{ config(post_hook="copy {{ this }} to 'out.csv'") }} select 1 as n""",
        "models/scratch.sql": "{{ config(schema='scratch') }} select 1 as n",
        "models/after_scratch.sql": "from {{ ref('scratch') }}",
    }
    space = Space.of(tmp_path, files)
    space.publish()
    space.write("seeds/steps.csv", "name\ny\nx\n")
    space.write("n.csv", "n\n2\n")
    space.write("out.csv", "n\n-1\n")
    space.write("models/after_scratch.sql", "select n + 1 as n from {{ ref('scratch') }}")
    space.publish()
    expected = {"first_step": "y", "one": 2, "other": 2, "replaced": 2, "after_scratch": 2}
    assert {name: space.rows(f"from {name}")[0][0] for name in expected} == expected
    assert (tmp_path / "out.csv").read_text() == "n\n1\n"


@pytest.mark.slow
def test_tables_that_dbt_left_keep_their_constraints_and_outlive_their_file(tmp_path):
    files = {
        "models/sources.yml": "sources: [{name: earlier, schema: main, tables: [{name: keys}]}]",
        "models/fresh.sql": "select max(id) + {{ var('step', 1) }} as id from {{ source('earlier', 'keys') }}",
        "models/keys.sql": """
            {{ config(materialized='incremental', post_hook="insert into audit (model) values ('keys')") }}
            from {{ ref('fresh') }}
        """,
    }
    space = Space.of(tmp_path, ONE_TARGET | files)
    load(space, "create table keys (id int primary key); insert into keys values (1)")
    load(space, "create sequence s; create table audit (n int default nextval('s'), model text)")
    space.publish()
    (tmp_path / "dev.duckdb").unlink()
    space.publish()
    assert space.rows("from keys order by id") == [(1,), (2,), (3,)]
    assert space.rows("from audit order by n") == [(1, "keys"), (2, "keys")]
    assert "Constraint Error" in space.run(variables={"step": 0}).error.cause


@pytest.mark.slow
def test_an_external_model_leaves_other_files_alone_and_is_not_read_by_path(tmp_path):
    files = {
        "models/days.sql": """
            {{ config(materialized='external', location='out', format='csv',
                      options={'partition_by': 'day', 'overwrite_or_ignore': true, 'force_quote': '(v)'}) }}
            select 2 as day, 5 as v
        """,
        "out/day=1/data_0.csv": "v\n4\n",
        "out/README.txt": "Kept.",
    }
    space = Space.of(tmp_path, files)
    [notice] = space.publish().notices
    assert "also holds partitions from earlier runs" in notice
    texts = {str(path.relative_to(tmp_path)): path.read_text() for path in tmp_path.glob("out/**/*.*")}
    assert texts == {
        "out/README.txt": "Kept.",
        "out/day=1/data_0.csv": "v\n4\n",
        "out/day=2/data_0.csv": '"v"\n"5"\n',
    }

    space.write("models/back.sql", "-- depends_on: {{ ref('days') }}\nfrom 'out/*/*.csv'")
    assert "ref('days')" in space.run().error.fix


@pytest.mark.slow
def test_a_waiver_outlasts_a_run_that_leaves_its_test_out(tmp_path):
    files = {
        "models/m.sql": "from (values (null), (1)) as t (id)",
        "models/m.yml": "models: [{name: m, columns: [{name: id, data_tests: [{not_null: {name: has_id}}]}]}]",
    }
    space = Space.of(tmp_path, files)
    space.publish(accept=["has_id"], reason="an old row")
    space.edit("models/m.sql", "(1)", "(2)")
    assert [check.unknown for check in space.publish(exclude=["resource_type:test"]).checks] == [
        "it was not selected"
    ]
    assert [check.waived for check in space.run().checks] == [True]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("from t limit 1", True),
        ("from (from t order by a) limit 1", True),
        ("from t order by f(a) limit 1", False),
        ("from t limit 0", False),
        ("select row_number() over (partition by (a)) from t", True),
        ("select lag(a) over (partition by b order by c) from t", False),
        ("select string_agg(a, ',') from t order by 1", True),
        ("select list(a order by b), listagg(a) within group (order by b) from t", False),
        ("select distinct on (a) * from t", True),
        ("select distinct on (a) * from t order by b", False),
        ("select a, sum(b) over () from t", False),
    ],
)
def test_sql_that_goes_by_the_stored_order(sql, expected):
    assert follows_row_order(sql) == expected
