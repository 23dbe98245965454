"""One project in which each model reads something in another way. Each change rebuilds its readers and no others."""

import pytest

from orchestration.runs.status import status
from tests.parity.profiles import ONE_TARGET, load
from tests.support import Space

pytestmark = pytest.mark.slow

FILES = ONE_TARGET | {
    "dbt_project.yml": """
        name: shop
        profile: shop
        models: {+materialized: table}
        vars: {helper: by_name}
        on-run-start:
          - "create or replace macro rate() as (select v from read_csv('data/macro.csv'))"
          - "create or replace macro twice_the_rate() as 2 * rate()"
          - "create or replace table made_at_start as from read_csv('data/start.csv')"
    """,
    "data/macro.csv": "v\n1\n",
    "data/start.csv": "v\n1\n",
    "data/header.csv": "v\n1\n",
    "data/hook.csv": "v\n1\n",
    "data/check.csv": "v\n1\n",
    "data/parts/a.csv": "v\n1\n",
    "macros/by_name.sql": "{% macro by_name() %}1{% endmacro %}",
    "models/plain.sql": "select 1 as v",
    "models/nested_macro.sql": "{{ config(materialized='view') }} select twice_the_rate() as v",
    "models/from_start.sql": "select v from made_at_start",
    "models/headed.sql": """
        {{ config(sql_header="create or replace temp table h as from 'data/header.csv';") }}
        {% set name = 'h' %}{% do run_query('select 1') %} select v from {{ name }}
    """,
    "models/header_macro.sql": """
        {{ config(sql_header="create or replace temp macro m() as (select v from 'data/header.csv');") }}
        select m() as v
    """,
    "models/hooked.sql": """
        {{ config(post_hook="update {{ this }} set v = (select v from 'data/hook.csv')") }} select 0 as v
    """,
    "models/globbed.sql": "select sum(v)::int as v from read_csv('data/parts/*.csv')",
    "models/named_variable.sql": "select {{ env_var('SHOP_' ~ ('RATE' if execute else 'OTHER'), '1') }} as v",
    "models/computed_macro.sql": """
        {{ config(materialized='incremental', unique_key='id') }}
        select 1 as id, {{ context[var('helper')]() }} as v
    """,
    "models/stored_macro.sql": "select from_the_file() as v",
    "models/defines.sql": """
        {{ config(post_hook="create or replace macro from_a_hook() as 1") }} select 1 as id
    """,
    "models/calls.sql": "select from_a_hook() as v from {{ ref('defines') }}",
    "tests/under_the_limit.sql": """
        {{ config(severity='warn') }} select * from {{ ref('plain') }} where v > (select v from 'data/check.csv')
    """,
}


@pytest.fixture
def published(build_once):
    def build(folder):
        space = Space.of(folder, FILES)
        load(space, "create table rates as select 1 as v; create macro from_the_file() as (from rates)")
        space.publish()

    return build_once("observed_reads", build)


def values(space, *models):
    return {name: space.rows(f"select v from {name}")[0][0] for name in models}


def test_it_is_at_rest_after_one_run(published):
    found = status(published.session())
    assert (found.reasons, found.due) == ({}, {})


def test_a_view_over_a_macro_that_reads_a_file_is_published_as_a_table(published):
    assert published.rows("select table_name from duckdb_tables() where table_name = 'nested_macro'")


def test_each_changed_file_makes_its_reader_stale_and_says_so(published, tmp_path):
    space = published.copy(tmp_path / "shop")
    for name in ("macro", "start", "header", "hook", "parts/b"):
        space.write(f"data/{name}.csv", "v\n5\n")
    space.write("data/check.csv", "v\n0\n")
    found = status(space.session())
    assert found.reasons["nested_macro"] == "the file data/macro.csv has changed"
    assert found.due["under_the_limit on plain"] == "the file data/check.csv has changed"

    result = space.publish()
    expected = {
        "nested_macro": 10,
        "from_start": 5,
        "headed": 5,
        "header_macro": 5,
        "hooked": 5,
        "globbed": 6,
    }
    assert values(space, *expected) == expected
    assert result.built.keys() == expected.keys()
    assert [check.name for check in result.checks if not check.passed] == ["under_the_limit"]


def test_a_variable_whose_name_is_known_only_at_run_time_is_watched(published, tmp_path, monkeypatch):
    space = published.copy(tmp_path / "shop")
    monkeypatch.setenv("SHOP_RATE", "7")
    assert list(space.publish().built) == ["named_variable"]
    assert values(space, "named_variable") == {"named_variable": 7}


def test_macros_count_however_they_are_reached(published, tmp_path):
    space = published.copy(tmp_path / "shop")
    space.edit("macros/by_name.sql", "%}1{%", "%}7{%")
    space.edit("models/defines.sql", 'as 1"', 'as 7"')
    load(space, "update rates set v = 7")
    result = space.publish()
    expected = dict.fromkeys(["computed_macro", "calls", "stored_macro"], 7)
    assert values(space, *expected) == expected
    assert "plain" not in result.built
