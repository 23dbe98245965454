"""After a delivery, a model with periods holds what its query gives over whole parents.

In the first delivery each query looks local: a recent period built alone equals that period of the whole.
"""

from datetime import date, timedelta

import duckdb
import pytest

from orchestration.core import periods
from orchestration.core.json_values import jsonable
from tests.support import Space

SOURCES = """
    sources:
      - name: landing
        tables:
          - name: sales
            config: {meta: {weir: {period: day, grain: day}}}
            columns: [{name: day, data_type: date}, {name: amount, data_type: int}]
          - name: orders
            config: {meta: {weir: {period: day}}}
            columns:
              - {name: id, data_type: int}
              - {name: customer, data_type: varchar}
              - {name: day, data_type: date}
              - {name: shipped, data_type: date}
              - {name: amount, data_type: int}
          - name: refunds
            config: {meta: {weir: {period: day}}}
            columns: [{name: id, data_type: int}, {name: day, data_type: date}, {name: amount, data_type: int}]
"""
MODELS = {
    "monthly": (
        {"period": "month"},
        "select date_trunc('month', day)::date as month, sum(amount) as amount from {orders} group by 1",
    ),
    "year_to_date": (
        {"period": "day"},
        "select id, day, sum(amount) over (partition by year(day) order by day) as amount from {orders}",
    ),
    "lag_over_gaps": (
        {"period": "day", "lookback": 1},
        "select id, day, lag(amount) over (partition by customer order by day) as amount from {orders}",
    ),
    "latest_row": (
        {"period": "day"},
        "select id, day, amount from {orders} qualify row_number() over (partition by id order by day desc) = 1",
    ),
    "weekly": (
        {"period": "week", "grain": "day", "lookback": 7},
        "select date_trunc('week', day)::date as week, sum(amount) as amount from {sales} group by 1",
    ),
    "later_refund": (
        {"period": "day"},
        "select id, o.day, o.amount - coalesce(r.amount, 0) as amount from {orders} o left join {refunds} r using (id)",
    ),
    "by_another_column": ({"period": "shipped"}, "select id, shipped, amount from {orders}"),
    "age": ({"period": "day"}, "select id, day, {last_day} - day as days from {orders}"),
}
ASKED_LAST_DAY = (
    """date '{{ run_query("select max(day) from " ~ source('landing', 'orders'))[0][0] if execute }}'"""
)

ORDERS = "id,customer,day,shipped,amount\n"
MONTHS = periods.between("2025-06", "2026-02", "month")
FIRST = {
    "sales/1.csv": "day,amount\n" + "".join(f"{date(2026, 6, 1) + timedelta(n)},10\n" for n in range(24)),
    "orders/1.csv": ORDERS
    + "".join(f"{n},regular,{month}-10,{month}-12,100\n" for n, month in enumerate(MONTHS, 1))
    + "50,rare,2025-07-20,2025-07-22,70\n",
    "refunds/1.csv": "id,day,amount\n2,2025-07-15,5\n",
}
SECOND = {
    "sales/2.csv": "day,amount\n2026-06-25,5000\n",
    "orders/2.csv": ORDERS + "60,rare,2026-03-05,2026-03-06,30\n1,regular,2026-03-11,2025-08-01,150\n",
    "refunds/2.csv": "id,day,amount\n4,2026-03-15,40\n",
}
TABLES = ("sales", "orders", "refunds")


@pytest.fixture
def delivered_twice(build_once):
    def build(folder):
        names = {table: f"{{{{ source('landing', '{table}') }}}}" for table in TABLES}
        models = {
            f"models/{name}.sql": f"{{{{ config(meta={ {'weir': settings} }) }}}}\n"
            + sql.format(last_day=ASKED_LAST_DAY, **names)
            for name, (settings, sql) in MODELS.items()
        }
        space = Space.of(folder, models | {"models/sources.yml": SOURCES})
        for delivery in (FIRST, SECOND):
            for path, text in delivery.items():
                space.write(f"landing/{path}", text)
            space.publish()

    return build_once("delivered_twice", build)


@pytest.mark.parametrize("model", MODELS)
def test_a_model_equals_its_query_over_whole_parents(delivered_twice, model):
    files = {table: f"read_csv('{delivered_twice.root}/landing/{table}/*.csv')" for table in TABLES}
    whole = MODELS[model][1].format(last_day="date '2026-03-11'", **files)
    with duckdb.connect() as connection:
        expected = [
            tuple(jsonable(row)) for row in connection.execute(f"from ({whole}) order by all").fetchall()
        ]
    assert delivered_twice.rows(f"from {model} order by all") == expected


def test_a_local_model_is_still_built_by_period(delivered_twice):
    assert delivered_twice.warehouse.history()[-1].built["monthly"] == ["2026-03"]
