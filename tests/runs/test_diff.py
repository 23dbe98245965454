import pytest

from orchestration.engines.duckdb.database import DuckDatabase
from orchestration.runs.diff import diff
from orchestration.runs.row_diff import RowChanges, compare_rows


def test_a_blocked_candidate_is_compared_by_period_with_its_cause(meters):
    meters.write("landing/corrections/a.csv", "subscriber,period,new_index\nA001,2026-07,1\n")
    meters.write(
        "landing/readings/2027-01.csv", "subscriber,period,region,type,index,unit\nNEW,2027-01,east,,1,m3\n"
    )
    assert meters.run().outcome == "blocked"
    changes = {
        entry.model: entry
        for entry in diff(meters.warehouse, meters.warehouse.published(), meters.warehouse.blocked(), 20)
    }
    assert changes["consumption"].periods == [
        RowChanges("2026-07", changed=1),
        RowChanges("2026-08", changed=1),
    ]
    assert changes["screened"].periods == [RowChanges("2027-01", added=1)]
    assert (changes["screened"].cause, changes["screened"].sources) == ("data", ["landing.readings"])

    text = meters.weir("diff", "--candidate").out
    assert "~ raw_rows 2400 -> 2401" in text
    assert "+ subscriber=A001, period=2026-07, new_index=1.000" in text
    assert "was never published" in meters.weir("diff", "1", "7", status=2).err


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("('a', 1.0), ('b', 2.0)", "('a', 1.5), ('c', 2.0)", RowChanges("", 1, 1, 1)),
        ("('a', 1.0)", "('a', 1.0), ('a', 1.0)", RowChanges("", added=1)),
        ("(null, 0.0), ('b', 1.0)", "(null, null), ('b', 1.0)", RowChanges("", changed=1)),
    ],
)
def test_rows_are_paired_by_a_key_where_there_is_one(tmp_path, before, after, expected):
    with DuckDatabase(tmp_path / "d.duckdb", read_only=False) as database:
        database.create("main", "before", f"from (values {before}) t(k, v)")
        database.create("main", "after", f"from (values {after}) t(k, v)")
        _, counts, values = compare_rows(database, ('"before"', '"after"'), None, {"k"}, 20)
    assert counts == [expected]
    assert {(value["after"] or value["before"])["k"] for value in values} == {"***"}
