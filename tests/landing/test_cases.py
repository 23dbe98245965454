"""Ordinary files that are easy to misread, each through `weir apply` with the spec beside it, and through landing."""

from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pytest
import yaml

from orchestration.errors import WeirError
from orchestration.runs.apply import apply
from tests.transforms.support import transform_of

CASES = Path(__file__).parent / "cases"


@dataclass
class Case:
    file: str
    columns: str
    rows: list[str]
    """The values of `columns` as text, joined by bars."""
    quarantined: int = 0
    note: str = ""
    settings: dict[str, str] = field(default_factory=dict)

    def __str__(self):
        return " ".join([self.file, *self.settings])

    def found_in(self, relation):
        return f"select concat_ws('|', {self.columns}) from {relation}"


COMMA, PAD = {"decimal": ","}, {"short_rows": "pad"}
READ = [
    Case("data-row-taken-for-header/a.csv", "site, state", [f"old{n}|open" for n in range(5)], 15),
    Case("data-row-taken-for-header/d.csv", "column_1, city", ["alice|Leeds", "bob|York", "cara|Hull"]),
    Case("decimal-mark-guessed/b.xlsx", "v", ["1.5", "1250.0", "3.0"], settings=COMMA),
    Case(
        "exact-numbers-through-double/a.csv",
        "amount, fee",
        ["1234567.100000000000000000|1.01", "19.990000000000000000|0.29"],
    ),
    Case(
        "exact-numbers-through-double/b.jsonl", "card.iccid", ["89441000301234567891", "89441000301234567892"]
    ),
    Case("exact-numbers-through-double/c.csv", "id", ["9007199254740993", "17"]),
    Case("json-keys-differing-in-case/a.jsonl", "e, E_2, t, T_2", ["trade|1700000000|12|1700000001"]),
    Case("json-keys-differing-in-case/b.json", "id, Id_2", ["evt-1|7", "evt-2|8"]),
    Case("offset-moves-the-day/a.csv", "read_at", ["2026-07-01"] * 2),
    Case("offset-moves-the-day/b.jsonl", "sold", ["2026-06-30"]),
    Case(
        "ordinary-values-refused/a.csv", "day", ["2026-07-14", "2026-07-15"], settings={"date_order": "dmy"}
    ),
    Case("ordinary-values-refused/b.csv", "day", ["2026-07-14"]),
    Case("rows-or-columns-left-out/a.xlsx", "id, v", ["a|1"], note="left out the sheet 'Page 2'"),
    Case(
        "rows-or-columns-left-out/b.csv", "item", ["pipe", "hose", "bolt"], note="a quote joins lines 3 to 4"
    ),
    Case("short-rows-refused/a.csv", "notes", [], 6, note="short_rows"),
    Case(
        "short-rows-refused/a.csv", '"USAGE (kWh)" * 100 > 29, notes is null', ["true|true"] * 6, settings=PAD
    ),
    Case("short-rows-refused/b.csv", "task", [], 2, note="short_rows"),
    Case(
        "short-rows-refused/b.csv",
        "task, answer, reject is null",
        ["t1|yes|true", "t2|no|true"],
        settings=PAD,
    ),
    Case(
        "stray-word-disables-number-format/a.csv", "amount", ["1250.0", "2500.0", "980.0"], 1, settings=COMMA
    ),
    Case(
        "stray-word-disables-number-format/b.csv", "day, amount", ["2026-07-14|1234.5", "2026-07-15|12.5"], 1
    ),
    Case(
        "text-altered/a.csv",
        "account, sku",
        ["4000.10|12E3", "4000.1|45E1"],
        note="'items' is read as numbers",
    ),
    Case("text-altered/b.xlsx", "note", ["one\r\ntwo"]),
    Case("totals-row-landed/a.csv", "amount", ["100.00", "200.00"], 1, note="totals_rows"),
    Case("totals-row-landed/b.xlsx", "amount", ["100", "200"], 2, note="totals_rows"),
]


def spec_of(file):
    return yaml.safe_load((CASES / file).with_suffix(".yaml").read_text())


def applied(file, out, settings):
    read = [f"{name}={value}" for name, value in settings.items()]
    return apply(transform_of(spec_of(file)), [str(CASES / file)], out, read)


def landed(landing, file, settings):
    columns = {item["name"]: item["type"] for item in spec_of(file).get("model", {}).get("fields", [])}
    return landing(columns, **settings).put(Path(file).name, (CASES / file).read_bytes()).sync()


@pytest.mark.parametrize("case", READ, ids=str)
def test_apply_gives_the_right_values(tmp_path, case):
    result = applied(case.file, tmp_path / "out", case.settings)
    rows = duckdb.execute(
        case.found_in("read_parquet(?)"), [str(tmp_path / "out/accepted.parquet")]
    ).fetchall()
    assert ([row for (row,) in rows], result.rows_quarantined) == (case.rows, case.quarantined)
    assert case.note in " ".join(result.notes)


@pytest.mark.parametrize("case", READ, ids=str)
def test_landing_gives_the_right_values(landing, case):
    table = landed(landing, case.file, case.settings)
    rows = table.fetch(case.found_in("landing.readings order by _row"))
    assert ([row for (row,) in rows], len(table.quarantined())) == (case.rows, case.quarantined)
    assert case.note in table.notes


@pytest.mark.parametrize(
    ("file", "setting"),
    [
        ("data-row-taken-for-header/b.csv", "header_row"),
        ("data-row-taken-for-header/c.csv", "header_row"),
        ("decimal-mark-guessed/a.csv", "decimal"),
    ],
)
def test_both_stop_and_name_the_setting(landing, tmp_path, file, setting):
    with pytest.raises(WeirError) as refusal:
        applied(file, tmp_path / "out", {})
    assert f"--read {setting}=" in refusal.value.fix
    with pytest.raises(WeirError) as refusal:
        landed(landing, file, {})
    assert f"set {setting} to" in refusal.value.fix
