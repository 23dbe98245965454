"""Sources are found as dbt finds them, however a project declares or chooses them."""

import duckdb

from tests.parity.profiles import ONE_TARGET, load
from tests.support import Space, failed


def test_an_optional_source_is_read_once_it_is_there(tmp_path):
    files = ONE_TARGET | {
        "models/sources.yml": "sources: [{name: s, schema: main, tables: [{name: extra}]}]",
        "models/m.sql": """
            {% set extra = source('s', 'extra') %}
            {% if execute and load_relation(extra) is not none %} select id from {{ extra }}
            {% else %} select 0 as id {% endif %}
        """,
    }
    space = Space.of(tmp_path, files)
    load(space, "select 1")
    space.publish()
    assert space.rows("from m") == [(0,)]
    load(space, "create table extra as select 7 as id")
    space.publish()
    assert space.rows("from m") == [(7,)]


def test_a_source_that_is_chosen_at_run_time_is_read_and_watched(tmp_path):
    files = ONE_TARGET | {
        "models/sources.yml": "sources: [{name: s, schema: main, tables: [{name: old}, {name: new}]}]",
        "models/m.sql": """
            {% set has_new = execute and adapter.get_relation(target.database, 'main', 'new') is not none %}
            select id from {{ source('s', 'new' if has_new else 'old') }}
        """,
    }
    space = Space.of(tmp_path, files)
    load(space, "create table old as select 1 as id; create table new as select 2 as id")
    space.publish()
    assert space.rows("from m") == [(2,)]
    load(space, "update new set id = 3")
    space.run()
    assert space.rows("from m") == [(3,)]


def test_a_seed_that_is_loaded_once_stays_as_a_source(tmp_path):
    files = ONE_TARGET | {
        "dbt_project.yml": """
            name: shop
            profile: shop
            models: {+materialized: table}
            seeds: {+enabled: "{{ var('load', false) }}"}
        """,
        "seeds/raw_a.csv": "id\n1\n2\n",
        "models/sources.yml": "sources: [{name: s, schema: main, tables: [{name: raw_a}]}]",
        "models/m.sql": "select count(*) as n from {{ source('s', 'raw_a') }}",
    }
    space = Space.of(tmp_path, files)
    space.publish(variables={"load": True})
    result = space.run()
    assert result.exit_status == 0, result.error
    assert space.rows("select n, (select count(*) from raw_a) from m") == [(2, 2)]


def test_tables_that_are_found_by_pattern_are_all_read(tmp_path):
    files = ONE_TARGET | {
        "models/sources.yml": "sources: [{name: raw, tables: [{name: events_2025}]}]",
        "models/events.sql": """
            -- depends_on: {{ source('raw', 'events_2025') }}
            {% set listing %}
              select table_name from information_schema.tables where table_schema = 'raw' and table_name like 'events_%'
            {% endset %}
            {% for row in (run_query(listing) if execute else []) %}
              select n from raw.{{ row[0] }} {{ 'union all' if not loop.last }}
            {% endfor %}
        """,
    }
    space = Space.of(tmp_path, files)
    load(space, "create schema raw; create table raw.events_2025 as select 1 as n")
    load(space, "create table raw.events_2026 as select 2 as n")
    space.publish()
    assert space.rows("from events order by n") == [(1,), (2,)]
    load(space, "create table raw.events_2027 as select 3 as n")
    space.run()
    assert space.rows("from events order by n") == [(1,), (2,), (3,)]


def test_two_sources_may_declare_one_table(tmp_path):
    files = ONE_TARGET | {
        "models/sources.yml": """
            sources:
              - {name: app, schema: raw, tables: [{name: pay}]}
              - {name: legacy, schema: raw, tables: [{name: pay}]}
        """,
        "models/stg_pay.sql": "select * from {{ source('app', 'pay') }}",
    }
    space = Space.of(tmp_path, files)
    load(space, "create schema raw; create table raw.pay as select 1 as n")
    space.publish()
    assert space.rows("from stg_pay") == [(1,)]


def test_a_table_stays_when_one_of_its_two_declarations_is_deleted(tmp_path):
    files = ONE_TARGET | {
        "models/new.yml": "sources: [{name: app, schema: raw, tables: [{name: pay}]}]",
        "models/old.yml": "sources: [{name: aged, schema: raw, tables: [{name: pay}]}]",
        "models/stg_pay.sql": "{{ config(materialized='view') }} select * from {{ source('app', 'pay') }}",
    }
    space = Space.of(tmp_path, files)
    load(space, "create schema raw; create table raw.pay as select 1 as n")
    space.publish()
    (tmp_path / "models/old.yml").unlink()
    space.run()
    assert space.rows("from stg_pay") == [(1,)]
    space.write("models/next.sql", "select * from {{ ref('stg_pay') }}")
    space.publish()
    assert space.rows("from next") == [(1,)]


def test_freshness_may_be_declared_by_a_query(tmp_path):
    files = {
        "models/sources.yml": """
            sources:
              - name: landing
                tables:
                  - name: t
                    config:
                      loaded_at_query: "select max(loaded_at) from {{ this }}"
                      freshness: {error_after: {count: 1, period: day}}
        """,
        "models/m.sql": "select id from {{ source('landing', 't') }}",
        "landing/t/a.csv": "id,loaded_at\n1,2020-01-01 00:00:00\n",
    }
    result = Space.of(tmp_path, files).run()
    assert (result.outcome, list(failed(result))) == ("blocked", ["source_freshness"])


def test_the_warehouse_has_the_storage_version_of_the_profiles_file(tmp_path):
    files = {
        "models/sources.yml": "sources: [{name: raw, schema: main, tables: [{name: pay}]}]",
        "models/m.sql": "{{ config(materialized='view') }} select * from {{ source('raw', 'pay') }}",
    }
    space = Space.of(tmp_path, ONE_TARGET | files)
    with duckdb.connect() as connection:
        connection.execute(f"attach '{tmp_path}/dev.duckdb' as dev (storage_version 'v1.0.0')")
        connection.execute("create table dev.pay as select 1 as n")
    version = "select tags['storage_version'] from duckdb_databases() where database_name = 'dev'"
    space.publish()
    load(space, "update pay set n = 2")
    space.publish()
    assert (space.rows(version), space.rows("from m")) == ([("v1.0.0+",)], [(2,)])
