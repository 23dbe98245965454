"""A project with three generations: the base, an edit on the same data, and then a delivery."""

from tests.support import Space

HOSTILE = "a|b `c` <img src=x onerror=alert(1)> @octocat [x](https://evil.example) \\| #1 a@b.example"

FILES = {
    "dbt_project.yml": """
        name: shop
        profile: shop
        models: {+materialized: table}
        on-run-start: ["create or replace macro doubled(x) as x * 2"]
    """,
    "landing/sales/2026-01.csv": "id,month,item,email,units,cost\n1,2026-01,tea,ann@x.example,1,10\n"
    "2,2026-01,jam,bo@x.example,2,20\n",
    "landing/sales/2026-02.csv": "id,month,item,email,units,cost\n3,2026-02,tea,cy@x.example,3,30\n",
    "models/sales.sql": "select id, month, item, email, units, cost\nfrom {{ source('landing', 'sales') }}",
    "models/by_item.sql": "{{ config(materialized='view') }}\n"
    "select item, sum(cost) as cost, doubled(sum(units)) as halves from {{ ref('sales') }} group by item",
    "models/units.sql": "select sum(units) as units from {{ ref('sales') }}",
    "models/items.sql": "select distinct item from {{ ref('sales') }} where item <> 'new'",
    "models/contacts.sql": "select id as sale, email, length(email) + cost as secret from {{ ref('sales') }}",
    "models/log.sql": "{{ config(materialized='incremental', unique_key='n') }}\n"
    "select 1 as n, 5 as fee {% if is_incremental() %} where false {% endif %}",
    "models/labels.sql": "select 1 as n, 2 as m, 'plain' as label",
    "models/stamped.sql": "select sum(cost) as cost, now()::varchar as built_at from {{ ref('sales') }}",
    "models/by_email.sql": "pivot {{ ref('sales') }} on email using sum(units) group by item",
    "models/by_name.sql": """
        select item
        {% if execute %}{% for email in run_query("select email from " ~ ref('sales') ~ " order by 1").columns[0] %}
        , max(case when email = '{{ email }}' then cost end) as "{{ email }}"
        {% endfor %}{% endif %}
        from {{ ref('sales') }} group by item
    """,
    "models/copied.sql": "select * from {{ ref('by_email') }}",
    "models/appended.sql": "{{ config(materialized='incremental') }} select units, cost from {{ ref('sales') }}\n"
    "{% if is_incremental() %} where units > (select max(units) from {{ this }}) {% endif %}",
    "models/net.sql": "select sum(units) as units from {{ ref('sales') }}",
    "models/gross.sql": "select sum(units) as units, max(units) as most from {{ ref('sales') }}",
    "models/joined.sql": "select id, units from {{ ref('sales') }} left join {{ ref('labels') }} on label = item",
    "snapshots/costs.sql": "{% snapshot costs %}{{ config(unique_key='id', strategy='check', check_cols='all') }}"
    "select id, cost from {{ ref('sales') }}{% endsnapshot %}",
    "snapshots/gone.sql": "{% snapshot gone %}{{ config(unique_key='n', strategy='check', check_cols='all') }}"
    "select 1 as n{% endsnapshot %}",
    "models/wall.yml": "exposures: [{name: wall, type: ml, owner: {name: Web}, depends_on: [\"ref('stamped')\"]}]",
    "models/old.sql": "select 1 as n",
    "tests/generic/unique_combination_of_columns.sql": """
        {% test unique_combination_of_columns(model, combination_of_columns) %}
        select 1 as n from {{ model }} group by {{ combination_of_columns | join(', ') }} having count(*) > 1
        {% endtest %}
    """,
    "tests/generic/any_rows.sql": "{% test any_rows(model) %} select * from {{ model }} {% endtest %}",
    "models/shop.yml": """
        sources:
          - name: landing
            tables:
              - name: sales
                config: {meta: {weir: {period: month, key: id}}}
                columns: [{name: email, config: {meta: {weir: {classification: restricted}}}}]
        models:
          - {name: by_email, data_tests: [{any_rows: {config: {severity: warn}}}]}
          - name: sales
            config: {meta: {weir: {period: month}}}
            data_tests:
              - unique_combination_of_columns: {arguments: {combination_of_columns: [month, id]}}
            columns:
              - {name: cost, data_tests: [{ceiling: {arguments: {max_value: 100}}}]}
              - {name: units, data_tests: [not_null]}
          - name: by_item
            config: {meta: {owner: "@finance"}}
            columns:
              - {name: item, data_tests: [unique, {not_null: {config: {where: "cost > 0"}}}]}
          - name: labels
            config: {contract: {enforced: true}}
            columns:
              - {name: n, data_type: integer}
              - {name: m, data_type: integer, constraints: [{type: primary_key}]}
              - {name: label, data_type: varchar, constraints: [{type: not_null}]}
        exposures:
          - {name: margins, type: dashboard, owner: {name: Finance}, depends_on: ["ref('by_item')"]}
          - {name: catalog, type: application, owner: {name: Web}, depends_on: ["ref('items')"]}
    """,
}


def build_shop(folder):
    space = Space.of(folder, FILES)
    space.publish()
    space.edit("models/sales.sql", "units, cost", "units, cost * 1.2 as cost")
    space.edit("models/items.sql", "select distinct item", "select distinct trim(item) as item")
    space.edit("models/contacts.sql", "id as sale", "id as sale_id")
    space.edit("models/units.sql", "select", "-- All the units.\nselect")
    space.edit("models/log.sql", "5 as fee", "6 as fee")
    space.edit("models/labels.sql", "'plain'", f"'{HOSTILE}' || chr(10) || '# line'")
    space.edit("models/shop.yml", "max_value: 100", "max_value: 500")
    space.edit("models/shop.yml", "data_tests: [unique, ", "data_tests: [")
    space.edit("models/shop.yml", ", constraints: [{type: not_null}]", "")
    for name in ("net", "gross"):
        space.edit(f"models/{name}.sql", "sum(units)", "sum(units) - 1")
    for path in ("models/old.sql", "models/wall.yml", "snapshots/gone.sql"):
        (folder / path).unlink()
    space.write("models/new.sql", "select email, 2.5 as rate from {{ ref('sales') }}")
    space.publish()
    space.edit("landing/sales/2026-02.csv", "cy@x.example,3,30", "dee@x.example,4,40")
    space.publish()
