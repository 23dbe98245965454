"""The table is a function of the folder, and only what changed is read."""

import json
import os
import time

import duckdb
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from orchestration.errors import WeirError
from orchestration.landing import files
from orchestration.landing.delivery import SAMPLE_ROWS
from orchestration.landing.read import folder_columns, read_file
from orchestration.landing.spec import TableSpec
from orchestration.landing.sync import sync_table

HEAD = "meter,period,place,volume,count\n"


def test_an_empty_folder_is_an_empty_typed_table(readings):
    assert readings.failed() == {}
    assert list(readings.types().values()) == ["VARCHAR", "VARCHAR", "VARCHAR", "DOUBLE", "INTEGER"]
    assert readings.rows() == readings.quarantined() == []


def test_only_changed_files_are_read(readings):
    readings.put("a.csv", HEAD + "1,2026-01,n,1,1\n").put(
        "b.csv", HEAD + "1,2026-02,n,1,1\n2,2026-02,n,x,1\n"
    )
    assert readings.sync().touched is None
    assert readings.sync().touched == set()

    readings.put("b.csv", HEAD + "1,2026-03,n,1,1\n")
    hashes = files.scan(readings.folder, readings.folder.parent / "cache.json")
    (readings.folder / "a.csv").unlink()  # reading it again would fail
    synced = sync_table(
        readings.con, readings.spec, readings.folder, hashes, readings.records,
        schema="landing", table="readings", progress=print,
    )  # fmt: skip
    assert synced.touched == {"2026-02", "2026-03"}
    assert readings.values("period") == ["2026-01", "2026-03"]
    assert readings.quarantined() == []

    readings.records = synced.records
    assert readings.sync().touched == {"2026-01"}
    assert readings.values("period") == ["2026-03"]


def test_a_new_declaration_or_a_lost_table_reads_everything_again(landing):
    table = landing().put("a.csv", "a,b\n1,2\n").sync()
    table.declare({"b": "varchar"})
    assert table.sync().rows() == [("2", 1, 1)]
    table.con.execute("drop table landing.readings")
    assert table.sync().rows() == [("2", 1, 1)]


CONTENTS = [
    None,
    "period,v\n2026-01,1\n",
    "V,period\n1.5,2026-02\n",
    "period,v,w\n2026-01,007,2026-01-01\n",
    "period,w\nnever,\n2026-03,2026-01-01 10:00:00\n",
    "period,v\n" + "2026-04,1\n" * SAMPLE_ROWS * 3 + "2026-04,x\n",
]


@settings(max_examples=12, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(range(len(CONTENTS)))), min_size=3, max_size=6)
)
def test_any_order_of_deliveries_ends_where_one_load_would(landing, steps):
    stepwise, at_once = (landing(period="period", key=["period", "v"]) for _ in range(2))
    for name, index in steps:
        for table in (stepwise, at_once):
            table.put(f"{name}.csv", CONTENTS[index] or (lambda path: path.unlink(missing_ok=True)))
        stepwise.failed()
        stepwise.records = json.loads(json.dumps(stepwise.records))
    assert at_once.failed() == stepwise.failed()
    assert at_once.records == stepwise.records
    assert list(at_once.types().items()) == list(stepwise.types().items())
    assert (at_once.rows("*"), at_once.quarantined("*")) == (stepwise.rows("*"), stepwise.quarantined("*"))


def test_row_numbers_follow_the_file_when_it_is_read_in_parallel(landing):
    table = landing()
    table.con.execute("set threads = 4")
    table.parquet("a.parquet", "select range + 1 as n from range(300000)")
    table.put("b.csv", "n,pad\n" + "".join(f"{n},{'x' * 120}\n" for n in range(1, 300001))).sync()
    assert table.fetch("select count(*), count_if(n <> _row) from landing.readings") == [(600000, 0)]


def test_scan_sees_a_rewrite_that_keeps_the_size_and_the_date(tmp_path):
    (path := tmp_path / "a.csv").write_text("a\n1\n")
    time.sleep(0.03)
    before, status = files.scan(tmp_path, tmp_path / ".cache"), path.stat()
    assert files.scan(tmp_path, tmp_path / ".cache") == before
    path.write_text("a\n2\n")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert files.scan(tmp_path, tmp_path / ".cache") != before
    assert files.scan(tmp_path / "absent", tmp_path / ".cache") == {}


def test_read_file_gives_rows_and_rejects_without_a_table(tmp_path):
    (path := tmp_path / "a.csv").write_text("id;n\n01;1\n02;x\n")
    con, spec = duckdb.connect(), TableSpec("input", {"n": "int", "absent": "date"})
    with read_file(con, path, spec) as rows:
        assert (rows.columns, rows.missing) == (
            {"id": "VARCHAR", "n": "INTEGER", "absent": "DATE"},
            ["absent"],
        )
        assert con.execute(f"from {rows.relation}").fetchall() == [("01", 1, None, 1)]
        assert con.execute(f"select _row, raw from {rows.rejected}").fetchall() == [(2, "02;x")]
    assert folder_columns(con, tmp_path, ["a.csv"], spec) == rows.columns


@pytest.mark.parametrize(
    ("columns", "chosen", "message"),
    [
        ({}, {"seperator": ";"}, "Did you mean 'separator'"),
        ({}, {"grain": "week"}, "month or day"),
        ({}, {"encoding": "rot13"}, "name of an encoding"),
        ({}, {"severity": {"type_drif": "error"}}, "Did you mean 'type_drift'"),
        ({}, {"severity": {"type_drift": "fatal"}}, "error, warn or ignore"),
        ({"p": "int"}, {"period": "p"}, "varchar, date or timestamp"),
        ({"a": "integr"}, {}, "not a DuckDB type"),
    ],
)
def test_a_bad_declaration_is_refused(landing, columns, chosen, message):
    with pytest.raises(WeirError, match=message):
        landing(columns, **chosen).sync()
