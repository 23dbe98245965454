"""`source.load_mode`, change feeds and the `lineage` columns, over several runs."""

import pytest

from orchestration.errors import WeirError
from tests.transforms.support import applied, contract, refusal, values

FIELDS = {"id": "int", "day": "date"}
FEED = {"load_mode": "cdc", "cdc_op_field": "op", "cdc_delete_values": ["D"], "cdc_timestamp_field": "day"}


def row(id_, day, **more):
    return {"id": id_, "day": f"2026-07-0{day}"} | more


def test_each_row_is_read_once_with_ties_and_repeats_and_a_late_one_is_reported(tmp_path):
    spec = contract(FIELDS, source={"load_mode": "incremental", "watermark_field": "day"})
    first = [row(1, 1, n=10), row(2, 2, n=10), row(2, 2, n=10)]
    applied(spec, tmp_path, first)
    # The input also gains a column, and its integers become floats.
    result, tables = applied(spec, tmp_path, [*first, row(2, 2, n=10), row(3, 2, n=0.5, new="x"), row(4, 1)])
    assert values(tables["accepted"], "id") == [2, 3]
    assert values(tables["target"], "id") == [1, 2, 2, 2, 3]
    assert "were not read: 1." in result.notes[-1]
    spec["source"]["lookback"] = "3d"
    result, tables = applied(spec, tmp_path, [*first, row(3, 2, n=0.5, new="x"), row(4, 1)])
    assert (values(tables["accepted"], "id"), result.rows_target, result.notes) == ([4], 6, [])


def test_an_append_without_its_watermark_stops(tmp_path):
    applied(contract(FIELDS, materialization={"strategy": "append"}), tmp_path, [row(1, 1)])
    spec = contract(FIELDS, source={"load_mode": "incremental", "watermark_field": "day"})
    with pytest.raises(WeirError, match="rows would be repeated"):
        applied(spec, tmp_path, [row(1, 1)])


def test_with_nothing_to_tell_new_rows_by_the_input_is_read_whole_and_a_note_says_so(tmp_path):
    spec = contract(FIELDS, source={"load_mode": "incremental"})
    applied(spec, tmp_path, [row(1, 1)])
    result, tables = applied(spec, tmp_path, [row(1, 1), row(2, 1)])
    assert values(tables["target"], "id") == [1, 2]
    assert "each run reads all of it" in result.notes[0]


CHANGES = [row(1, 1, op="I"), row(2, 1, op="I"), row(3, 1, op="I"), row(3, 2, op="D")]
MORE_CHANGES = [row(1, 3, op="D"), row(2, 4, op="U"), row(2, 3, op="D"), row(3, 3, op="I"), row(4, 3, op="D")]


def test_a_change_feed_removes_each_key_whose_last_change_is_a_delete(tmp_path):
    spec = contract(
        {"id": "int"}, source=FEED, primary_key="id", schema_policy={"unknown_fields": "quarantine"}
    )
    assert values(applied(spec, tmp_path, CHANGES)[1]["target"], "id") == [1, 2]
    assert values(applied(spec, tmp_path, CHANGES + MORE_CHANGES)[1]["target"], "id", "op") == [
        (2, "U"),
        (3, "I"),
    ]


def test_a_soft_delete_marks_the_row(tmp_path):
    soft = {"soft_delete_column": "gone", "soft_delete_time_column": "at", "soft_delete_reason_column": "why"}
    spec = contract(FIELDS | {"gone": "boolean"}, source=FEED, primary_key="id", materialization=soft)
    applied(spec, tmp_path, CHANGES)
    deleted = (True, "2026-07-03T00:00:00", "cdc_delete_signal")
    assert values(applied(spec, tmp_path, MORE_CHANGES)[1]["target"], "id", "gone", "at", "why") == [
        (1, *deleted),
        (2, None, None, None),
        (3, None, None, None),
        (4, *deleted),
    ]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"source": {"load_mode": "streaming"}}, "Unknown load_mode 'streaming'"),
        ({"source": {"load_mode": "cdc"}}, "needs both `cdc_op_field`"),
        ({"source": {"lookback": "3d"}}, "`lookback` needs `load_mode"),
        ({"source": FEED, "materialization": {"strategy": "append"}}, "A change feed is merged"),
        (
            {"source": {"load_mode": "incremental"}, "materialization": {"strategy": "overwrite"}},
            "newest rows alone",
        ),
        ({"source": {"load_mode": "incremental", "watermark_field": "dya"}}, "Unknown column 'dya'"),
        ({"materialization": {"soft_delete_column": "gone"}}, "Nothing would fill 'gone'"),
    ],
)
def test_a_way_of_loading_that_cannot_work_is_refused(keys, cause):
    assert cause in refusal(contract({"id": "int"}, **keys)).cause


def test_provenance_changes_only_with_its_row_and_a_key_keeps_its_first_time(tmp_path):
    lineage = {
        "enabled": True,
        "run_id_column_name": "run",
        "capture_created_by": False,
        "preserve_upstream": "run",
    }
    spec = contract(FIELDS, lineage=lineage, primary_key="id", materialization={"strategy": "merge"})
    spec |= {"info": {"title": "Test", "domain": "sales"}, "schema_policy": {"unknown_fields": "quarantine"}}
    before, after = (
        sorted(applied(spec, tmp_path, [row(1, 1, run="up"), row(2, day, run="up")])[1]["target"], key=repr)
        for day in (1, 2)
    )
    assert after[0] == before[0]
    assert {name for name in after[1] if after[1][name] != before[1][name]} == {
        "day",
        "run",
        "_lakelogic_processed_at",
    }
    assert {
        name: value for name, value in after[0].items() if name != "run" and not name.endswith("_at")
    } == row(1, 1) | {
        "_upstream_run": "up",
        "_lakelogic_source": "rows.jsonl",
        "_lakelogic_contract_name": "spec.yaml",
        "_lakelogic_domain": "sales",
    }
