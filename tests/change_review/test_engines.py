"""The SQL of a comparison, on both engines."""

from decimal import Decimal

import pytest

from tests.change_review.pairs import changed_rows, column, compared, counts, rows
from tests.support import Space
from tests.trino.cluster import Cluster

LARGE = "9" * 36 + ".01"


@pytest.fixture(params=["duckdb", pytest.param("trino", marks=pytest.mark.trino)])
def database(request, duck, tmp_path):
    if request.param == "duckdb":
        yield duck
        return
    space = Space.of(tmp_path, {"models/m.sql": "select 1 as n"})
    Cluster.find().adopt(space)
    with space.warehouse.comparing() as (database, _):
        yield database


def test_rows_are_paired_measured_and_sampled(database):
    def table(values, type_):
        listed = f"k, v, cast(n as {type_}) as n, array[n] as list, 'x' as constant"
        return f"select {listed}, cast('{LARGE}' as decimal(38, 2)) as large from ({rows('k, v, n', values)})"

    nan = "cast('NaN' as double)"
    before = table(f"('a', {nan}, 1), (null, 2e0, 2), ('c', 4e0, 3)", "bigint")
    after = table(f"('a', {nan}, 1), (null, 3e0, 2), ('d', 4e0, 4)", "decimal(9, 2)")
    entry = compared(database, before, after, limit=2)
    assert (entry.key, counts(entry)) == (["k"], (1, 1, 1))
    assert changed_rows(entry) == {"k": 0, "v": 1, "n": 0, "list": 0, "constant": 0, "large": 0}
    assert [(row["change"], row["columns"]) for row in entry.sample] == [
        ("added", []),
        ("changed", ["v"]),
        ("removed", []),
    ]
    assert column(entry, "v").non_finite == {"values": [1, 1], "sum": [6, 7]}
    assert [column(entry, name).distinct_after for name in ("k", "list", "constant")] == [2, 3, 1]
    assert column(entry, "large").sum_after == Decimal("2" + "9" * 35 + "7.03")

    entry = compared(
        database, rows("k, v", "('a', 1), ('a', 2)"), rows("k, v", "('a', 3), ('a', 2), ('a', 2)"), limit=0
    )
    assert (entry.key, counts(entry)) == (None, (2, 1, 0))

    before, after = rows("k, v", "('a', 1), ('b', 1)"), rows("k, v", "('a', 2), ('a', 2), ('b', 2), ('b', 3)")
    entry = compared(database, before, after, keys=["k"], limit=0)
    assert (counts(entry), changed_rows(entry)) == ((3, 1, 1), {"k": 0, "v": None})
