"""In `weir apply`, a type that the spec declares reaches the reader, so a value is converted once, from its text."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import pytest

from orchestration.errors import WeirError
from orchestration.runs.apply import apply
from tests.landing.formats import FORMATS, table
from tests.transforms.support import run, transform_of

LONG = "1.123456789012345678"
EARLY = "2026-07-01T00:30:00+02:00"


@pytest.fixture
def applied(tmp_path):
    """Applies a spec to a file, and gives the result and the accepted rows."""

    def applied(spec, name, content, *read):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        content(path) if callable(content) else path.write_text(content)
        result = apply(transform_of(spec), [str(path)], tmp_path / "out", read)
        return result, duckdb.read_parquet(str(tmp_path / "out/accepted.parquet")).fetchall()

    return applied


def model(**types):
    return {"model": {"fields": [{"name": name, "type": type_} for name, type_ in types.items()]}}


@pytest.mark.parametrize("suffix", FORMATS)
def test_each_format_is_read_by_the_fields_types(applied, suffix):
    rows = table(
        ["day", "amount", "fee", "id"],
        [EARLY, "1.250", 1.005, "9007199254740993"],
        ["14.07.2026", "1.234.567,10", 0.285, "17,0"],
        ["pending", "1", 1.0, "1"],
        ["2026-07-14", "n/a", 1.0, "1"],
    )
    spec = model(day="date", amount="decimal(38,18)", fee="decimal(10,2)", id="long")
    result, accepted = applied(spec, f"in.{suffix}", rows, *(["decimal=,"] if suffix != "csv" else []))
    assert [(day, amount, key) for day, amount, _, key in accepted] == [
        (date(2026, 7, 1), 1250, 9007199254740993),
        (date(2026, 7, 14), Decimal("1234567.10"), 17),
    ]
    assert [row[2] for row in accepted] == [Decimal("1.01"), Decimal("0.29")]
    assert result.failed_rules == {"amount_type": 1, "day_type": 1}


@pytest.mark.parametrize(
    "spec",
    [
        {"transformations": [{"cast": {"columns": {"v": "decimal(38,18)"}}}]},
        {"transformations": [{"rename": {"from": "v", "to": "w"}}], **model(w="decimal(38,18)")},
        {"transformations": [{"rename": {"from_name": "v", "to_name": "w"}}], **model(w="decimal(38,18)")},
        {"transformations": [{"rename": {"from_name": "v", "to": "w"}}], **model(w="decimal(38,18)")},
        {"transformations": [{"rename": {"mappings": {"v": "w"}}}], **model(w="decimal(38,18)")},
        {"transformations": [{"trim": "v", "phase": "pre"}], **model(v="decimal(38,18)")},
        {"mappings": {"w": "v"}, **model(w="decimal(38,18)")},
    ],
    ids=["cast", "rename", "from_name", "mixed", "renames", "trim", "mapping"],
)
def test_a_type_is_followed_back_to_the_files_column(applied, spec):
    result, accepted = applied(spec, "in.csv", f'v\n1.250\n"{LONG.replace(".", ",")}"\nn/a\n')
    assert (accepted, result.rows_quarantined) == ([(1250,), (Decimal(LONG),)], 1)


@pytest.mark.parametrize(
    ("step", "content", "expected"),
    [
        ({"filter": "v > 1"}, "v\n0.5\n1.005\n", ["1.01"]),
        ({"filter": "v <> 'n/a'"}, 'v\n"1,005"\n"0,5"\nn/a\n', ["1.01", "0.50"]),
        ({"derive": {"field": "v", "sql": "v * 100"}}, "v\n0.125\n", ["12.50"]),
        (
            {"derive": {"field": "v", "sql": "replace(rtrim(v, ' €'), ',', '.')"}},
            'v\n"1,5 €"\n"2,5"\n',
            ["1.5", "2.5"],
        ),
    ],
)
def test_a_step_before_the_conversion_sees_the_values_that_it_expects(applied, step, content, expected):
    spec = {"transformations": [step | {"phase": "pre"}], **model(v="decimal(10,2)")}
    result, accepted = applied(spec, "in.csv", content)
    assert (accepted, result.rows_quarantined) == ([(Decimal(value),) for value in expected], 0)


def test_a_value_that_only_sql_would_take_is_not_accepted(applied):
    content = "v;day\n1.5;14/07/26\n2;32/07/26\n2,5;14/07/26\n"
    result, accepted = applied(
        model(v="double", day="date"), "in.csv", content, "decimal=,", "date_order=dmy"
    )
    assert (accepted, result.rows_quarantined) == ([(2.5, date(2026, 7, 14))], 2)
    with pytest.raises(WeirError, match="which part is the year"):
        applied(model(day="date"), "in.csv", content, "decimal=,")


def test_one_column_gives_both_the_day_as_written_and_the_instant(applied):
    spec = {"mappings": {"day": "t", "moment": "t"}, **model(day="date", moment="timestamp")}
    assert applied(spec, "in.csv", f"t\n{EARLY}\n")[1] == [(date(2026, 7, 1), datetime(2026, 6, 30, 22, 30))]
    filtered = {"transformations": [{"filter": "year(t) = 2026", "phase": "pre"}], **model(t="date")}
    result, accepted = applied(filtered, "in.csv", f"t\n{EARLY}\n")
    assert (accepted, "without their offsets" in result.notes[0]) == ([(date(2026, 7, 1),)], True)


def test_json_keeps_its_digits_and_its_keys(applied):
    line = f'{{"e": "x", "E": 1, "card": {{"iccid": 89441000301234567891}}, "fees": [{LONG}, 1234567.10]}}\n'
    result, accepted = applied(model(E="int", fees="array<decimal(38,18)>"), "in.jsonl", line)
    assert accepted == [("x", 1, {"iccid": 89441000301234567891}, [Decimal(LONG), Decimal("1234567.10")])]
    assert "read the column 'e' as 'e_2'" in result.notes[0]


def test_durations_folders_and_files_without_a_header(applied):
    spec = model(id="string", n="int", worked="interval")
    assert applied(spec, "in.csv", "a,1,37:30\n", "header_row=0")[1] == [("a", 1, timedelta(hours=37.5))]
    result, accepted = applied(model(n="int", region="string"), "region=north/in.csv", "n\n1\n")
    assert (accepted, result.notes) == ([(1, "north")], [])


def test_notes_name_the_flag_and_hide_restricted_values(applied):
    def save(path):
        path.write_bytes("name\nŁódź\n".encode("cp1250"))

    [note] = applied(model(name="string"), "in.csv", save)[0].notes
    assert ("'£ódŸ'" in note, "pass --read encoding=" in note) == (True, True)
    secret = {"model": {"fields": [{"name": "name", "type": "string", "pii": True}]}}
    assert "'***'" in applied(secret, "in.csv", save)[0].notes[0]


def test_a_tables_double_becomes_a_decimal_by_its_shortest_digits():
    outcome = run(model(a="decimal(38,18)", b="decimal(10,2)"), [{"a": 1234567.1, "b": 1.005}])
    assert [Decimal(str(value)) for value in outcome.rows[0].values()] == [
        Decimal("1234567.1"),
        Decimal("1.01"),
    ]


def test_a_structs_decimal_is_rounded_from_its_text(applied):
    accepted = applied(model(v="struct<a:decimal(10,2)>"), "in.jsonl", '{"v": {"a": 1.005}}\n')[1]
    assert accepted == [({"a": Decimal("1.01")},)]
