"""Whatever a model or a test depends on, a change to it is noticed."""

import duckdb

from orchestration.core.request import RunRequest
from orchestration.runs.host import Host
from orchestration.runs.rollback import roll_back
from tests.support import Space, failed

FILES = {
    "dbt_project.yml": """
        name: shop
        profile: shop
        vars: {rate: "{{ env_var('SHOP_RATE', '1') }}"}
        on-run-start:
          - create or replace table main.hooked as from read_csv('hooked.csv')
          - create or replace table main.audit (model varchar)
        models: {+materialized: table}
    """,
    "profiles.yml": """
        shop:
          target: dev
          outputs:
            dev: {type: duckdb, path: analytics.duckdb, schema: analytics}
            prod: {type: duckdb, path: analytics.duckdb, schema: analytics}
    """,
    "macros/m.sql": """
        {% macro setting(name) %}{{ env_var(name, '1') }}{% endmacro %}
        {% macro second(first, other) %}{{ other }}{% endmacro %}
        {% macro nested() %}3 - 2{% endmacro %}
        {% materialization scaled, default %}
          {% call statement('main') %}create or replace table {{ this }} as select x * 1 as x from ({{ sql }}){% endcall %}
          {{ adapter.commit() }}{{ return({'relations': [this.incorporate(type='table')]}) }}
        {% endmaterialization %}
    """,
    "models/sources.yml": """
        sources:
          - name: raw
            schema: main
            tables:
              - name: hooked
              - name: over_a_file
              - name: old
                config: {loaded_at_field: loaded, freshness: {error_after: {count: 1, period: day}}}
    """,
    "models/by_var.sql": "select {{ var('rate') }} as x",
    "models/by_computed_name.sql": "select {{ setting('SHOP_FEE') }} as x",
    "models/by_target.sql": "{% do run_query('select 1') %} select {{ 2 if target.name == 'prod' else 1 }} as x",
    "models/by_nested_call.sql": "{% do run_query('select 1') %} select {{ second({'a': {'b': 1}}, nested()) }} as x",
    "models/by_meta.sql": "{% do run_query('select 1') %} select {{ model.config.meta.f if execute }} as x",
    "models/meta.yml": "models: [{name: by_meta, config: {meta: {f: 1}}}]",
    "models/by_materialization.sql": "{{ config(materialized='scaled') }} select 1 as x",
    "models/by_start_hook.sql": "select x from {{ source('raw', 'hooked') }}",
    "models/by_own_hook.sql": """
        {{ config(pre_hook="create or replace temp table t as from read_csv('own.csv')", post_hook="insert into main.audit values ('own')") }}
        select x from t
    """,
    "models/by_view.sql": "select x from {{ source('raw', 'over_a_file') }}",
    "models/as_function.sql": "{{ config(materialized='table_function') }} select x from {{ ref('by_var') }}",
    "models/by_function.sql": "select x from {{ ref('as_function') }}()",
    "models/by_introspection.sql": """
        {% set names = get_column_schema_from_query('select * from ' ~ ref('by_var')) if execute else [] %}
        select {{ names | map(attribute='name') | join(', ') }} from {{ ref('by_var') }}
    """,
    "models/as_file.sql": "{{ config(materialized='external', location='out.csv') }} select x from {{ ref('by_var') }}",
    "models/chance.sql": "{{ config(materialized='view') }} select random() as x",
    "tests/by_name.sql": "{{ config(severity='warn') }} select * from analytics.analytics.by_var where x > 1",
    **dict.fromkeys(("hooked.csv", "own.csv", "viewed.csv"), "x\n1\n"),
}
READERS = [path[7:-4] for path in FILES if path.startswith("models/by_")]


def values(space):
    return {name: space.rows(f"from analytics.analytics.{name}")[0][0] for name in READERS}


def test_every_kind_of_input(tmp_path, monkeypatch):
    space = Space.of(tmp_path, FILES)
    with duckdb.connect(tmp_path / "analytics.duckdb") as connection:
        connection.execute(f"create view over_a_file as from read_csv('{tmp_path}/viewed.csv')")
        connection.execute("create table old as select timestamp '2020-01-01' as loaded")
    assert list(failed(space.publish())) == ["source_freshness"]
    assert values(space) == dict.fromkeys(READERS, 1)
    assert space.rows("from main.audit") == [("own",)]
    assert space.rows("from analytics.analytics.chance") == space.rows("from analytics.analytics.chance")

    monkeypatch.setenv("SHOP_RATE", "2")
    monkeypatch.setenv("SHOP_FEE", "2")
    space.edit("macros/m.sql", "x * 1", "x * 2")
    space.edit("macros/m.sql", "3 - 2", "3 - 1")
    space.edit("models/meta.yml", "f: 1", "f: 2")
    for name in ("hooked.csv", "own.csv", "viewed.csv"):
        space.write(name, "x\n2\n")
    assert "by_name" in failed(space.publish())
    assert values(space) == dict.fromkeys(READERS, 2) | {"by_target": 1}

    assert (tmp_path / "out.csv").read_text() == "x\n2\n"
    roll_back(space.workspace, None, RunRequest(), Host())
    assert (tmp_path / "out.csv").read_text() == "x\n1\n"

    space.publish(target="prod")
    assert values(space) == dict.fromkeys(READERS, 2)


def test_a_test_that_fails_on_an_empty_table_blocks(tmp_path):
    files = {
        "models/m.sql": "select 1 as x where false",
        "tests/t.sql": "select 1 from {{ ref('m') }} having count(*) = 0",
    }
    assert Space.of(tmp_path, files).run().outcome == "blocked"


def test_a_hook_does_not_run_again_on_periods_that_are_kept(tmp_path):
    files = {
        "models/s.yml": "sources: [{name: landing, tables: [{name: t, config: {meta: {weir: {period: p}}}}]}]",
        "models/m.sql": """
            {{ config(meta={'weir': {'period': 'p'}}, post_hook='update {{ this }} set x = x * 10') }}
            select p, x from {{ source('landing', 't') }}
        """,
        "landing/t/a.csv": "p,x\n2026-01,1\n",
    }
    space = Space.of(tmp_path, files)
    space.publish()
    space.write("landing/t/b.csv", "p,x\n2026-02,2\n")
    space.publish()
    assert space.rows("select x from m order by p") == [(10,), (20,)]


def test_what_a_hook_attaches_or_a_search_path_finds_is_read_again(tmp_path):
    files = {
        "dbt_project.yml": "name: shop\nprofile: shop\non-run-start: [\"attach 'ext.duckdb' as ext (read_only)\"]",
        "profiles.yml": """
            shop: {target: dev, outputs: {dev: {type: duckdb, settings: {file_search_path: data, TimeZone: America/New_York}}}}
        """,
        "models/attached.sql": "select x from ext.t",
        "models/searched.sql": "select x from 'k.csv'",
        "models/zoned.sql": "select (timestamptz '2026-02-01 02:00+00')::date as day",
        "tests/t.sql": "select * from {{ ref('attached') }} where x < 0",
    }
    space = Space.of(tmp_path, files)
    for value in (1, 2):
        with duckdb.connect(tmp_path / "ext.duckdb") as connection:
            connection.execute(f"create or replace table t as select {value} as x")
        space.write("data/k.csv", f"x\n{value}\n")
        space.publish()
        assert space.rows("from attached, searched, zoned") == [(value, value, "2026-01-31")]


def test_history_follows_a_table_to_its_new_model(tmp_path):
    space = Space.of(
        tmp_path, {"models/old.sql": "{{ config(materialized='incremental', alias='log') }} select 1 as x"}
    )
    space.publish()
    (tmp_path / "models/old.sql").unlink()
    space.write("models/new.sql", "{{ config(materialized='incremental', alias='log') }} select 2 as x")
    assert space.publish().ledger.retained == {}
    assert space.rows("from log order by x") == [(1,), (2,)]
