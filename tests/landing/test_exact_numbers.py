"""A number keeps every digit, and a code that looks like one stays text."""

from decimal import Decimal

import pytest

from orchestration.landing.delivery import SAMPLE_ROWS
from tests.landing.formats import column

LONG = "1.123456789012345678"


def test_a_declared_decimal_is_read_from_its_text_in_every_format(landing):
    table = landing({"v": "decimal(38,18)", "fee": "decimal(10,2)"})
    table.put("a.csv", f"v,fee\n{LONG},1.005\n").put("b.jsonl", f'{{"v":{LONG},"fee":1.005}}\n')
    table.put("c.json", f'[{{"note": "\\" 1.5", "v": {LONG}, "fee": 1005e-3}}]')
    table.parquet("d.parquet", "select 1234567.1::double as v, 1.005::float as fee").sync()
    assert table.values("v") == [Decimal(LONG)] * 3 + [Decimal("1234567.1")]
    assert table.values("fee") == [Decimal("1.01")] * 4
    assert table.values("note")[2] == '" 1.5'


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["9007199254740993", "17.0"], "DECIMAL(38,1)"),
        ([LONG, "-2"], "DECIMAL(38,18)"),
        (["1.5"] * SAMPLE_ROWS * 3 + [LONG], "DECIMAL(38,18)"),
        (["0.30000000000000004", "1234567.000000000000000000"], "DOUBLE"),
        (["0." + "123456789" * 5], "VARCHAR"),
    ],
    ids=["integer", "fraction", "far down", "doubles", "too long"],
)
def test_an_undeclared_column_takes_a_type_that_keeps_its_digits(landing, values, kind):
    lines = "".join(f'{{"v": {value}}}\n' for value in values)
    for table in (landing().put("a.csv", column(*values)), landing().put("a.jsonl", lines)):
        assert table.sync().types()["v"] == kind
        assert [Decimal(str(value)) for value in table.values("v")] == list(map(Decimal, values))


def test_doubles_printed_with_spare_digits_stay_doubles(landing):
    table = landing().put("a.csv", column(*(f"{n / 7:.17f}" for n in range(1, 30)))).sync()
    assert table.values("v") == [n / 7 for n in range(1, 30)]


def test_another_files_fractions_do_not_round_a_long_integer(landing):
    table = landing().put("a.csv", column("9007199254740993")).put("b.csv", column("0.1", "1e-30")).sync()
    assert table.values("v") == [9007199254740993, Decimal("0.1")]
    assert table.quarantined("raw") == [("x,1e-30",)]
    typed = landing().parquet("a.parquet", "select 9007199254740993 as v").put("b.csv", column("0.5")).sync()
    assert (typed.values("v"), typed.quarantined("_file")) == ([0.5], [("a.parquet",)])


def test_a_long_fraction_is_no_integer(landing):
    table = landing({"v": "bigint"}).put("a.csv", column("9007199254740993.5", "17.0")).sync()
    assert (table.values("v"), len(table.quarantined())) == ([17], 1)


def test_nested_numbers_keep_their_digits(landing):
    line = '{"card": {"iccid": 8944100030123456789%d, "n": 1, "at": [%s, 2]}, "any": %s, "fee": {"x": %s}}\n'
    table = landing({"fee": "struct(x decimal(38,18))"})
    table.put(
        "a.jsonl", line % (1, LONG, f'{{"x": {LONG}}}', "1234567.10") + line % (2, "0.5", "[]", LONG)
    ).sync()
    assert table.values("card") == [
        {"iccid": 89441000301234567891, "n": 1, "at": [Decimal(LONG), 2]},
        {"iccid": 89441000301234567892, "n": 1, "at": [Decimal("0.5"), 2]},
    ]
    assert table.values('"any"')[0] == f'{{"x":{LONG}}}'
    assert table.values("fee.x") == [Decimal("1234567.10"), Decimal(LONG)]


def test_a_column_declared_as_json_has_each_value_as_it_stands(landing):
    values = [LONG, '"42"', "true", '{"a":null}']
    table = landing({"v": "json"}).put("a.jsonl", "".join(f'{{"v": {value}}}\n' for value in values))
    assert table.put("b.jsonl", '{"v": "[1]"}\n').sync().values("v") == [*values, "[1]"]


def test_a_json_number_that_lands_as_text_is_as_written(landing):
    table = landing({"v": "varchar"}).put("a.jsonl", '{"v": 4000.10, "n": -1}\n{"v": 12E3, "n": 2}\n').sync()
    assert table.rows("v, n") == [("4000.10", -1), ("12E3", 2)]


@pytest.mark.parametrize(
    "values",
    [
        ["12E3", "45E1", "1234"],
        ["4000.10", "4000.1"],
        ["4000,10", "4000,1"],
        ["4000.1"] * SAMPLE_ROWS * 3 + ["4000.10"],
        ["4000.10"] * SAMPLE_ROWS * 3 + ["4000.1"],
    ],
    ids=["power", "point", "comma", "far down", "far down, shorter"],
)
def test_codes_stay_text_and_the_run_says_why(landing, values):
    table = landing().put("a.csv", column(*values)).sync()
    assert table.values("v") == values
    assert "column 'v' is read as text because" in table.notes


@pytest.mark.parametrize("values", [["1.2E4", "1.5"], ["1e-05", "3"], ["1.50", "2.5", "12", "12.0"]])
def test_numbers_in_several_styles_are_still_numbers(landing, values):
    table = landing().put("a.csv", column(*values)).sync()
    assert (table.values("v"), table.notes) == (list(map(float, values)), "")


@pytest.mark.parametrize("value", ["7,8", "101,102,103", "192.168.100.200"])
def test_a_number_that_could_be_a_list_is_noted(landing, value):
    assert f"read as numbers, such as '{value}'" in landing().put("a.csv", column(value)).sync().notes


def test_a_power_among_fractions_is_noted_as_it_could_be_a_code(landing):
    table = landing().put("a.csv", column("12E3", "1.5")).sync()
    assert (table.values("v"), "such as '12E3'" in table.notes) == ([12000, 1.5], True)


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("struct(n bigint)", ['{"n": 2.0}', '{"n": 9007199254740993}', '{"n": null}', "{}"], ['{"n": 1.5}']),
        ("decimal(9,2)[]", ["[1.5, null]"], ['["n/a", 1]', "[1e30]"]),
        ("struct(d date, t varchar)", ['{"d": "2026-07-14", "t": "null"}'], ['{"d": "soon"}']),
    ],
)
def test_a_nested_value_that_does_not_fit_is_quarantined(landing, kind, good, bad):
    lines = [f'{{"v": {value}}}' for value in good + bad]
    table = landing({"v": kind}).put("a.jsonl", "\n".join(lines)).sync()
    assert [raw for (raw,) in table.quarantined("raw")] == lines[len(good) :]
