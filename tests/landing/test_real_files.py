"""Public files, as their publishers saved them."""

from datetime import date

import pytest

from tests.support import shared


@pytest.mark.parametrize(
    ("name", "select", "expected"),
    [
        (
            "L37-0812-m1.csv",
            'count(*), min(date), max(date), max("GLOBAL.Volume1") - min("GLOBAL.Volume1")',
            (8720, date(2019, 7, 1), date(2020, 6, 30), 343736),
        ),
        (
            "swm_trialA_SanJoan.csv",
            'count(*), count(distinct ("user key", date, consumption)), count(distinct "user key")',
            (1274, 1179, 15),
        ),
        ("raw_orders.csv", "count(*), min(order_date), min(status)", (99, date(2018, 1, 1), "completed")),
        ("raw_payments.csv", "count(*), typeof(min(amount))", (113, "BIGINT")),
        ("flights.parquet", "count(*), count(distinct day)", (336776, 365)),
    ],
)
def test_a_published_file_lands_with_no_settings(landing, name, select, expected):
    table = landing().put(name, lambda path: path.symlink_to(shared(f"real/{name}")))
    assert table.failed() == {}
    assert table.fetch(f"select {select} from landing.readings") == [expected]
