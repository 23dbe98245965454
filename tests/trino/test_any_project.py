"""A dbt-trino project that knows nothing of weir, and the routes to a run that Dagster starts."""

import subprocess

import pytest
import yaml

from tests.runners.test_in_a_run import DATA as RUNNER_DATA
from tests.runners.test_in_a_run import FILES as RUNNER_FILES
from tests.support import BIN, Space, failed
from tests.warehouse.shop import Shop

pytestmark = pytest.mark.trino

FILES = {
    "dbt_project.yml": """
        name: shop
        profile: shop
        models:
          +materialized: table
          shop:
            +persist_docs: {relation: true, columns: true}
            marts: {+schema: marts}
    """,
    "packages.yml": "packages: [{local: ../helpers}]",
    "../helpers/dbt_project.yml": "name: helpers",
    "../helpers/models/calendar.sql": "select day from unnest(sequence(date '2026-07-01', date '2026-07-03')) t (day)",
    "../helpers/macros/star.sql": """
        {% macro star(relation) %}
          {{- adapter.get_columns_in_relation(relation) | map(attribute='name') | join(', ') if execute else '*' -}}
        {% endmacro %}
    """,
    "macros/names.sql": """
        {% macro generate_schema_name(custom, node) -%}
          {{ custom ~ '_of_' ~ target.schema if custom else target.schema }}
        {%- endmacro %}
    """,
    "models/base.sql": "{{ config(materialized='ephemeral') }} select * from {{ source('raw', 'rides') }}",
    "models/staged.sql": "{{ config(alias='stg_rides') }} select id, day, kind, minutes from {{ ref('base') }}",
    "models/starred.sql": "{{ config(materialized='view') }} select {{ helpers.star(ref('staged')) }} from {{ ref('staged') }}",
    "models/kinds.sql": """
        {% set found = run_query('select distinct kind from ' ~ ref('staged') ~ ' order by 1') %}
        select '{{ found.columns[0].values() | join(",") if execute }}' as listed
    """,
    "models/latest.sql": """
        {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='id') }}
        select id, minutes from {{ ref('starred') }}
        {% if is_incremental() %} where id >= (select max(id) from {{ this }}) {% endif %}
    """,
    "models/marts/daily_v2.sql": """
        select calendar.day, coalesce(sum(minutes), 0) as minutes
        from {{ ref('calendar') }} as calendar
        left join {{ ref('staged') }} as staged on staged.day = calendar.day
        group by 1
    """,
    "models/schema.yml": """
        models:
          - name: staged
            description: It's one row for each ride.
            config: {meta: {weir: {period: day, grain: day}}}
            columns:
              - name: minutes
                description: How long.
                data_tests: [no_negative]
              - name: kind
                data_tests:
                  - accepted_values:
                      name: known_kind
                      arguments: {values: [bike, bus]}
                      config: {severity: warn, store_failures: true}
          - name: daily
            versions: [{v: 2}]
            config: {contract: {enforced: true}, meta: {weir: {period: day, grain: day}}}
            columns:
              - {name: day, data_type: date, constraints: [{type: not_null}]}
              - {name: minutes, data_type: bigint}
    """,
}
TABLES = ["{}.stg_rides", "{}.starred", "{}.kinds", "{}.latest", "{}.calendar", "marts_of_{}.daily_v2"]


@pytest.fixture(autouse=True)
def tidied(cluster):
    with cluster.tidied():
        yield


def test_it_gets_the_rows_that_plain_dbt_gives(cluster, tmp_path):
    raw, plain = cluster.new_schema(), cluster.new_schema()
    sources = f"sources: [{{name: raw, schema: {raw}, tables: [{{name: rides, config: {{meta: {{weir: {{period: day, grain: day}}}}}}}}]}}]"
    shop = Shop.on(cluster, tmp_path / "shop", FILES | {"models/sources.yml": sources})
    cluster.rows(f"create schema {raw}")
    cluster.rows(f"create table {raw}.rides (id bigint, day date, kind varchar, minutes bigint)")
    cluster.rows(
        f"insert into {raw}.rides values (1, date '2026-07-01', 'bus', 5), (2, date '2026-07-02', 'bike', 7)"
    )

    def seen(schema):
        return [sorted(cluster.rows(f"select * from {table.format(schema)}")) for table in TABLES]

    shop.publish()
    before = seen(shop.schema)
    cluster.rows(f"insert into {raw}.rides values (3, date '2026-07-03', 'tram', -1)")
    assert failed(shop.run()) == {"no_negative": ["2026-07-03"], "known_kind": []}
    assert seen(shop.schema) == before

    cluster.rows(f"update {raw}.rides set minutes = 9 where id = 3")
    built = shop.publish().built
    assert built["staged"] == ["2026-07-03"]
    # The calendar gave it a day that `staged` lacked, so its days cannot be built one by one.
    assert built["daily_v2"] == ["2026-07-01", "2026-07-02", "2026-07-03"]
    assert shop.run().built == {}

    profile = {"shop": {"target": "plain", "outputs": {"plain": cluster.target(plain)}}}
    (tmp_path / "profiles.yml").write_text(yaml.safe_dump(profile))
    shop.edit("models/schema.yml", "data_tests: [no_negative]", "")
    options = ["--profiles-dir", tmp_path, "--no-send-anonymous-usage-stats"]
    subprocess.run([BIN / "dbt", "run", *options], cwd=shop.root, check=True)
    assert seen(shop.schema) == seen(plain) != before


@pytest.mark.extended
def test_dagster_materializes_one_month_and_shows_only_what_is_published(cluster, tmp_path):
    import dagster as dg

    shop = Shop.on(cluster, tmp_path)
    shop.publish()
    february = (
        "asset",
        "materialize",
        "-m",
        "orchestration.definitions",
        "--select",
        "*",
        "--partition",
        "2026-02",
    )
    for amount, status, total in ((-1, 1, 100), (31, 0, 101)):
        shop.deliver_february(amount)
        done = shop.dagster(*february)
        assert (done.status, shop.seen("total")) == (status, [(total,)]), done.err
        with shop.instance() as instance:
            assert ("2026-02" in instance.get_materialized_partitions(dg.AssetKey("sales"))) == (status == 0)


def test_runners_give_the_same_rows_and_a_log_only_one_reads_the_published_table(cluster, tmp_path):
    here, there = (Space.of(tmp_path / engine, RUNNER_FILES | RUNNER_DATA) for engine in ("trino", "duckdb"))
    cluster.adopt(here)
    here.publish()
    there.publish()
    for table in ("rates", "in_euros", "scored"):
        assert (
            sorted(here.rows(f"select * from {table}")) == sorted(there.rows(f"select * from {table}")) != []
        )
    here.weir("transform", "run", "report")
    assert "There are 2 orders" in here.weir("transform", "logs", "report").out


def test_failing_rows_are_kept_whatever_their_columns_are_called(cluster, tmp_path):
    warns = "{{ config(severity='warn') }} "
    queries = {
        "unnamed": "select 1 from {{ ref('m') }} where id < 0",
        "counted": "select id, count(*) from {{ ref('m') }} group by id having count(*) > 1",
        "twice": "select a.id, b.id, null, interval '1' day from {{ ref('m') }} a join {{ ref('m') }} b on a.id > b.id",
    }
    files = {f"tests/{name}.sql": warns + sql for name, sql in queries.items()}
    shop = Shop.on(cluster, tmp_path, files | {"models/m.sql": "select * from (values 1, 1, 2) as t (id)"})
    checks = {check.name: check for check in shop.publish().checks}
    assert {name: (check.unknown, check.rows) for name, check in checks.items()} == {
        "unnamed": (None, 0),
        "counted": (None, 1),
        "twice": (None, 2),
    }
    assert shop.rows(f"select * from {checks['counted'].rows_table}") == [(1, 2)]
    assert shop.rows(f"select count(*) from {checks['twice'].rows_table}") == [(2,)]
