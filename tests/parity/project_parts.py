"""The parts from which `histories` draws dbt projects.

A part is texts by path. Its model `m_<name of the part>` has no readers, and its tests are named `t_...`.

- `<<a | b>>` is a choice. A project starts with any one option, and an edit changes to another.
- `$orders` is the source or its staging model, and `$raw_orders` and `$refunds` are sources.
- A key that starts with `@` is one entry of a list or mapping that parts share: a hook, a variable or a setting.

To keep the comparison fair, no table is ever empty, every query has one right answer, and running a model twice
on the same input changes nothing. A test that can fail only warns. A seed keeps its types, as dbt would round new
values to the old ones.
"""


def model(name, sql, config=""):
    return {f"models/m_{name}.sql": (f"{{{{ config({config}) }}}}\n" if config else "") + sql}


def periodic(name, sql, **settings):
    return model(name, sql, f"meta={ {'weir': {'period': 'day'} | settings} }")


def warning(name, sql):
    return {f"tests/t_{name}.sql": "{{ config(severity='warn') }}\n" + sql}


STAGING = model(
    "orders",
    "select id, customer, day, shipped, amount * <<1 | 2>> as amount from $raw_orders <<where true | where id != 3>>",
    "<<meta={'weir': {'period': 'day'}} | materialized='view', meta={'weir': {'period': 'day'}}"
    " | materialized='table' | materialized='ephemeral'>>",
)

MATERIALIZATIONS = {
    "totals": model(
        "totals",
        "select customer, <<sum | max | count>>(amount) as amount from $orders group by 1",
        "materialized='<<table | view>>'",
    ),
    "chain": model(
        "chain_start",
        "select id, amount % <<7 | 11>> as rest from $orders",
        "materialized='<<ephemeral | view | table>>'",
    )
    | model(
        "chain",
        "select rest, count(*) as n from {{ ref('m_chain_start') }} group by 1",
        "materialized='view'",
    ),
    "moved": model(
        "moved", "select id from $orders", "<<alias='first_name' | alias='second_name' | schema='marts'>>"
    ),
    "columns": model(
        "columns_start", "select id, <<amount | amount::double as amount | amount, day>> from $orders"
    )
    | model("columns", "select * from {{ ref('m_columns_start') }}", "materialized='<<view | table>>'"),
    "appended": model(
        "appended",
        "select id, amount + <<0 | 1>> as amount from $orders\n"
        "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}",
        "materialized='incremental'",
    ),
    "upserted": model(
        "upserted",
        "select id, day, amount + <<0 | 1>> as amount from $orders\n"
        "{% if is_incremental() %} where id > (select max(id) - <<3 | 1000>> from {{ this }}) {% endif %}",
        "materialized='incremental', unique_key='id', incremental_strategy='<<delete+insert | merge>>'",
    ),
    "kept": model(
        "kept_start",
        "select id, amount from $orders",
        "materialized='<<incremental | table>>', unique_key='id'",
    )
    | model("kept", "select count(*) as n, sum(amount) as amount from {{ ref('m_kept_start') }}"),
    "checked_history": {
        "snapshots/m_checked_history.sql": """
            {% snapshot m_checked_history %}
            {{ config(unique_key='id', strategy='check', check_cols=<<'all' | ['amount']>>, hard_deletes='<<ignore | invalidate>>') }}
            select id, day, amount + <<0 | 1>> as amount from $orders
            {% endsnapshot %}
        """
    },
    "dated_history": {
        "snapshots/m_dated_versions.sql": """
            {% snapshot m_dated_versions %}
            {{ config(unique_key='id', strategy='timestamp', updated_at='changed') }}
            select id, amount, shipped::timestamp as changed from $orders
            {% endsnapshot %}
        """
    }
    | model("dated_history", "select id, count(*) as versions from {{ ref('m_dated_versions') }} group by 1"),
    "seeded": {"seeds/rates.csv": "customer,rate\nann,<<1 | 2 | 5>>\nbob,3\n<<cy | dee>>,4\n"}
    | model(
        "seeded",
        "select id, amount * rate as amount from $orders left join {{ ref('rates') }} using (customer)",
    ),
}

LOCAL = {
    "monthly": periodic(
        "monthly",
        "select strftime(day, '%Y-%m') as month, customer, <<sum | min>>(amount) as amount from $orders group by all",
        period="month",
    ),
    "filtered": periodic(
        "filtered_start", "select id, day, amount from $orders where amount > <<20 | 50>> or id = 1"
    )
    | periodic(
        "filtered", "select day, count(*) as n from {{ ref('m_filtered_start') }} group by 1", grain="day"
    ),
    "share": periodic(
        "share",
        "select id, day, amount * 100 // sum(amount) over (partition by date_trunc('<<month | quarter>>', day)) as share from $orders",
    ),
    "growth": periodic(
        "growth",
        """
        with months as (select date_trunc('month', day)::date as day, sum(amount) as amount from $orders group by 1)
        select later.day, later.amount - earlier.amount as growth
        from months later left join months earlier on earlier.day + interval <<1 | 2>> month = later.day
        """,
        lookback=1,
    ),
}

NOT_LOCAL = {
    "year_to_date": periodic(
        "year_to_date",
        "select id, day, sum(amount) over (partition by year(day) order by day, id) as amount from $orders",
    ),
    "previous": periodic(
        "previous",
        "select id, day, <<lag | lead>>(amount) over (partition by customer order by day, id) as amount from $orders",
        lookback=1,
    ),
    "latest": periodic(
        "latest",
        "select customer, day, amount from $orders qualify row_number() over (partition by customer order by day desc, id) = 1",
    ),
    "weekly": periodic(
        "weekly",
        "select date_trunc('week', day)::date as week, sum(amount) as amount from $orders group by 1",
        period="week",
        grain="day",
        lookback=7,
    ),
    "refunded": periodic(
        "refunded",
        "select id, o.day, o.amount - coalesce(r.amount, 0) as amount from $orders o left join $refunds r using (id)",
    ),
    "unrefunded": periodic(
        "unrefunded", "select id, day from $orders where id not in (select id from $refunds)"
    ),
    "by_shipping": periodic("by_shipping", "select id, shipped, amount from $orders", period="shipped"),
    "largest": periodic(
        "largest", "select id, day, amount from $orders order by amount desc, id limit <<5 | 8>>"
    ),
    "age": periodic("age", "select id, day, (select max(day) from $orders) - day as days from $orders"),
}

# A model that is incremental, or asks the database while it compiles, has no SQL that is known before it runs.
ANY_KIND = "materialized='<<table | incremental>>', unique_key='id'"

LOGIC = {
    "by_macro": {
        "macros/tax.sql": "{% macro tax(x) %}{{ x }} * {{ tax_rate() }}{% endmacro %}",
        "macros/tax_rate.sql": "{% macro tax_rate() %}<<2 | 3>>{% endmacro %}",
    }
    | model("by_macro", "select id, {{ tax('amount') }} as amount from $orders", ANY_KIND),
    "by_macro_value": {
        "macros/fee.sql": "{% macro fee() %}<<1 | 22>>{% endmacro %}",
        "macros/call_all.sql": "{% macro call_all(macros) %}{% for m in macros %}{{ m() }}{% endfor %}{% endmacro %}",
    }
    | model(
        "by_macro_value",
        "select id, {{ call_all([fee]) }} as fee from $orders {% if is_incremental() %} where true {% endif %}",
        "materialized='incremental', unique_key='id'",
    ),
    "by_dispatch": {
        "macros/bonus.sql": """
            {% macro bonus() %}{{ return(adapter.dispatch('bonus')()) }}{% endmacro %}
            {% macro default__bonus() %}<<1 | 2>>{% endmacro %}
        """,
        "macros/bonus_by_adapter.sql": "{% macro <<duckdb | postgres>>__bonus() %}<<30 | 40>>{% endmacro %}",
    }
    | model("by_dispatch", "select id, {{ bonus() }} as bonus from $orders", ANY_KIND),
    "by_var": {"@vars": "factor: <<2 | 3>>", "@--vars": "<<unused: 0 | factor: 7>>"}
    | model("by_var", "select id, amount * {{ var('factor') }} as amount from $orders", ANY_KIND),
    "by_environment": {"@environment": "SHOP_MARKUP: '<<1 | 5>>'"}
    | model(
        "by_environment", "select id, {{ env_var('SHOP_' ~ 'MARKUP') }} as markup from $orders", ANY_KIND
    ),
    "by_target": model("by_target", "select id, '{{ target.name }}' as built_on from $orders", ANY_KIND),
    "by_time_zone": {"@settings": "TimeZone: <<UTC | America/New_York | Asia/Tokyo>>"}
    | model(
        "by_time_zone", "select id, (day || ' 02:00:00+00')::timestamptz::date as local_day from $orders"
    ),
    "by_query": periodic(
        "by_query",
        """
        {% set orders %}$raw_orders{% endset %}
        {% set most = run_query('select <<max | sum>>(amount) from ' ~ orders)[0][0] if execute else 0 %}
        select id, day, {{ most }} - amount as gap from {{ orders }}
        """,
    ),
    "by_graph": {
        "models/graph_start.yml": "models: [{name: m_graph_start, config: {meta: {owner: <<ann | bob>>}}}]"
    }
    | model("graph_start", "select 1 as id")
    | model(
        "by_graph",
        "select 1 as id, '{{ graph.nodes['model.shop.m_graph_start'].config.meta.owner if execute }}' as owner",
        ANY_KIND,
    ),
}

HOOKS = {
    "post_hook": periodic(
        "post_hook",
        "{{ config(post_hook='update {{ this }} set amount = amount + <<1 | 2>>') }}\n"
        "select id, day, amount from $orders",
    ),
    "pre_hook": {"data/floor.csv": "amount\n<<10 | 60>>\n"}
    | model(
        "pre_hook",
        "select id, greatest(o.amount, f.amount) as amount from $orders o, floor_amount f",
        """pre_hook="create or replace temp table floor_amount as from read_csv('data/floor.csv')" """,
    ),
    "masked": {
        "macros/mask.sql": """
            {% macro mask() %}{% for column in model.columns.values() if column.meta.get('pii') %}
              update {{ this }} set {{ column.name }} = 'masked';
            {% endfor %}{% endmacro %}
        """,
        "models/masked.yml": "models: [{name: m_masked, columns: [{name: customer, meta: {pii: <<true | false>>}}]}]",
    }
    | model("masked", "select id, customer from $orders", "post_hook='{{ mask() }}'"),
    "header": {"data/step.csv": "v\n<<1 | 2>>\n"}
    | model(
        "header",
        "select id, amount + getvariable('step') as amount from $orders",
        """sql_header="set variable step = (select v * <<1 | 10>> from read_csv('data/step.csv'));" """,
    ),
    "database_macro": {
        "@on-run-start": "create or replace macro fx() as table select v * <<1 | 10>> as v from read_csv('data/fx.csv')",
        "data/fx.csv": "v\n<<1 | 2 | 3>>\n",
    }
    | model("database_macro", "select id, amount * v as amount from $orders, fx()"),
}

FILES = {
    "file": {"data/regions.csv": "customer,region\nann,<<east | west>>\nbob,north\n"}
    | model(
        "file",
        "select id, region from $orders left join read_csv('data/regions.csv') using (customer)",
        "materialized='<<table | view>>'",
    ),
    "asked_file": {"data/rate.csv": "v\n<<1 | 2 | 33>>\n"}
    | model(
        "asked_file",
        """select {{ run_query("select v from read_csv('data/rate.csv')")[0][0] if execute else 0 }} as v""",
    ),
    "later_file": {"data/later.csv": "v\n1\n<<2 | 3 | 44>>\n"}
    | model(
        "later_file",
        "select 1 as id, max(v)::bigint as v from {% if is_incremental() %} read_csv('data/later.csv') "
        "{% else %} read_csv('data/' || 'later.csv') {% endif %}",
        "materialized='incremental', unique_key='id'",
    ),
}

TESTS = {
    "generic_tests": periodic(
        "generic_tests", "select id, day, customer, nullif(amount % <<3 | 4>>, 0) as rest from $orders"
    )
    | {
        "models/generic_tests.yml": """
            models:
              - name: m_generic_tests
                columns:
                  - name: id
                    data_tests: [{unique: {name: t_unique_id}}]
                  - name: rest
                    data_tests:
                      - not_null: {name: t_has_rest, config: {severity: warn, where: "<<true | id > 8 | rest = 1>>"}}
                  - name: customer
                    data_tests:
                      - accepted_values:
                          name: t_known_customer
                          arguments: {values: [ann, bob, <<cy | cy, dee, eve>>]}
                          config: {severity: warn, warn_if: "<<!= 0 | != 1>>"}
        """
    },
    "test_by_macro": {"macros/most.sql": "{% macro most() %}<<50 | 90 | 1000>>{% endmacro %}"}
    | model("test_by_macro", "select id, amount from $orders")
    | warning("by_macro", "select * from {{ ref('m_test_by_macro') }} where amount > {{ most() }}"),
    "test_by_hook": {"@on-run-start": "create or replace macro is_valid(x) as x < <<50 | 90 | 1000>>"}
    | model("test_by_hook", "select id, amount from $orders")
    | warning("by_hook", "select * from {{ ref('m_test_by_hook') }} where not is_valid(amount)"),
    "test_by_file": {"data/barred.csv": "id\n<<1 | 2 | 9999>>\n"}
    | model("test_by_file", "select id from $orders")
    | warning(
        "by_file",
        "select id from {{ ref('m_test_by_file') }} semi join read_csv('data/barred.csv') using (id)",
    ),
    "test_of_two": model("test_of_two", "select id, amount from $orders")
    | warning(
        "of_two",
        "{{ config(enabled=<<true | false>>) }}\n"
        "select id from {{ ref('m_test_of_two') }} o join $refunds r using (id) where r.amount * <<2 | 5>> > o.amount",
    ),
}

PARTS = MATERIALIZATIONS | LOCAL | NOT_LOCAL | LOGIC | HOOKS | FILES | TESTS
