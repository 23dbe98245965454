"""Small projects over public files, as they were published."""

import shutil

from tests.support import Space, failed, shared


def project(tmp_path, landing, files):
    for table, name in landing.items():
        (tmp_path / "landing" / table).mkdir(parents=True)
        shutil.copyfile(shared(f"real/{name}"), tmp_path / "landing" / table / name)
    tables = ", ".join(f"{{name: {table}}}" for table in landing)
    return Space.of(
        tmp_path, {"models/sources.yml": f"sources: [{{name: landing, tables: [{tables}]}}]"} | files
    )


def test_meter_swaps_block_until_they_are_waived(tmp_path):
    files = {
        "models/used.sql": """
            with readings as (select distinct "user key" as meter, date, consumption from {{ source('landing', 'meters') }})
            select meter, date, consumption - lag(consumption) over (partition by meter order by date, consumption) as m3
            from readings
        """,
        "models/used.yml": "models: [{name: used, columns: [{name: m3, data_tests: [no_negative]}]}]",
    }
    space = project(tmp_path, {"meters": "swm_trialA_SanJoan.csv"}, files)
    [check] = [check for check in space.run().checks if check.blocking]
    assert (check.name, check.rows) == ("no_negative", 30)
    assert not (tmp_path / "warehouse.duckdb").exists()

    space.publish(accept=["no_negative"], reason="meters were swapped")
    assert space.rows("select count(*) from used") == [(1179,)]
    assert space.rows('select "check", reason from weir_ledger.waivers') == [
        ("no_negative", "meters were swapped")
    ]

    space.write("landing/meters/later.csv", "user key;date;consumption\nnew;2018-01-01;5\nnew;2018-04-01;9\n")
    space.publish()
    space.write("landing/meters/latest.csv", "user key;date;consumption\nnew;2018-07-01;2\n")
    assert space.run().outcome == "blocked"


def test_hourly_readings_add_up_by_month(tmp_path):
    files = {
        "models/monthly.sql": """
            {{ config(meta={'weir': {'period': 'month'}}) }}
            select date_trunc('month', "Date") as month, sum(rise) as m3
            from (
                select "Date", "GLOBAL.Volume1" - lag("GLOBAL.Volume1") over (order by "Date", _row) as rise
                from {{ source('landing', 'hourly') }}
            )
            group by 1
        """,
    }
    space = project(tmp_path, {"hourly": "L37-0812-m1.csv"}, files)
    built = space.publish().built["monthly"]
    assert (built[0], built[-1], len(built)) == ("2019-07", "2020-06", 12)
    assert space.rows("select sum(m3) from monthly") == [(343736,)]


def test_orders_and_payments_with_no_weir_settings(tmp_path):
    files = {
        "models/orders.sql": """
            select o.id, o.status, sum(p.amount) as cents
            from {{ source('landing', 'orders') }} o left join {{ source('landing', 'payments') }} p on p.order_id = o.id
            group by all
        """,
        "models/orders.yml": "models: [{name: orders, columns: [{name: id, data_tests: [unique, not_null]}]}]",
    }
    space = project(tmp_path, {"orders": "raw_orders.csv", "payments": "raw_payments.csv"}, files)
    result = space.publish()
    assert failed(result) == {}
    assert {"unique_orders_id", "not_null_orders_id"} <= {check.name for check in result.checks}
    assert space.rows("select count(*), sum(cents) from orders") == [(99, 167200)]
