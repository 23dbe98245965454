"""A project with history of each kind, two targets and hooks that write; and plain dbt to compare with."""

import json
from pathlib import Path

from tests.support import Space

FILES = {
    "dbt_project.yml": """
        name: shop
        profile: shop
        asset-paths: [assets]
        on-run-start:
          - "{% if execute %}{% do run_query('create table if not exists visits as select 1 as n') %}{% endif %}"
        models: {+materialized: table}
    """,
    "profiles.yml": """
        shop:
          target: dev
          outputs:
            dev: {type: duckdb, path: shop.duckdb}
            prod: {type: duckdb, path: prod.duckdb}
    """,
    "assets/logo.svg": "<svg/>",
    "seeds/prices.csv": "item,price\ntea,2\n",
    "data/rate.csv": "rate\n7\n",
    "landing/orders/2026-01.csv": "id,day,amount\n1,2026-01-05,10\n2,2026-01-31,200\n",
    "landing/orders/2026-02.csv": "id,day,amount\n3,2026-02-01,30\n",
    "macros/doubled.sql": "{% macro doubled(value) %}2 * {{ value }}{% endmacro %}",
    "models/schema.yml": """
        sources:
          - name: landing
            tables:
              - name: orders
                config: {meta: {weir: {period: day}}}
                columns:
                  - {name: id, data_type: integer}
                  - {name: day, data_type: date}
                  - {name: amount, data_type: integer}
        models:
          - name: sales
            config: {meta: {weir: {period: day}}}
            columns: [{name: id, data_tests: [{not_null: {name: has_id}}]}]
    """,
    "models/sales.sql": "select id, day, amount from {{ source('landing', 'orders') }}",
    "models/total.sql": """
        {{ config(materialized='view') }}
        select sum(amount) * {{ var('factor', 1) }} as amount from {{ ref('sales') }}
    """,
    "models/menu.sql": "select item, {{ doubled('price') }} as price from {{ ref('prices') }}",
    "models/prices_seen.sql": """
        {{ config(materialized='incremental', meta={'weir': {'refresh': 'inputs'}}) }}
        select price from {{ ref('prices') }}
        {% if is_incremental() %} where price not in (select price from {{ this }}) {% endif %}
    """,
    "snapshots/price_history.sql": """
        {% snapshot price_history %}
        {{ config(unique_key='item', strategy='check', check_cols='all') }} select * from {{ ref('prices') }}
        {% endsnapshot %}
    """,
    "tests/small_orders.sql": "{{ config(severity='warn') }} select * from {{ ref('sales') }} where amount > 100",
    "tests/cheap_menu.sql": "select * from {{ ref('menu') }} where price > 5",
}
HISTORY = "select price, dbt_valid_to is null from price_history order by dbt_valid_from"


def build(folder):
    """`prod` has one generation. `dev` has two: the price has risen under a waiver, and February has changed."""
    space = Space.of(folder, FILES)
    space.publish()
    space.publish(target="prod")
    space.write("seeds/prices.csv", "item,price\ntea,3\n")
    space.write("landing/orders/2026-02.csv", "id,day,amount\n3,2026-02-01,31\n")
    space.publish(accept=["cheap_menu"], reason="tea is dear")


def plain_dbt(space, *arguments):
    """dbt on the project as its user wrote it, in this process. Returns its result."""
    from dbt.cli.main import dbtRunner

    project = str(space.workspace.project_dir)
    flags = ["--project-dir", project, "--profiles-dir", project, "--log-level", "none"]
    invoked = dbtRunner().invoke([*arguments, *flags, "--no-send-anonymous-usage-stats"])
    assert invoked.success, invoked.exception
    return invoked.result


def modified(space, selector="state:modified+"):
    """The models and sources that plain dbt selects against the published artifacts."""
    state = space.workspace.artifacts().path
    kinds = ["--resource-types", "model", "source", "seed", "snapshot"]
    return sorted(plain_dbt(space, "ls", "--state", state, "--select", selector, "--output", "name", *kinds))


def artifacts(space, **which):
    """The manifest, and the results by name."""
    found = space.workspace.artifacts(**which)
    results = json.loads(Path(found.run_results).read_text())["results"]
    return json.loads(Path(found.manifest).read_text()), {r["unique_id"].split(".")[2]: r for r in results}
