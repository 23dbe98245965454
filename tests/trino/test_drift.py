"""The drift check of an Iceberg table, whose profiles are aggregated in the engine."""

import pytest

from tests.warehouse.shop import Shop

pytestmark = pytest.mark.trino

DAYS = """
    select date_add('day', d, date '2026-03-02') as day, d * 100000 + i as order_id,
        element_at(array['north', 'south', 'east'], (i * 7 + d) % 3 + 1) as region, i % 2 = 0 as is_paid,
        cast((8 + (i * 37 + d * 11) % 900 / 100e0) * {factor} as decimal(12, 2)) as amount
    from unnest(sequence({first}, {last})) days (d), unnest(sequence(1, 9000)) lines (i) where i <= 8500 + d * 13 % 400
"""


def test_it_warns_of_a_changed_unit_and_of_a_day_sent_twice(cluster, tmp_path):
    def found():
        (check,) = (check for check in shop.publish().checks if check.name == "drift")
        assert not check.unknown and not check.learning
        return {failure.period: failure.detail for failure in check.failures}

    with cluster.tidied():
        raw = cluster.new_schema()
        files = {
            "models/sources.yml": f"sources: [{{name: raw, schema: {raw}, tables: [{{name: sales, config: {{event_time: day}}}}]}}]",
            "models/revenue.sql": "select region, sum(amount) as total from {{ source('raw', 'sales') }} group by 1",
        }
        shop = Shop.on(cluster, tmp_path / "shop", files)
        cluster.rows(f"create schema {raw}")
        cluster.rows(f"create table {raw}.sales as {DAYS.format(first=0, last=10, factor=1)}")
        cluster.rows(f"insert into {raw}.sales {DAYS.format(first=11, last=11, factor=100)}")
        first = found()
        assert list(first) == ["2026-03-13"]
        assert (
            first["2026-03-13"].startswith("amount: the median is 1,2")
            and "revenue.total" in first["2026-03-13"]
        )

        twice = DAYS.format(first=12, last=12, factor=1)
        cluster.rows(f"insert into {raw}.sales {twice} union all {twice}")
        assert list(found()) == ["2026-03-14", "2026-03-13"]
