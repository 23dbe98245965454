"""What pandas and BigQuery write into Parquet, and DuckDB alone would lose."""

from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from orchestration.runs.apply import apply
from tests.transforms.support import transform_of

BIGNUMERIC = pyarrow.decimal256(76, 38)
INSTANT = datetime(2026, 6, 30, 22, 30, tzinfo=UTC)


def parquet(values, kind):
    return lambda path: pyarrow.parquet.write_table(pyarrow.table({"v": pyarrow.array(values, kind)}), path)


def applied(landed, kind):
    spec, out = {"model": {"fields": [{"name": "v", "type": kind}]}}, landed.folder.parent / "out"
    apply(transform_of(spec), [str(landed.folder / "a.parquet")], out)
    return pyarrow.parquet.read_table(out / "accepted.parquet")["v"].to_pylist()


def test_a_decimal_of_more_than_38_digits_keeps_its_value(landing):
    values = [Decimal("123456789012345678.12"), None, Decimal(0), Decimal("100.125")]
    landed = landing(decimal=",").put("a.parquet", parquet(values, BIGNUMERIC))
    assert landed.sync().values("v") == applied(landed, "decimal(38,9)") == values


def test_such_a_decimal_in_a_list_warns(landing):
    landed = landing().put("a.parquet", parquet([[Decimal(1)]], pyarrow.list_(BIGNUMERIC)))
    assert "may round them" in landed.failed()["uncertain_reading"].detail


@pytest.mark.parametrize(("unit", "zone"), [("us", "Europe/Berlin"), ("ns", "+02:00")])
def test_an_instant_gives_the_day_in_the_zone_that_it_was_written_in(landing, unit, zone):
    landed = landing({"v": "date"}).put("a.parquet", parquet([INSTANT], pyarrow.timestamp(unit, zone)))
    assert landed.failed() == {}
    assert landed.values("v") == applied(landed, "date") == [date(2026, 7, 1)]
    landed.spec = replace(landed.spec, zone="UTC")
    assert landed.sync().values("v") == [date(2026, 6, 30)]
    landed.declare({"v": "varchar"}, period="v")
    assert landed.sync().values("v") == ["2026-07"]
    landed.declare(period="v")
    assert "stored in UTC" in landed.failed()["uncertain_reading"].detail
    assert landed.rows("epoch(v)") == [(INSTANT.timestamp(),)]
