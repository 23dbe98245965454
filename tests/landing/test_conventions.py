"""Decimal marks, forms of dates and offsets: read as the sender meant them, and said where that is a guess."""

from dataclasses import replace
from datetime import date, timedelta

import openpyxl
import pytest

from orchestration.errors import WeirError
from tests.landing.formats import FORMATS, column, table, workbook


def test_a_stray_word_costs_only_its_row_in_every_format(landing):
    rows = table(["day", "v"], ["14.07.2026", "1.250"], ["pending", "2"], ["15.07.2026", "n/a"])
    landed = landing({"day": "date", "v": "double"}, decimal=",")
    for suffix in FORMATS:
        landed.put(f"a.{suffix}", rows)
    assert landed.sync().rows("day, v") == [(date(2026, 7, 14), 1250)] * len(FORMATS)
    assert len(landed.quarantined()) == 2 * len(FORMATS)


@pytest.mark.parametrize(
    ("values", "settings", "expected"),
    [
        (["1.250", "980"], {"decimal": ","}, [1250, 980]),
        (["1.250", "2,5"], {}, [1250, 2.5]),
        (["01/02/2026"], {"date_order": "dmy"}, [date(2026, 2, 1)]),
    ],
)
def test_a_stray_word_does_not_turn_off_an_undeclared_columns_format(landing, values, settings, expected):
    landed = landing(**settings).put("a.csv", column(*values, "n/a")).sync()
    assert (landed.values("v"), landed.quarantined("raw")) == (expected, [("x,n/a",)])
    assert "null_values" in landed.notes


def test_another_column_is_too_weak_to_make_thousands_of_three_decimals(landing):
    landed = landing().put("a.csv", "price;lat\n12,50;52.520\n13,75;48.137\n")
    with pytest.raises(WeirError, match=r"'48\.137' could have a decimal mark") as refusal:
        landed.sync()
    assert "set decimal to" in refusal.value.fix


@pytest.mark.parametrize(
    ("content", "expected", "warns"),
    [
        ("v;other\n1.234;0,5\n", [1234], True),
        ("v;other\n1.234;0,5\n980;1\n", [1234, 980], True),
        ("v;other\n1.234;1.000,5\n2.345;1\n", [1234, 2345], False),
        ("v;other\n1.234;0.5\n2.345;1\n", [1.234, 2.345], False),
        ('v,other\n"1,234",0.5\n"2,345",1\n', [1234, 2345], False),
        ("v,other\n01/02/2026,25/02/2026\n", [date(2026, 2, 1)], False),
    ],
)
def test_what_another_column_settles_is_said(landing, content, expected, warns):
    landed = landing().put("a.csv", content)
    assert set(landed.failed()) == ({"uncertain_reading"} if warns else set())
    assert landed.values("v") == expected
    assert "in column 'other'" in landed.notes


def test_the_decimal_setting_is_for_text_even_beside_real_numbers(landing):
    rows = table(["k", "v"], ["a", 1.5], ["b", "1.250"], ["c", 3], ["d", "2,5"], ["e", 1.125])
    landed = landing({"v": "double"}, decimal=",").put("a.xlsx", rows).put("b.jsonl", rows)
    assert landed.sync().values("v") == [1.5, 1250, 3, 2.5, 1.125] * 2


def test_forms_of_a_day(landing):
    forms = [
        *(
            "14-Jul-26",
            "14 Jul 26",
            "Jul 14, 26",
            "14JUL2026",
            "14/Jul/2026",
            "14th July 2026",
            "2026-Jul-14",
        ),
        *("2026.07.14.", "2026. 07. 14.", "14. 7. 2026", "14.07.2026.", "2026年7月14日", "14-Jul-26 8:05"),
        *("Tuesday, July 14, 2026", "TUE 14/07/2026", "Tue. 2026-07-14", "Tue, 14 Jul 2026 00:30:00 +0200"),
    ]
    landed = landing({"v": "date"}).put("a.csv", column(*forms, "31-Feb-26")).sync()
    assert landed.values("v") == [date(2026, 7, 14)] * len(forms)
    assert "last two digits" in landed.notes
    landed.declare({"v": "date"}, date_order="ymd")
    assert landed.sync().values("v")[0] == date(2014, 7, 26)


def test_an_undeclared_date_with_its_weekday_stays_text(landing):
    assert landing().put("a.csv", column("Tue 14 Jul 2026")).sync().values("v") == ["Tue 14 Jul 2026"]


def test_amounts_padded_with_zeros_show_their_decimal_mark(landing):
    landed = landing({"v": "double"}).put("a.csv", column("00012,50", "0003,00-", separator=";")).sync()
    assert landed.values("v") == [12.5, -3]


def test_a_month_as_excel_shows_it(landing):
    assert landing(period="v").put("a.csv", column("Jul-26", "2026.08.")).sync().values("v") == [
        "2026-07",
        "2026-08",
    ]


def test_a_duration_of_more_than_a_day(landing):
    def save(path):
        book = openpyxl.Workbook()
        for value in ("v", timedelta(hours=37.5), timedelta(minutes=90)):
            book.active.append([value])
        book.active["A2"].number_format = "[h]:mm"
        book.save(path)

    landed = landing({"v": "interval"}).put("a.xlsx", save).put("b.csv", column("37:30", "1:30")).sync()
    assert landed.values("v") == [timedelta(hours=37.5), timedelta(minutes=90)] * 2
    landed.declare()
    assert landed.sync().values("v") == ["37:30:00", "01:30:00", "37:30", "1:30"]


@pytest.mark.parametrize(
    "first", ["2026-07-01T00:30:00+02:00", "2026-07-01T00:30+02:00", "1 Jul 2026 0:30 +0200"]
)
@pytest.mark.parametrize(("zone", "days"), [(None, (7, 6)), ("Europe/Paris", (7, 7)), ("UTC", (6, 7))])
def test_an_offset_moves_a_day_only_into_the_profiles_zone(landing, first, zone, days):
    rows = table(["day", "month"], [first] * 2, ["2026-06-30T18:15:00-07:00"] * 2)
    landed = landing({"day": "date", "month": "varchar"}, period="month").put("a.csv", rows)
    landed.spec = replace(landed.spec, zone=zone)
    assert landed.failed() == {}
    assert landed.rows("day, month") == [(date(2026, n, 1 if n == 7 else 30), f"2026-0{n}") for n in days]


def test_a_period_that_is_stored_in_utc_warns_when_an_offset_moves_it(landing):
    landed = landing({"v": "timestamp"}, period="v").put("a.csv", column("2026-07-01T02:30:00+02:00"))
    assert landed.failed() == {}
    failure = landed.put("b.csv", column("2026-07-01T00:30:00+02:00")).failed()["uncertain_reading"]
    assert (failure.periods, "declare it as a date" in failure.detail) == (["2026-06"], True)


def test_a_workbooks_escapes_are_decoded_once(landing):
    texts = {
        "one_x000D_\ntwo": "one\r\ntwo",
        "_x005F_x000D_": "_x000D_",
        "_xD83D__xDE00_": "😀",
        "a_x_b": "a_x_b",
    }
    rows = [["v_x0020_1"], *([text] for text in texts)]
    landed = landing().put("a.xlsx", workbook(rows)).put("b.xlsx", workbook(rows, shared_strings=True)).sync()
    assert landed.values('"v 1"') == list(texts.values()) * 2


def test_a_column_of_text_that_the_decimal_setting_misses_warns(landing):
    landed = landing(decimal=",").put("a.csv", column("1.250", "n/a", "n/a"))
    assert "decimal does not apply to '1.250'" in landed.failed()["uncertain_reading"].detail
    landed.declare(decimal=",", null_values=["n/a"])
    assert (landed.failed(), landed.values("v")) == ({}, [1250, None, None])
