from datetime import UTC, datetime

from orchestration.landing.checks import input_check_specs

HEAD = "meter,period,place,volume,count\n"


def month(number, head=HEAD, extra=""):
    return f"{number}.csv", head + "".join(f"{meter},2026-0{number},n,1.5,1\n" for meter in "abc") + extra


def test_a_renamed_column_blocks_its_period_and_the_rename_is_suggested(readings):
    readings.put(*month(1)).put(*month(2, HEAD.replace("count", "count_value")))
    failed = readings.failed()
    assert set(failed) == {"missing_columns", "unexpected_columns"}
    assert [(f.period, f.rows) for f in failed["missing_columns"].blocking] == [("2026-02", 3)]
    assert "rename: {count_value: count}" in failed["unexpected_columns"].failures[0].detail
    assert not failed["unexpected_columns"].blocking
    readings.declare(readings.spec.columns, period="period", rename={"count_value": "count"})
    assert readings.failed() == {}


def test_undeclared_columns_are_kept_and_judged_by_the_other_files(landing):
    table = landing({"a": "int"}).put("1.csv", "a,b\n1,x\n").put("2.csv", "a,b\n2,y\n")
    assert table.failed() == {}
    assert set(table.put("3.csv", "a,b,note\n3,z,n\n").failed()) == {"unexpected_columns"}
    failed = table.put("3.csv", "a\n3\n").failed()
    assert set(failed) == {"missing_columns"}
    assert not failed["missing_columns"].blocking
    table.declare({"a": "int", "b": "text"}, optional=["b"])
    assert table.failed() == {}


def test_numbers_as_text_in_a_typed_format_warn(readings):
    row = "select 'a' as meter, '2026-02' as period, 'n' as place, 1.5 as volume, '1' as count"
    failed = readings.put(*month(1)).parquet("2.parquet", row).failed()
    assert [(name, r.severity, r.periods) for name, r in failed.items()] == [
        ("type_drift", "warn", ["2026-02"])
    ]
    assert readings.values("count") == [1] * 4


def test_an_inferred_column_that_turns_to_text_is_drift(landing):
    table = landing().put("1.csv", "a,id\n1,01\n").put("2.csv", "a,id\n2.5,10\n")
    assert table.failed() == {}
    assert "3.csv" in table.put("3.csv", "a,id\nn/a,02\n").failed()["type_drift"].failures[0].detail


def test_identical_and_conflicting_duplicates_are_told_apart(readings):
    readings.put(*month(1, extra="a,2026-01,n,1.5,1\n" * 2)).put(*month(2))
    failed = readings.put("late.csv", HEAD + "b,2026-02,n,9,1\n,2026-02,n,1,1\n,2026-02,n,1,1\n").failed()
    assert {name: [(f.period, f.rows, f.sample) for f in r.failures] for name, r in failed.items()} == {
        "duplicate_keys_identical": [("2026-01", 2, [{"meter": "a", "period": "2026-01"}])],
        "duplicate_keys_conflicting": [("2026-02", 1, [{"meter": "b", "period": "2026-02"}])],
    }
    assert not any(result.blocking for result in failed.values())


def test_untouched_periods_keep_their_findings_without_a_scan(readings):
    before = readings.put(*month(1, extra="a,2026-01,n,1.5,1\n")).failed()
    queries = []
    after = readings.put(*month(2)).failed(fetch=lambda sql: queries.append(sql) or readings.fetch(sql))
    assert after == before
    assert queries
    assert not any("1.csv" in query for query in queries)
    assert readings.put(*month(1)).failed() == {}


def test_a_key_without_the_period_is_compared_across_periods(landing):
    table = landing(period="period", key=["meter"]).put(*month(1))
    assert table.failed() == {}
    assert table.put(*month(2)).failed()["duplicate_keys_conflicting"].rows == 3
    assert table.put("1.csv", HEAD).failed() == {}


def test_a_source_raises_lowers_or_drops_a_check(readings):
    levels = {"duplicate_keys_identical": "error", "quarantined_share": "warn", "type_drift": "ignore"}
    readings.declare(readings.spec.columns, period="period", key=["meter", "period"], severity=levels)
    failed = readings.put(*month(1, extra="a,2026-01,n,1.5,1\nd,2026-01,n,x,1\n")).failed()
    assert {name: bool(result.blocking) for name, result in failed.items()} == {
        "duplicate_keys_identical": True,
        "quarantined_share": False,
    }
    assert [c.name for c in input_check_specs(readings.spec)] == [result.name for result in readings.results]
    assert "type_drift" not in [result.name for result in readings.results]


def test_quarantined_rows_block_above_the_allowed_share(readings):
    bad = "d,2026-01,n,x,1\n"
    (first,) = readings.put(*month(1, extra=bad)).failed()["quarantined_share"].blocking
    assert (first.period, first.rows, first.observed) == ("2026-01", 1, "25.00%")
    readings.declare(readings.spec.columns, period="period", max_quarantined_share=0.25)
    assert not readings.failed()["quarantined_share"].blocking
    (second,) = readings.put(*month(1, extra=bad * 2)).failed()["quarantined_share"].blocking
    assert second.fingerprint != first.fingerprint


def test_freshness(landing):
    rule = {"warn_after": {"count": 12, "period": "hour"}, "error_after": {"count": 2, "period": "day"}}
    table = landing({"loaded": "timestamp"}, freshness=rule | {"loaded_at_field": "loaded"})
    assert table.failed() == {}
    table.put("a.csv", "loaded\n2026-07-01 00:00:00\n")
    assert table.failed(datetime(2026, 7, 1, 11, tzinfo=UTC)) == {}
    assert not table.failed(datetime(2026, 7, 2, tzinfo=UTC))["source_freshness"].blocking
    assert table.failed(datetime(2026, 7, 4, tzinfo=UTC))["source_freshness"].blocking
    table.declare(freshness=rule | {"loaded_at_field": "absent"})
    assert "absent" in table.failed()["source_freshness"].unknown
