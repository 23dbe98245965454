"""However a file was saved, it lands as the clean one does."""

import gzip
import json
from datetime import date, datetime

import duckdb
import openpyxl
import pytest

from tests.landing.formats import workbook

HEADER = ["meter", "period", "place", "volume", "count"]
ROWS = [
    ["007", "2026-07", "Zürich", 1234.5, 12],
    ["010", "2026-07", "north", -0.25, 1234567],
    ["123", "2026-08", None, 1000000.75, 0],
]
EXPECTED = [(*row, number) for number, row in enumerate(ROWS, 1)]


def text(separator=",", header=HEADER, rows=ROWS, end="\n", quote=False, number=str, period=str):
    def cell(name, value):
        if value is None:
            return ""
        shown = period(value) if name == "period" else value if isinstance(value, str) else number(value)
        return f'"{shown}"' if quote or separator.strip(" ") in shown else shown

    lines = [header, *([cell(*pair) for pair in zip(header, row, strict=True)] for row in rows)]
    return "".join(separator.join(line) + end for line in lines)


def grouped(group, mark):
    return lambda value: f"{value:,}".translate({ord(","): group, ord("."): mark})


def dated(form):
    return lambda period: date.fromisoformat(f"{period}-14").strftime(form)


def parquet(path):
    values = ", ".join(str(tuple(row)).replace("None", "null") for row in ROWS)
    select = f"select * replace (volume::double as volume) from (values {values}) t({', '.join(HEADER)})"
    duckdb.connect().execute(f"copy ({select}) to '{path}' (format parquet)")


CLEAN = text()
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)
FORMS = {
    "clean.csv": CLEAN,
    "capitals.CSV": CLEAN,
    "odd [1] it's *.csv": CLEAN,
    "year=1999/nested.csv": CLEAN,
    "tabs.tsv": text("\t"),
    "tabs.csv": text("\t"),
    "semicolons.csv": text(";"),
    "pipes.txt": text("|"),
    "announced.csv": "sep=;\n" + text(";"),
    "quoted.csv": text(quote=True),
    "spaced.csv": text(", "),
    "spaced-quoted.csv": text(" , ", quote=True),
    "decimal-comma.csv": text(";", number=grouped("", ",")),
    "decimal-comma-quoted.csv": text(number=grouped("", ",")),
    "thousands-comma.csv": text(number=grouped(",", ".")),
    "thousands-point.csv": text(";", number=grouped(".", ",")),
    "thousands-space.csv": text(";", number=grouped("\u00a0", ",")),
    "thousands-apostrophe.csv": text(";", number=grouped("'", ".")),
    "accounting.csv": CLEAN.replace("-0.25", "(0.25)"),
    "trailing-minus.csv": CLEAN.replace("-0.25", "0.25-"),
    "exponent.csv": CLEAN.replace("1234.5", "1.2345E+03"),
    "whole-with-point.csv": CLEAN.replace(",12\n", ",12.0\n"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "bom-quoted.csv": ('"meter"' + CLEAN[5:]).encode("utf-8-sig"),
    "utf-16.txt": text("\t", end="\r\n").encode("utf-16"),
    "utf-16-unmarked.csv": CLEAN.encode("utf-16-be"),
    "windows-1252.csv": CLEAN.encode("cp1252"),
    "decomposed.csv": CLEAN.replace("ü", "u\u0308"),
    "crlf.csv": text(end="\r\n"),
    "cr.csv": text(end="\r"),
    "mixed-ends.csv": CLEAN.replace("\n", "\r\n", 2),
    "no-last-end.csv": CLEAN.rstrip(),
    "title.csv": "Readings, July\n\n" + CLEAN,
    "padded-title.csv": "Readings;;;;\nExported;2026-09-01;;;\n;;;;\n" + text(";"),
    "two-line-title.csv": '"Readings\nof July"\n' + CLEAN,
    "empty-rows.csv": "\n" + text(end="\n\n") + ",,,,\n  \n",
    "trailing-separators.csv": text(end=",\n"),
    "trailing-in-header.csv": CLEAN.replace("\n", ",,\n", 1),
    "reordered.csv": text(header=HEADER[::-1], rows=[row[::-1] for row in ROWS]),
    "header-case.csv": text(header=[f" {name.upper()} " for name in HEADER]),
    "period-slash.csv": text(period=lambda period: period.replace("-0", "/")),
    "period-name.csv": text(period=dated("%b %Y")),
    "period-long-name.csv": text(period=dated("%B %Y")),
    "period-month-first.csv": text(period=dated("%m/%Y")),
    "period-compact.csv": text(period=dated("%Y%m")),
    "period-date.csv": text(period=dated("%Y-%m-%d")),
    "period-timestamp.csv": text(period=dated("%Y-%m-%dT10:00:00Z")),
    "period-day-first.csv": text(period=dated("%d.%m.%Y")),
    "period-us.csv": text(period=dated("%m/%d/%Y")),
    "gzip.csv.gz": gzip.compress(CLEAN.encode()),
    "gzip-utf-16.csv.gz": gzip.compress(CLEAN.encode("utf-16")),
    "lines.jsonl": LINES,
    "lines.json": LINES,
    "lines-bom.ndjson": LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "lines-key-case.jsonl": LINES.replace('"count"', '"Count "', 1),
    "lines.jsonl.gz": gzip.compress(LINES.encode()),
    "array.json": json.dumps(OBJECTS, indent=2),
    "array-utf-16.json": json.dumps(OBJECTS).encode("utf-16"),
    "columns.parquet": parquet,
    "book.xlsx": workbook([HEADER, *ROWS]),
    "title.xlsx": workbook(
        [["Readings"], [], HEADER, ROWS[0], [], *ROWS[1:]], Notes=[["sent by the utility"]]
    ),
    "dates.xlsx": workbook(
        [HEADER, *([m, datetime.fromisoformat(f"{p}-01"), *rest] for m, p, *rest in ROWS)]
    ),
}
NEED_DECLARING = ("period-date", "period-timestamp", "period-day-first", "period-us", "dates.xlsx")


@pytest.mark.parametrize("name", FORMS)
def test_a_form_lands_as_the_clean_file_and_trips_no_check(readings, name):
    assert set(readings.put(name, FORMS[name]).failed()) == (
        {"guessed_encoding"} if "1252" in name else set()
    )
    assert readings.rows() == EXPECTED
    assert set(readings.values("_file")) == {name}


@pytest.mark.parametrize("name", [name for name in FORMS if not name.startswith(NEED_DECLARING)])
def test_a_form_lands_the_same_with_no_column_declared(landing, name):
    table = landing(period="period").put(name, FORMS[name]).sync()
    assert table.rows(", ".join([*HEADER, "_row"])) == EXPECTED
    assert len(table.types()) == len(HEADER)


def test_formats_mix_in_one_folder_and_clutter_is_ignored(readings):
    names = [
        "book.xlsx",
        "array.json",
        "clean.csv",
        "columns.parquet",
        "gzip.csv.gz",
        "lines.jsonl",
        "tabs.tsv",
    ]
    for name in names:
        readings.put(name, FORMS[name])
    for name in ["~$book.xlsx", ".~lock.clean.csv#", ".DS_Store", "next.csv.part", "README.md", ".git/x.csv"]:
        readings.put(name, b"\0")
    assert readings.sync().rows() == EXPECTED * len(names)
    assert list(readings.records) == sorted(names)


def test_what_was_chosen_is_said(readings):
    readings.put("a.csv", ("Readings\n" + CLEAN).encode("cp1252")).sync()
    assert "Windows-1252" in readings.said[1]
    assert "row 2 for the header" in readings.said[2]


def test_a_number_shown_with_leading_zeros_in_a_workbook_keeps_them(landing):
    def save(path):
        book = openpyxl.Workbook()
        book.active.append(["id"])
        book.active.append([7])
        book.active["A2"].number_format = "0000"
        book.save(path)

    assert landing().put("a.xlsx", save).sync().values("id") == ["0007"]


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (workbook([["a"], [1]], Other=[["b"]]), {}, "set sheet to Sheet or Other"),
        (workbook([["a"], [1]]), {"sheet": "Shet"}, "Did you mean 'Sheet'"),
        (workbook([["a"], ["=1+1"]]), {}, "cell A2 has no calculated value"),
    ],
)
def test_a_doubtful_workbook_is_refused(landing, content, settings, message):
    with pytest.raises(Exception, match=message):
        landing(**settings).put("a.xlsx", content).sync()


def test_real_numbers_in_a_workbook_ignore_the_decimal_setting(landing):
    table = landing(decimal=",", sheet="Sheet").put(
        "a.xlsx", workbook([["a", "b"], [1.234, "1.234"]], B=[["x"]])
    )
    assert table.sync().rows("a, b") == [(1.234, 1234)]
