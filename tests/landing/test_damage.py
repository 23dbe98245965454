"""A bad row is quarantined, a bad file is refused by name, and no row goes missing."""

import csv
import gzip
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from orchestration.errors import WeirError
from orchestration.landing import limits

HEAD = "meter,period,place,volume,count\n"
GOOD = "1,2026-07,n,1.5,1\n"


def test_quarantined_rows_keep_their_file_row_text_and_reason(readings):
    bad = [
        "2,2026-07,n,oops,1",
        "3,2026-13,n,1,1",
        "4,2026-07",
        "5,2026-07,n,1,1,9",
        '6,"a"b,n,1,1',
        "Total,,,9,9",
    ]
    readings.put("a.csv", HEAD + GOOD + "\n".join(bad) + "\n").sync()
    assert readings.quarantined("_file, _row, raw") == [("a.csv", row, raw) for row, raw in enumerate(bad, 2)]
    assert readings.quarantined("reason, period") == [
        ("volume: 'oops' is not a valid DOUBLE", "2026-07"),
        ("period: '2026-13' is not a month", None),
        ("line 5 has 2 fields where the header has 5 (short_rows: pad reads such rows)", None),
        ("line 6 has 6 fields where the header has 5", None),
        ("line 7 has text after a closing quote", None),
        ("looks like a totals row (footer_rows leaves out last rows, and totals_rows: keep lands it)", None),
    ]
    assert [readings.records["a.csv"][count] for count in ("read", "landed", "quarantined")] == [7, 1, 6]


def test_malformed_json_lines_are_quarantined(landing):
    table = landing().put("a.jsonl", '{"a": 1}\n{"a": oops}\n[2]\nnull\n{"a": 3}\n').sync()
    assert table.rows() == [(1, 1), (3, 5)]
    assert table.quarantined("_row, raw") == [(2, '{"a": oops}'), (3, "[2]"), (4, "null")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", HEAD + GOOD + "2,2026-0", "truncated"),
        ("a.csv", HEAD + '1,2026-07,"n,1,1\n' + GOOD, "line 2 is never closed"),
        ("a.csv", HEAD[:14], "truncated"),
        ("a.csv", HEAD + GOOD + "\0" * 100, "truncated"),
        ("a.csv", (HEAD + GOOD).encode("utf-16")[:-1], "truncated"),
        ("a.csv", "", "empty"),
        ("a.csv", b"PK\x03\x04rest", "xlsx"),
        ("a.csv", bytes(range(256)) * 4, "damaged"),
        ("a.csv", "meter,Meter\nx,y\n", "two columns named 'meter'"),
        ("a.csv.gz", gzip.compress((HEAD + GOOD * 99).encode())[:-9], "truncated"),
        ("a.jsonl", '{"count": 1}\n{"cou', "truncated"),
        ("a.json", '[{"count": 1}, {"count": 2}', "truncated"),
        ("a.json", '[{"count": 1}, {oops}]', "unreadable"),
        ("a.parquet", b"PAR1\x15 and no more", "truncated"),
        ("a.xlsx", b"PK\x03\x04 and no more", "truncated"),
        ("a.xls", b"old", "does not read this kind"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_a_damaged_file_is_refused_by_name(readings, name, content, message):
    with pytest.raises(WeirError, match=message) as refusal:
        readings.put(name, content).sync()
    assert refusal.value.place.endswith(name)
    assert refusal.value.exit_status == 2


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.csv", lambda: "a\n" + "x" * (limits.LINE_BYTES + 1), "line of more than 8 MiB"),
        ("a.csv", lambda: ",".join(f"c{i}" for i in range(limits.COLUMNS + 1)) + "\n", "4,096 columns"),
        ("a.jsonl", lambda: "".join(f'{{"k{i}": 1}}\n' for i in range(limits.COLUMNS + 1)), "4,096 columns"),
        ("a.csv.gz", lambda: gzip.compress(b"a\n" * (limits.MIB // 2)) * 300, "decompresses to more than"),
    ],
)
def test_limits(landing, name, make, message):
    with pytest.raises(WeirError, match=message):
        landing().put(name, make()).sync()


def test_a_long_line_within_the_limit_lands(landing):
    table = landing().put("a.csv", "a,b\nx," + "y" * 3 * limits.MIB + "\n").sync()
    assert table.values("length(b)") == [3 * limits.MIB]


CELLS = st.text('ab1 ,;"\n\r\\#é', max_size=4)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(CELLS, min_size=1, max_size=3), max_size=6), st.sampled_from(["\n", "\r\n"]))
def test_every_row_written_is_landed_or_quarantined(landing, rows, end):
    def line(row):
        csv.writer(stream := io.StringIO()).writerow(row)
        return stream.getvalue()[:-2] + end

    table = (
        landing({"a": "varchar", "b": "varchar"}).put("a.csv", "".join(map(line, [["a", "b"], *rows]))).sync()
    )
    filled = [row for row in rows if any(cell.strip(" ") for cell in row)]
    fitting = [row for row in filled if len(row) > 1 and not "".join(row[2:]).strip(" ")]
    assert table.rows("a, b") == [tuple(cell.strip(" ") or None for cell in row[:2]) for row in fitting]
    assert len(table.quarantined()) == len(filled) - len(fitting)
