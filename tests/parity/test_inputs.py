"""A model or a check is reused only while everything that it depends on is unchanged."""

from datetime import UTC, datetime

from tests.parity.profiles import ONE_TARGET, load
from tests.support import Space, failed

PROJECT = "name: shop\nprofile: shop\nmodels: {+materialized: table}\n"


def test_a_check_is_evaluated_again_when_a_database_macro_that_it_calls_changes(tmp_path):
    files = {
        "dbt_project.yml": PROJECT + "on-run-start: ['create or replace macro is_valid(x) as x < 1000']",
        "models/m.sql": "select * from (values (1, 10), (2, 500)) t(id, amount)",
        "tests/amount_valid.sql": "select * from {{ ref('m') }} where not is_valid(amount)",
    }
    space = Space.of(tmp_path, files)
    space.publish()
    space.edit("dbt_project.yml", "x < 1000", "x < 100")
    space.write("models/another.sql", "select 1 as n")
    result = space.run()
    assert (result.outcome, list(failed(result))) == ("blocked", ["amount_valid"])


def test_a_file_that_a_database_macro_reads_is_an_input(tmp_path):
    hook = "create or replace macro fx() as table select * from read_csv('data/fx.csv')"
    files = {
        "dbt_project.yml": PROJECT + f'on-run-start: ["{hook}"]',
        "models/m.sql": "select v from fx()",
        "data/fx.csv": "v\n1\n",
    }
    space = Space.of(tmp_path, files)
    space.publish()
    space.write("data/fx.csv", "v\n22222\n")
    space.run()
    assert space.rows("from m") == [(22222,)]


def test_column_meta_that_a_hook_reads_is_an_input(tmp_path):
    files = {
        "macros/mask.sql": """
            {% macro mask() %}
              {% for column in model.columns.values() if column.meta.get('pii') %}
                update {{ this }} set {{ column.name }} = 'masked';
              {% endfor %}
            {% endmacro %}
        """,
        "models/m.sql": "{{ config(post_hook='{{ mask() }}') }} select 'ann@example.com' as email",
        "models/m.yml": "models: [{name: m, columns: [{name: email, meta: {pii: false}}]}]",
    }
    space = Space.of(tmp_path, files)
    space.publish()
    space.edit("models/m.yml", "pii: false", "pii: true")
    space.run()
    assert space.rows("from m") == [("masked",)]


def test_a_macro_that_is_passed_as_a_value_is_an_input(tmp_path):
    files = {
        "macros/m.sql": """
            {% macro fee() %}1{% endmacro %}
            {% macro call_all(macros) %}{% for macro in macros %}{{ macro() }}{% endfor %}{% endmacro %}
        """,
        "models/m.sql": """
            {{ config(materialized='incremental', unique_key='id') }}
            select 1 as id, {{ call_all([fee]) }} as v {% if is_incremental() %} where true {% endif %}
        """,
    }
    space = Space.of(tmp_path, files)
    space.publish()
    space.edit("macros/m.sql", "%}1{%", "%}22{%")
    space.run()
    assert space.rows("select v from m") == [(22,)]


def test_a_file_that_run_query_or_an_incremental_branch_reads_is_an_input(tmp_path):
    files = {
        "models/asked.sql": """
            {% set rows = run_query("select v from read_csv('data/rate.csv')") %}
            select {{ rows[0][0] if execute else 0 }} as v
        """,
        "models/delta.sql": """
            {{ config(materialized='incremental', unique_key='id') }}
            select 1 as id, {% if is_incremental() %} v from read_csv('data/rate.csv') {% else %} 1 as v {% endif %}
        """,
        "data/rate.csv": "v\n1\n",
    }
    space = Space.of(tmp_path, files)
    space.publish()
    space.write("data/rate.csv", "v\n22\n")
    space.run()
    assert space.rows("select asked.v, delta.v from asked, delta") == [(22, 22)]


def test_a_file_that_changes_while_it_is_read_is_not_recorded_as_seen(tmp_path, monkeypatch):
    from dbt.adapters.duckdb.impl import DuckDBAdapter

    files = {"models/rates.sql": "select * from read_csv('data/rates.csv')", "data/rates.csv": "rate\n1\n"}
    space, rename = Space.of(tmp_path, files), DuckDBAdapter.rename_relation

    def deliver_and_rename(*arguments):
        """dbt gives a table its name once it has filled it, and before it reports the model as built."""
        space.write("data/rates.csv", "rate\n22222\n")
        return rename(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(DuckDBAdapter, "rename_relation", deliver_and_rename)
        space.run()
    assert (tmp_path / "data/rates.csv").read_text() == "rate\n22222\n"
    space.run()
    assert space.rows("from rates") == [(22222,)]


def test_a_day_ends_at_midnight_in_the_time_zone_of_the_warehouse(tmp_path, monkeypatch):
    files = {
        "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, settings: {TimeZone: Asia/Kathmandu}}}}",
        "models/m.sql": "select current_date as today",
    }
    space = Space.of(tmp_path, files)

    def built_at(hour, minute):
        class Clock(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime(2026, 3, 10, hour, minute, tzinfo=UTC).astimezone(tz)

        monkeypatch.setattr("orchestration.runs.session.datetime", Clock)
        return list(space.run().built)

    # Midnight in Kathmandu is at 18:15 UTC.
    assert built_at(18, 5) == ["m"]
    assert built_at(18, 10) == []
    assert built_at(18, 20) == ["m"]


def test_a_new_time_zone_moves_landed_rows_to_their_new_periods(tmp_path):
    files = ONE_TARGET | {
        "models/sources.yml": """
            sources:
              - name: landing
                tables:
                  - name: t
                    config: {meta: {weir: {period: ts}}}
                    columns: [{name: ts, data_type: timestamptz}, {name: v, data_type: int}]
        """,
        "models/m.sql": """
            {{ config(meta={'weir': {'period': 'p'}}) }}
            select strftime(ts, '%Y-%m') as p, sum(v) as v from {{ source('landing', 't') }} group by 1
        """,
        "landing/t/a.csv": "ts,v\n2026-01-15T12:00:00Z,1\n2026-02-15T12:00:00Z,1\n",
        "landing/t/mistake.csv": "ts,v\n2026-02-01T02:00:00Z,1000\n",
    }
    space = Space.of(tmp_path, files)
    space.publish()
    space.edit("profiles.yml", "path: dev.duckdb", "path: dev.duckdb, settings: {TimeZone: America/New_York}")
    space.publish()
    assert space.rows("from m order by p") == [("2026-01", 1001), ("2026-02", 1)]
    (tmp_path / "landing/t/mistake.csv").unlink()
    space.run()
    assert space.rows("from m order by p") == [("2026-01", 1), ("2026-02", 1)]


def test_lineage_follows_a_source_that_is_renamed_with_the_same_sql(tmp_path):
    files = ONE_TARGET | {
        "models/sources.yml": "sources: [{name: ecom, schema: main, tables: [{name: people}]}]",
        "models/stg.sql": "select id, email from {{ source('ecom', 'people') }}",
        "lineage/policy.yml": "version: 1\naudiences: {partners: {clearance: public}}\n",
    }
    space = Space.of(tmp_path, files)
    load(space, "create table people as select 1 as id, 'someone@example.invalid' as email")
    space.publish()
    for path in ("models/sources.yml", "models/stg.sql"):
        space.edit(path, "ecom", "store")
    assert space.run().exit_status == 0

    restricted = "columns: [{name: email, config: {meta: {weir: {classification: restricted}}}}]"
    space.edit("models/sources.yml", "name: people", f"name: people, {restricted}")
    space.write(
        "models/shared.sql",
        "{{ config(meta={'weir': {'release': {'audiences': ['partners']}}}) }} select * from {{ ref('stg') }}",
    )
    result = space.run()
    assert (result.outcome, list(failed(result))) == ("blocked", ["restricted_release"])


def test_a_landing_file_that_changes_and_changes_back_is_read_again(tmp_path, monkeypatch):
    from orchestration.runs import land as landing

    files = {
        "models/sources.yml": "sources: [{name: landing, tables: [{name: t}]}]",
        "models/m.sql": "select v from {{ source('landing', 't') }}",
        "landing/t/a.csv": "v\n1\n",
    }
    space, land = Space.of(tmp_path, files), landing.sync_files

    def land_other_bytes(*arguments):
        space.write("landing/t/a.csv", "v\n22\n")
        synced = land(*arguments)
        space.write("landing/t/a.csv", "v\n1\n")
        return synced

    with monkeypatch.context() as patch:
        patch.setattr(landing, "sync_files", land_other_bytes)
        assert any("changed during this run" in notice for notice in space.publish().notices)
    space.publish()
    assert space.rows("from m") == [(1,)]
