from orchestration.runs.change_review.results import RowChanges
from orchestration.runs.diff import diff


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
