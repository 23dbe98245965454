"""dbt's own constructs, as dbt really compiles and builds them."""

import pytest

from orchestration.lineage.coverage import coverage
from orchestration.lineage.generations import graph_of, impact_of
from tests.support import Space

FILES = {
    "dbt_project.yml": """
        name: shop
        profile: shop
        models: {+materialized: table}
        on-run-start: ["create or replace macro doubled(x) as x * 2"]
    """,
    "seeds/orders.csv": "id,state,cents,seen,memo\n1,paid,5,2026-01-01,a\n2,lost,7,2026-01-02,b\n",
    "rates.csv": "state,rate\npaid,2\n",
    "models/sources.yml": """
        sources:
          - name: files
            tables: [{name: rates, config: {meta: {external_location: "read_csv('rates.csv')"}}}]
    """,
    "models/paid.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('orders') }} where state = 'paid'",
    "models/total.sql": """
        {{ config(materialized='view', schema='mart') }}
        select sum(doubled(cents)) as cents from {{ ref('paid') }}
    """,
    "models/rated.sql": "select rate from {{ source('files', 'rates') }} where state = 'paid'",
    "models/log.sql": """
        {{ config(materialized='incremental', unique_key='id') }}
        select id, cents from {{ ref('orders') }}
        {% if is_incremental() %} where seen > date '2026-01-01' {% endif %}
    """,
    "models/starred.sql": """
        select {{ adapter.get_columns_in_relation(ref('orders')) | map(attribute='name') | first }} as first
        from {{ ref('orders') }}
    """,
    "models/baked.sql": """
        {% set found = run_query('select max(cents) from ' ~ ref('orders')) %}
        select {{ found.rows[0][0] if execute else 0 }} as most
    """,
    "macros/scrub.sql": "{% macro scrub(table) %} update {{ table }} set id = 0 {% endmacro %}",
    "models/hooked.sql": "{{ config(post_hook='{{ scrub(this) }}') }} select id from {{ ref('orders') }}",
    "snapshots/history.yml": """
        snapshots:
          - name: history
            relation: ref('orders')
            config: {unique_key: id, strategy: check, check_cols: [state]}
    """,
}


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    space = Space.of(tmp_path_factory.mktemp("features"), FILES)
    space.publish()
    space.edit("seeds/orders.csv", "lost,7", "lost,8")
    space.publish()
    return space.ledger


def reached(ledger, field):
    return {entry["field"]: entry["via"] for entry in impact_of(ledger, field, upstream=False)["fields"]}


@pytest.mark.parametrize(
    ("field", "output", "via"),
    [
        ("orders.state", "total.cents", ["FILTER"]),
        ("orders.cents", "total.cents", ["AGGREGATION"]),
        ("rates.state", "rated.rate", ["FILTER"]),
        ("orders.seen", "log.cents", ["FILTER"]),
        ("orders.id", "log.cents", ["GROUP_BY"]),
        ("orders.id", "starred.first", ["IDENTITY"]),
        ("orders.cents", "baked.most", ["AGGREGATION"]),
        ("orders.state", "history.dbt_valid_to", ["FILTER"]),
    ],
)
def test_edge(ledger, field, output, via):
    assert reached(ledger, field)[output] == via


def test_a_column_that_only_the_snapshot_keeps_reaches_nothing_else(ledger):
    assert reached(ledger, "orders.memo") == {"history.memo": ["IDENTITY"]}


def test_only_a_macro_that_writes_makes_an_output_unknown(ledger):
    assert {entry["field"] for entry in coverage(graph_of(ledger)).unknown} == {"hooked.id"}
