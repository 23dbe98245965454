"""No key, sheet, folder's name or row is left out in silence."""

import pyarrow.parquet
import pytest

from orchestration.errors import WeirError
from tests.landing.formats import workbook


def test_json_keys_that_differ_in_case_are_both_kept(landing):
    table = landing({"t": "int"}).put("a.jsonl", '{"e":"trade","E":17,"T":18,"t":12}\n').sync()
    assert table.rows("e, E_2, t, T_2") == [("trade", 17, 12, 18)]
    assert "read the column 'E' as 'E_2'" in table.notes
    table.declare(rename={"E": "sent", "T": "traded"})
    assert table.sync().rows("e, sent, t, traded") == [("trade", 17, 12, 18)]


def test_such_keys_are_the_same_columns_in_every_file(landing):
    table = landing().put("b.json", '[{"Id":"8","id":"evt-2"}]').put("c.jsonl", '{"Id":"9"}\n').sync()
    assert table.rows("Id, id_2") == [("8", "evt-2"), ("9", None)]
    table.put("a.csv", "id,Id\nevt-1,x\n").sync()
    assert table.rows("id, Id_2") == [("evt-1", "x"), ("evt-2", "8"), (None, "9")]


def test_a_declared_name_picks_its_own_spelling_in_parquet(landing):
    rows = pyarrow.table({"e": ["trade"], "E": [17]})
    table = landing({"E": "int"}).put("a.parquet", lambda path: pyarrow.parquet.write_table(rows, path))
    assert table.sync().rows("E, e_2") == [(17, "trade")]


def test_keys_that_are_merged_or_repeated_are_said(landing):
    table = landing().put("a.jsonl", '{"n": 1}\n{"N": 2}\n{"n": 3, "n": 4}\n')
    assert "row 3 has the key 'n' twice" in table.failed()["uncertain_reading"].detail
    assert (table.values("n"), "'n' and 'N' as one column" in table.notes) == ([1, 2, 3], True)


@pytest.mark.parametrize("repeats", [[], [["Page 2"], ["ID", "v"]]])
def test_a_table_that_goes_on_in_another_sheet_is_reported_and_can_be_read(landing, repeats):
    columns = {"id": "varchar", "v": "int"}
    table = landing(columns).put(
        "a.xlsx", workbook([["id", "v"], ["a", 1]], More=[*repeats, ["y", 8], ["z", 9]])
    )
    if repeats:
        with pytest.raises(WeirError, match="Several sheets"):
            table.sync()
    else:
        assert "set sheet to [Sheet, More]" in table.failed()["uncertain_reading"].detail
    table.declare(columns, sheet=["Sheet", "More"])
    assert (table.failed(), table.values("v")) == ({}, [1, 8, 9])


def test_a_sheet_with_its_columns_in_another_order_is_not_joined(landing):
    table = landing(sheet=["Sheet", "More"]).put(
        "a.xlsx", workbook([["a", "b"], [1, 2]], More=[["b", "a"], [2, 1]])
    )
    with pytest.raises(WeirError, match="'More' has other columns"):
        table.sync()
    table.declare(sheet="Sheet")
    assert (table.failed(), "left out the sheet 'More'" in table.notes) == ({}, True)


def test_the_folders_of_partitioned_parquet_are_columns(landing):
    table = landing().parquet("region=north%2Feast/year=2025/0.parquet", "select 1 as amount")
    table.parquet("region=__HIVE_DEFAULT_PARTITION__/year=2026/0.parquet", "select 2 as amount")
    assert table.failed() == {}
    assert table.rows("region, year, amount") == [(None, 2026, 2), ("north/east", 2025, 1)]


def test_another_formats_folder_is_a_column_once_declared(landing):
    table = landing().put("month=2026-07/a.csv", "v\n1\n").sync()
    assert (list(table.types()), "declare a column 'month'" in table.notes) == (["v"], True)
    table.declare(period="month")
    assert (table.failed(), table.records["month=2026-07/a.csv"]["periods"]) == ({}, ["2026-07"])


@pytest.mark.parametrize(
    ("rows", "warns"),
    [
        ('hose,",4\nnut,",5\n', True),
        ('"hose,Leeds,4\nnut,York,5\npipe 5",Hull,6\n', True),
        ('"hose,Leeds,4\nnut,York\npipe 5",Hull,6\n', True),
        ('hose,"5, Main St\nLeeds, UK",4\n', False),
    ],
)
def test_a_quote_that_swallows_rows_warns(landing, rows, warns):
    failed = landing().put("a.csv", f"item,site,qty\npipe,Leeds,3\n{rows}bolt,York,6\n").failed()
    assert ["a quote joins lines 3 to" in result.detail for result in failed.values()] == [True] * warns


@pytest.mark.parametrize(
    "content",
    [
        "Name,A PERSON\nAccount Number,1234\n\nTYPE,DATE,v,NOTES\nuse,2026-07-04,1\nuse,2026-07-04,2\n",
        '"task","worker","v","NOTES","Reject"\n"t1","w1","1"\n"t2","w2","2"',
        "task,v,NOTES\nt1,1\nt2,2",
    ],
)
def test_rows_that_leave_off_their_last_fields_are_read_with_the_setting_that_is_named(landing, content):
    table = landing().put("a.csv", content)
    assert "short_rows: pad" in table.failed()["quarantined_share"].detail
    table.declare(short_rows="pad")
    assert (table.failed(), table.rows("v, NOTES")) == ({}, [(1, None), (2, None)])


def test_one_short_last_line_may_be_a_cut(landing):
    table = landing().put("a.csv", "k,v,note\na,10,x\nb,2")
    with pytest.raises(WeirError, match="may be truncated") as refusal:
        table.sync()
    assert "short_rows" in refusal.value.fix
    table.declare(short_rows="pad")
    assert "may be truncated" in table.failed()["uncertain_reading"].detail
