"""A dbt-duckdb project that knows nothing of weir."""

import hashlib

import duckdb
import pytest

from tests.support import Space, failed

FILES = {
    "dbt_project.yml": """
        name: shop
        profile: shop
        model-paths: [transform]
        on-run-start: ["create or replace macro cents(x) as x * 100"]
        models:
          shop:
            +materialized: table
            marts: {+schema: marts}
    """,
    "profiles.yml": """
        shop:
          target: dev
          outputs:
            dev:
              type: duckdb
              path: "{{ env_var('SHOP_DATABASE', 'data/shop.duckdb') }}"
              threads: 4
              settings: {default_null_order: nulls_first}
              config_options: {memory_limit: 1GB}
    """,
    "packages.yml": "packages: [{local: ../helpers}]",
    "../helpers/dbt_project.yml": "name: helpers",
    "../helpers/macros/twice.sql": "{% macro twice(x) %}2 * {{ x }}{% endmacro %}",
    "../outside/rates.csv": "rate\n3\n",
    "seeds/countries.csv": "code,name\nNL,Netherlands\n",
    "transform/sources.yml": """
        sources:
          - name: raw
            database: shop
            tables:
              - name: orders
                columns: [{name: id, data_tests: [unique]}]
              - name: big_orders
          - name: seeded
            schema: main
            tables: [{name: countries}]
          - name: files
            tables:
              - name: rates
                config: {meta: {external_location: ../outside/rates.csv}}
    """,
    "transform/base.sql": "{{ config(materialized='ephemeral') }} select * from {{ source('raw', 'orders') }}",
    "transform/staged.sql": """
        {{ config(materialized='view') }}
        select id, cents({{ helpers.twice('amount') }}) as cents, status from {{ ref('base') }}
    """,
    "transform/big.sql": "select count(*) as n from {{ source('raw', 'big_orders') }}",
    "transform/by_name.sql": "select count(*) as n from raw.notes",
    "transform/named.sql": "select name from {{ source('seeded', 'countries') }}",
    "transform/rate.sql": "{{ config(materialized='view') }} select * from {{ source('files', 'rates') }}",
    "transform/first.sql": "select x from (values (1), (null)) t(x) order by x limit 1",
    "transform/log.sql": """
        {{ config(materialized='incremental') }}
        select id from {{ ref('staged') }} {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
    """,
    "transform/statuses.sql": """
        {% set found = run_query('select distinct status from ' ~ ref('staged') ~ ' order by 1') %}
        select '{{ found.columns[0].values() | join(",") if execute }}' as listed
    """,
    "transform/marts/total.py": """
        def model(dbt, session):
            print("noise on standard output")
            staged = dbt.ref("staged")
            return staged.df()[["cents"]].sum().to_frame("cents")
    """,
    "transform/exported.sql": "{{ config(materialized='external', location='out/ids.csv') }} select id from {{ ref('staged') }}",
    "transform/schema.yml": """
        models:
          - name: staged
            columns:
              - name: cents
                data_tests: [no_negative]
              - name: status
                data_tests:
                  - accepted_values: {arguments: {values: [new, paid]}, config: {error_if: ">1"}}
        unit_tests:
          - name: counts_big_orders
            model: big
            given: [{input: "source('raw', 'big_orders')", rows: [{id: 1}, {id: 2}]}]
            expect: {rows: [{n: 2}]}
    """,
    "tests/few_orders.sql": "select count(*) from {{ ref('staged') }} having count(*) > 10",
    "snapshots/orders_history.yml": """
        snapshots:
          - name: orders_history
            relation: source('raw', 'orders')
            config: {schema: history, unique_key: id, strategy: check, check_cols: [status]}
    """,
}


def load(space, sql):
    with duckdb.connect(space.root / "data/shop.duckdb") as connection:
        connection.execute(sql)


def file_hash(space):
    return hashlib.sha256((space.root / "data/shop.duckdb").read_bytes()).hexdigest()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root = tmp_path_factory.mktemp("a stranger") / "shop"
    (root / "data").mkdir(parents=True)
    space = Space.of(root, FILES)
    load(
        space,
        """
        create schema raw;
        create table raw.orders as from (values (1, 5, 'new'), (2, 20, 'paid')) t(id, amount, status);
        create view raw.big_orders as from shop.raw.orders where amount > 10;
        create table raw.notes as select 'a' as note;
        create table log as select 0 as id;
        """,
    )
    return space


@pytest.mark.slow
def test_it_is_built_checked_and_kept_up_to_date(shop):
    before = file_hash(shop)
    done = shop.weir("run", "--json")
    assert {check["name"]: check["passed"] for check in done.json["checks"] if check["kind"] != "rule"} == {
        "source_unique_raw_orders_id": True,
        "no_negative": True,
        "accepted_values_staged_status__new__paid": True,
        "few_orders": True,
        "counts_big_orders": True,
        "drift": True,
    }
    assert file_hash(shop) == before
    assert not {"target", "logs"} & {path.name for path in shop.root.iterdir()}
    assert shop.rows("from main_marts.total") == [(5000,)]
    assert shop.rows("from big, by_name, named, rate, first, statuses") == [
        (1, 1, "Netherlands", 3, None, "new,paid")
    ]
    assert shop.rows("select id from log order by 1") == [(0,), (1,), (2,)]
    assert (shop.root / "out/ids.csv").read_text() == "id\n1\n2\n"
    assert shop.run().built == {}

    # What was published does not follow a file until a run has checked it.
    shop.write("../outside/rates.csv", "rate\n40\n")
    assert shop.rows("from rate") == [(3,)]
    assert shop.publish().built == {"rate": []}
    assert shop.rows("from rate") == [(40,)]

    load(shop, "insert into raw.orders values (3, -30, 'new'), (3, 30, 'lost')")
    blocked = shop.run()
    assert {check.name for check in blocked.checks if check.blocking} == {
        "no_negative",
        "source_unique_raw_orders_id",
    }
    assert "accepted_values_staged_status__new__paid" in failed(blocked)
    assert (shop.root / "out/ids.csv").read_text() == "id\n1\n2\n"

    load(
        shop,
        "delete from raw.orders where amount < 0 or id = 1; update raw.orders set status = 'paid' where id = 3",
    )
    load(shop, "update raw.orders set status = 'new' where id = 2")
    result = shop.publish()
    assert not {"named", "first", "countries", "by_name"} & result.built.keys()
    assert shop.rows("from big") == [(2,)]
    assert shop.rows("select id from log order by 1") == [(0,), (1,), (2,), (3,)]
    assert shop.rows(
        "select status from main_history.orders_history where id = 2 order by dbt_valid_from"
    ) == [
        ("paid",),
        ("new",),
    ]

    shop.write("seeds/countries.csv", "code,name,size\nBE,Belgium,1\n")
    shop.edit("../helpers/macros/twice.sql", "2 *", "3 *")
    for name in ("transform/first.sql", "snapshots/orders_history.yml"):
        (shop.root / name).unlink()
    shop.publish()
    assert shop.rows("from named, main_marts.total") == [("Belgium", 15000)]
    tables = {name for (name,) in shop.rows("select table_name from information_schema.tables")}
    assert "first" not in tables
    assert "orders_history" in tables

    shop.run(force=True)
    assert shop.rows("select count(*) from log") == [(4,)]
    shop.publish(full_refresh=True)
    assert shop.rows("select id from log order by 1") == [(2,), (3,)]


def test_a_source_that_is_not_in_the_profiles_file_is_named(tmp_path):
    sources = "sources: [{name: raw, tables: [{name: orders}]}]"
    space = Space.of(
        tmp_path, {"models/s.yml": sources, "models/m.sql": "from {{ source('raw', 'orders') }}"}
    )
    error = space.run().error
    assert "raw.orders" in error.cause
    assert "landing/orders/" in error.fix


def test_a_projects_own_test_of_the_same_name_wins(tmp_path):
    files = {
        "models/m.sql": "select -1 as v",
        "models/m.yml": "models: [{name: m, columns: [{name: v, data_tests: [no_negative]}]}]",
        "tests/generic/mine.sql": "{% test no_negative(model, column_name) %} select 1 where false {% endtest %}",
    }
    assert failed(Space.of(tmp_path, files).publish()) == {}
