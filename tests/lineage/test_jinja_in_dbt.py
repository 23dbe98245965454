"""Lineage through Jinja that queries the database, as dbt really compiles and builds it, on both engines."""

from datetime import datetime

import pytest

from orchestration.core.request import RunRequest
from orchestration.lineage.coverage import coverage
from orchestration.lineage.edges import ROWS
from orchestration.lineage.generations import graph_of
from orchestration.lineage.openlineage import events as events_of
from orchestration.runs.host import Host
from orchestration.runs.rollback import roll_back
from tests.trino.cluster import Cluster
from tests.warehouse.shop import Shop

FILES = {
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: data/shop.duckdb}}}",
    "lineage/policy.yml": "audiences: {partners: }",
    "landing/orders/2026-01.csv": "id,day,amount\n1,2026-01-05,10\n",
    "landing/people/all.csv": "id,name,illness,salary\n1,ann,flu,70\n2,bob,gout,50\n",
    "models/sources.yml": """
        sources:
          - name: landing
            tables:
              - name: orders
                config: {meta: {weir: {period: day}}}
                columns:
                  - {name: id, data_type: integer}
                  - {name: day, data_type: date}
                  - {name: amount, data_type: integer}
              - name: people
                columns:
                  - {name: id, data_type: integer}
                  - {name: name, data_type: varchar}
                  - {name: illness, data_type: varchar, config: {meta: {weir: {classification: restricted}}}}
                  - {name: salary, data_type: integer, config: {meta: {weir: {classification: restricted}}}}
        models:
          - {name: sales, config: {meta: {weir: {period: day}}}}
          - name: shared
            config: {meta: {weir: {release: {audiences: [partners]}}}}
        """,
    "macros/asking.sql": """
        {% macro values_of(expression, table) %}
            {% call statement('found', fetch_result=true) %}
                select distinct {{ expression }} from {{ table }} order by 1
            {% endcall %}
            {{ return(load_result('found').data | map('first') | list if execute else [0]) }}
        {% endmacro %}
        {% macro top_salary() %}
            {% set found = run_query('select max(salary) from ' ~ source('landing', 'people')) %}
            {{ return(found.rows[0][0] if execute else 0) }}
        {% endmacro %}
        """,
    "models/wide.sql": """
        {% set people = source('landing', 'people') %}
        select id
        {% for illness in values_of('illness', people) %}, max(if(name = 'ann', 1, 0)) as has_{{ illness }} {% endfor %}
        from {{ people }} group by 1
        """,
    "models/copied.sql": """
        select {{ adapter.get_columns_in_relation(ref('wide')) | map(attribute='name') | join(', ') }}
        from {{ ref('wide') }}
        """,
    "models/listed.sql": """
        {% set columns = adapter.get_columns_in_relation(ref('copied')) | map(attribute='name') | list %}
        select {{ columns | first }}, '{{ columns | last }}' as label from {{ ref('copied') }}
        """,
    "models/salaries.sql": """
        {{ config(materialized='ephemeral') }}
        select id, {{ top_salary() }} as top from {{ source('landing', 'people') }}
        """,
    "models/middle.sql": """
        {{ config(materialized='ephemeral') }}
        with passed as (select * from {{ ref('salaries') }}) select * from passed
        """,
    "models/shared.sql": "select id from {{ ref('middle') }}",
    "models/ranked.sql": """
        select id, top, {% if top_salary() > 60 %} id {% else %} 0 {% endif %} as chosen from {{ ref('middle') }}
        """,
    "models/sales.sql": "select id, day, amount * {{ top_salary() }} as paid from {{ source('landing', 'orders') }}",
    "models/log.sql": """
        {{ config(materialized='incremental') }}
        {% set people, top = source('landing', 'people'), top_salary() %}
        select id, {{ 0 if is_incremental() else top }} as at_first,
            '{{ values_of('illness', people)[0] if is_incremental() else "" }}' || '' as later
        from {{ source('landing', 'orders') }}
        {% if is_incremental() %} where id > {{ values_of('max(id)', this)[0] }} {% endif %}
        """,
    "tests/underpaid.sql": """
        {{ config(severity='warn') }}
        select id, {{ top_salary() }} as top from {{ source('landing', 'people') }} where id = 1
        """,
}
RESTRICTED = {
    "wide": {"has_flu", "has_gout"},
    "copied": {"has_flu", "has_gout"},
    "listed": {"label"},
    "ranked": {"top", "chosen"},
    "sales": {"paid"},
    "log": {"at_first", "later"},
}


@pytest.fixture(scope="module", params=["duckdb", pytest.param("trino", marks=pytest.mark.trino)])
def history(request, tmp_path_factory):
    """A shop, its ledger after a first run, and the result of a second in which only February's orders arrive."""
    cluster = Cluster.find() if request.param == "trino" else None
    shop = Shop.on(cluster, tmp_path_factory.mktemp("jinja"), FILES)
    first = shop.publish().ledger
    shop.write("landing/orders/2026-02.csv", "id,day,amount\n2,2026-02-01,30\n")
    return shop, first, shop.publish()


def restricted(ledger):
    return {
        table.name: set(table.classes) for table in graph_of(ledger) if table.classes and not table.is_source
    }


def test_what_jinja_read_is_restricted_and_nothing_beside_it_whether_built_or_skipped(history):
    shop, first, second = history
    assert second.built == {"sales": ["2026-02"], "log": []}
    assert restricted(first) == restricted(shop.ledger) == RESTRICTED
    assert coverage(graph_of(shop.ledger)).unknown == []


def test_impact_follows_a_baked_value_and_a_branch_and_spares_plain_copies(history):
    answer = history[0].workspace.impact("people.salary")
    assert {entry["field"]: entry["via"] for entry in answer.fields} == {
        "ranked.top": ["AGGREGATION"],
        "ranked.chosen": ["CONDITIONAL"],
        "sales.paid": ["AGGREGATION"],
        "log.at_first": ["AGGREGATION"],
    }
    reached = {entry["field"] for entry in history[0].workspace.impact("people.illness").fields}
    assert reached == {"log.later", "listed.label"} | {
        f"{model}.has_{illness}" for model in ("wide", "copied") for illness in ("flu", "gout")
    }
    rows = graph_of(history[0].ledger).traced("log").rows
    assert [edge[:3] for edge in rows if edge.column != ROWS] == [
        ("landing.orders", "id", "FILTER"),
        ("log", "id", "FILTER"),
    ]


def test_a_value_that_a_tests_jinja_read_is_masked(history):
    [check] = (check for check in history[0].ledger.checks if check.name == "underpaid")
    [row] = check.failures[0].sample
    assert (row["id"], row["top"] == 70) == (1, False)


def test_events_have_the_times_and_the_run_of_each_models_own_build(history):
    shop, first, _ = history
    events = shop.workspace.openlineage()
    times = {(e["job"]["name"], e["eventType"]): datetime.fromisoformat(e["eventTime"]) for e in events}
    order = [
        times[model, kind]
        for model in ("wide", "copied", "listed", "sales")
        for kind in ("START", "COMPLETE")
    ]
    assert order == sorted(set(order))
    assert datetime.fromisoformat(first.created_at) <= order[0]
    earlier = {e["job"]["name"]: e["run"]["runId"] for e in events_of(graph_of(first), first, "weir")}
    assert {e["job"]["name"] for e in events if e["run"]["runId"] != earlier[e["job"]["name"]]} == {
        "sales",
        "log",
    }


def test_standard_names_are_those_of_openlineages_dbt_integration(history, monkeypatch):
    shop = history[0]
    monkeypatch.delenv("OPENLINEAGE_NAMESPACE", raising=False)
    _, event = (
        e for e in shop.workspace.openlineage(standard_names=True) if e["job"]["name"].endswith("copied")
    )
    [read], [written] = event["inputs"], event["outputs"]
    schema = f"{shop.ledger.catalog}.{shop.schema or 'main'}"
    assert event["job"] == {"namespace": "dbt", "name": f"{schema}.shop.copied"}
    assert (read["name"], written["name"]) == (f"{schema}.wide", f"{schema}.copied")
    [cited] = written["facets"]["columnLineage"]["fields"]["id"]["inputFields"]
    assert cited["namespace"] == read["namespace"] == written["namespace"]
    assert (
        read["namespace"].startswith("trino://")
        if shop.cluster
        else read["namespace"] == "duckdb://data/shop.duckdb"
    )
    monkeypatch.setenv("OPENLINEAGE_NAMESPACE", "team")
    assert shop.workspace.openlineage(standard_names=True)[0]["job"]["namespace"] == "team"
    assert shop.workspace.openlineage("given", standard_names=True)[0]["job"]["namespace"] == "given"


@pytest.mark.parametrize("history", ["duckdb"], indirect=True)
def test_after_a_rollback_a_baked_value_cannot_be_released(history, tmp_path):
    shop = history[0].copy(tmp_path / "shop")
    roll_back(shop.workspace, None, RunRequest(), Host())
    shop.edit("models/shared.sql", "select id", "select id, top")
    result = shop.run()
    assert [check.name for check in result.checks if check.blocking] == ["restricted_release"]
    assert restricted(result.ledger) == RESTRICTED | {"shared": {"top"}}
    exported = shop.workspace.export(tmp_path / "out", audience="partners")
    assert list(exported.models["shared"]["columns"]) == ["id"]
