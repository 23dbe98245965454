"""A run on one target never touches another's tables or history."""

import pytest

from tests.parity.profiles import TWO_TARGETS, load, read
from tests.support import Space

FILES = TWO_TARGETS | {
    "models/sources.yml": "sources: [{name: raw, tables: [{name: pay}]}]",
    "models/fct.sql": """
        {{ config(materialized='incremental') }}
        select * from {{ source('raw', 'pay') }}
        {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
    """,
    "snapshots/snap.sql": """
        {% snapshot snap %}
        {{ config(unique_key='id', strategy='check', check_cols='all') }}
        select * from {{ source('raw', 'pay') }}
        {% endsnapshot %}
    """,
}
PROD = [(1, 100), (2, 200)]
DEV = [(1, 1), (999, 77777)]
PAYMENTS = "select id, amount from fct order by id"


@pytest.fixture
def prod_then_dev(build_once):
    """Production is published, and then somebody forgets --target. Only read it."""

    def build(folder):
        space = Space.of(folder, FILES)
        for target, rows in (("prod", PROD), ("dev", DEV)):
            values = ", ".join(map(str, rows))
            load(
                space,
                f"create schema raw; create table raw.pay as from (values {values}) t(id, amount)",
                target,
            )
        space.publish(target="prod")
        space.publish()

    return build_once("prod_then_dev", build)


def test_the_plain_link_stays_with_the_target_that_published_it(prod_then_dev):
    assert read(prod_then_dev.root / "warehouse.duckdb", PAYMENTS) == PROD


def test_each_target_has_a_link_of_its_own(prod_then_dev):
    links = {path.name: read(path, PAYMENTS) for path in prod_then_dev.root.glob("warehouse.*.duckdb")}
    assert links == {"warehouse.prod.duckdb": PROD, "warehouse.dev.duckdb": DEV}


def test_commands_follow_the_target_of_the_last_run(prod_then_dev):
    assert prod_then_dev.rows(PAYMENTS) == DEV


def test_a_dev_run_leaves_no_mark_on_the_history_of_production(prod_then_dev, tmp_path):
    space = prod_then_dev.copy(tmp_path / "shop")
    load(space, "insert into raw.pay values (3, 300)", "prod")
    space.publish(target="prod")
    assert space.rows(PAYMENTS) == [*PROD, (3, 300)]
    versions = space.rows("select id, amount, dbt_valid_to from snap order by id")
    assert versions == [(1, 100, None), (2, 200, None), (3, 300, None)]
