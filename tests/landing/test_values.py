"""Types, marks and date orders: settled from the whole column or a setting, or refused."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from orchestration.errors import WeirError
from orchestration.landing.delivery import SAMPLE_ROWS
from tests.landing.formats import column


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (["1", "-20"], "BIGINT", [1, -20]),
        (["1", "007"], "VARCHAR", ["1", "007"]),
        (["+4930123"], "VARCHAR", ["+4930123"]),
        (["555 123 456"], "VARCHAR", ["555 123 456"]),
        (["12345678901234567890"], "VARCHAR", ["12345678901234567890"]),
        (["12E345"], "VARCHAR", ["12E345"]),
        (["1", "n/a"], "VARCHAR", ["1", "n/a"]),
        (["1 234", "5"], "BIGINT", [1234, 5]),
        (["1.234"], "DOUBLE", [1.234]),
        (["1,234", "0,5"], "DOUBLE", [1.234, 0.5]),
        (["1,234", "0.5"], "DOUBLE", [1234, 0.5]),
        (["1.234", "0,5"], "DOUBLE", [1234, 0.5]),
        (["1,234", "1,234,567"], "DOUBLE", [1234, 1234567]),
        (["12,34,567.5", "−2"], "DOUBLE", [1234567.5, -2]),
        (["TRUE", "false"], "BOOLEAN", [True, False]),
        (["0:05:36", "1:30 PM"], "TIME", [time(0, 5, 36), time(13, 30)]),
        (["1/07/2019", "13/07/2019"], "DATE", [date(2019, 7, 1), date(2019, 7, 13)]),
        (["1/07/2019", "1/13/2019"], "DATE", [date(2019, 1, 7), date(2019, 1, 13)]),
        (["03/03/2019"], "DATE", [date(2019, 3, 3)]),
        (["31 Jan 2024", "Sept 3, 2024"], "DATE", [date(2024, 1, 31), date(2024, 9, 3)]),
        (
            ["13.07.2019 8:05", "2019-07-14"],
            "TIMESTAMP",
            [datetime(2019, 7, 13, 8, 5), datetime(2019, 7, 14)],
        ),
        (
            ["2026-01-01T00:30:00.25+02:00"],
            "TIMESTAMP WITH TIME ZONE",
            [datetime(2025, 12, 31, 22, 30, 0, 250000, UTC)],
        ),
        (
            ["1.2.2026 8:00 -0130", "13.2.2026 8:00 UTC"],
            "TIMESTAMP WITH TIME ZONE",
            [datetime(2026, 2, 1, 9, 30, tzinfo=UTC), datetime(2026, 2, 13, 8, tzinfo=UTC)],
        ),
        ([""], "VARCHAR", [None]),
    ],
)
def test_inference(landing, values, kind, expected):
    table = landing().put("a.csv", column(*values)).sync()
    assert (table.types()["v"], table.values("v")) == (kind, expected)


@pytest.mark.parametrize(
    ("content", "setting", "choice", "expected"),
    [
        (column("1,234"), "decimal", ".", [1234]),
        (column("1,234"), "decimal", ",", [1.234]),
        (column("1.234", "17", separator=";"), "decimal", ",", [1234, 17]),
        (column("1,5", "1.5"), "decimal", ",", [1.5]),
        (column("01/02/2026"), "date_order", "dmy", [date(2026, 2, 1)]),
        (column("01/02/2026"), "date_order", "mdy", [date(2026, 1, 2)]),
        (column("13/02/2026", "02/13/2026"), "date_order", "dmy", [date(2026, 2, 13)]),
        ("k,v\nx,Ťap\n".encode("cp1250"), "encoding", "cp1250", ["Ťap"]),
    ],
)
def test_what_is_in_doubt_is_refused_until_a_setting_settles_it(landing, content, setting, choice, expected):
    table = landing().put("a.csv", content)
    with pytest.raises(WeirError) as refusal:
        table.sync()
    assert f"set {setting} to" in refusal.value.fix
    assert refusal.value.place.endswith("a.csv")
    table.declare(**{setting: choice})
    assert table.sync().values("v") == expected


def test_a_two_digit_year_needs_the_order(landing):
    table = landing({"v": "date"}).put("a.csv", column("14/07/26"))
    with pytest.raises(WeirError, match="which part is the year"):
        table.sync()
    table.declare({"v": "date"}, date_order="dmy")
    assert table.sync().values("v") == [date(2026, 7, 14)]


def test_a_stray_word_that_makes_a_column_text_is_named(landing):
    assert "because of 'n/a'" in landing().put("a.csv", column("1", "2", "n/a")).sync().said[-1]


@pytest.mark.parametrize(
    ("usual", "last", "first"),
    [("1", "0.5", 1.0), ("1", "01", "1"), ("1.234", "0,5", 1234.0), ("", "3", None), ("1 234", "5", 1234)],
)
def test_a_value_far_down_the_file_counts(landing, usual, last, first):
    table = landing().put("a.csv", column(*[usual] * SAMPLE_ROWS * 3, last)).sync()
    assert repr(table.values("v")[0]) == repr(first)
    assert table.records["a.csv"]["landed"] == SAMPLE_ROWS * 3 + 1


@pytest.mark.parametrize(
    ("kind", "good", "value", "bad"),
    [
        ("int", "12.0", 12, ["1.5", "0x10", "1_000", "3000000000", "n/a", "12 m3", "1 2"]),
        ("int", "1", 1, ["3000000000"]),
        ("bigint", "9007199254740993.0", 9007199254740993, ["--1"]),
        ("double", "+1.5", 1.5, ["NaN", "inf", "1e999", "#DIV/0!"]),
        ("decimal(6,2)", "1,234.5", Decimal("1234.50"), ["123456.5"]),
        ("date", "20260714", date(2026, 7, 14), ["2026-02-30", "45000", "2026-07"]),
        ("timestamp", "2026-07-14 01:00:00+02", datetime(2026, 7, 13, 23), ["2026-07-14 25:00"]),
        ("boolean", "yes", True, ["perhaps"]),
    ],
)
def test_a_value_that_does_not_fit_its_type_is_quarantined_not_bent(landing, kind, good, value, bad):
    table = landing({"v": kind}).put("a.csv", column(good, *bad)).sync()
    assert table.values("v") == [value]
    assert [raw for (raw,) in table.quarantined("raw")] == [f"x,{text}" for text in bad]


def test_typed_values_are_not_bent_either(landing):
    table = landing({"v": "int"}).parquet("a.parquet", "select unnest([1.0, 1.5, null])::double as v")
    table.put("b.jsonl", '{"v": 2}\n{"v": 2.5}\n{"v": "3"}\n{"v": ""}\n').sync()
    assert table.values("v") == [1, None, 2, 3, None]
    assert table.quarantined("_file, _row, raw") == [
        ("a.parquet", 2, '{"v":1.5}'),
        ("b.jsonl", 2, '{"v": 2.5}'),
    ]


def test_nested_json_keeps_its_structure(landing):
    table = landing().put(
        "a.jsonl", '{"a.b": [1, -2], "s": {"x": 1}}\n{"a.b": null, "s": {"y": "z"}, "m": [1, {}]}\n'
    )
    assert table.sync().rows('"a.b", s') == [([1, -2], {"x": 1, "y": None}), (None, {"x": None, "y": "z"})]
    assert table.types()["a.b"] == "BIGINT[]"
    assert table.put("b.jsonl", '{"s": [true]}\n').sync().values("s")[-1] == "[true]"


def test_settings_for_nulls_padding_names_and_footers(landing):
    table = landing({"v": "int"}, null_values=["n/a"], trim=False, rename={"Value": "v"}, footer_rows=1)
    table.put("a.csv", "k,value\n x ,n/a\ny,2\nprinted on Monday").sync()
    assert table.rows("k, v") == [(" x ", None), ("y", 2)]


def test_a_file_without_a_header_needs_header_row_0(landing):
    table = landing({"k": None, "v": None}).put("a.csv", "a,1\nb,2\n")
    with pytest.raises(WeirError, match="header_row"):
        table.sync()
    table.declare({"k": None, "v": None}, header_row=0)
    assert table.sync().rows("k, v") == [("a", 1), ("b", 2)]


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        (",a\n0,5\n1,6\n", ["column_1", "a"], 2),
        ("a,,c\nx,y,z\nx,y,z\n", ["a", "column_2", "c"], 2),
        ("a,,c\nx,,z\n", ["a", "c"], 1),
        ("region,2024,2025\nn,1,2\n", ["region", "2024", "2025"], 1),
        ("a,A,_row,c0,raw\nv,w,x,y,z\n", ["a", "A_2", "_row_2", "c0", "raw"], 1),
        ('"x""; drop",it\'s\nv,w\n', ['x"; drop', "it's"], 1),
        ("c0\nv0\na;b", ["c0"], 2),
        ("a,b\n", ["a", "b"], 0),
    ],
)
def test_unusual_headers(landing, content, names, rows):
    table = landing().put("a.csv", content).sync()
    assert (list(table.types()), len(table.rows())) == (names, rows)


def test_periods_by_day_and_as_dates(landing):
    daily = landing({"day": "varchar"}, period="day", grain="day")
    daily.put("a.csv", "day,v\n14 Jul 2026,1\n2026-07,2\n,3\n").sync()
    assert daily.values("day") == ["2026-07-14", None]
    assert daily.records["a.csv"]["periods"] == ["2026-07-14", "undated"]
    monthly = landing({"day": "date"}, period="day").put("a.csv", "day\nJul 2026\n2026-08-14\n").sync()
    assert monthly.values("day") == [date(2026, 7, 1), date(2026, 8, 14)]
    assert monthly.records["a.csv"]["periods"] == ["2026-07", "2026-08"]
