"""A contract's source: several files, fixed-width text, XML and `source.options`."""

import gzip
import json

import duckdb
import pandas as pd
import pytest

from orchestration.errors import WeirError
from orchestration.runs.apply import apply
from tests.support import Space
from tests.transforms.support import contract, read_parquet, transform_of, values

FIELDS = {"pump": "string", "litres": "double"}
RANGED = {"pump": {"type": "string", "range": [0, 4]}, "litres": {"type": "double", "range": [4, 10]}}
FIXED = contract(RANGED, source={"format": "fixed_width"})
ROWS = [("007", 1.5), ("Süd", 20.0)]
XML = "<row><pump>007</pump><litres>1.5</litres></row><row litres='20'><pump>Süd</pump></row>"


@pytest.fixture
def read(tmp_path):
    """Write files into a folder, and apply a contract to `path` there, which by default is the only file."""

    def read_(spec, files, path=None, out="out"):
        for name, content in files.items():
            file = tmp_path / "in" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        given = tmp_path / "in" / (next(iter(files)) if path is None else path)
        result = apply(transform_of(spec), [str(given)], tmp_path / out)
        return result, read_parquet(result.files["accepted"])

    return read_


def with_options(**options):
    return contract(FIELDS, source={"options": options})


def test_a_folder_is_one_table_and_a_pattern_chooses_among_its_files(read):
    files = {
        "a.csv": "pump,litres,code\n007,1.5,4000.10\n",
        "deep/b.csv": "Litres;pump;code\n2,5;008;A1\nn/a;009;A2\n1;2;3;4\n",
        "c.jsonl": '{"pump": "010", "litres": 3}\n',
        "README.md": "Not data",
    }
    result, rows = read(contract(FIELDS), files, "")
    assert values(rows, "pump", "litres", "code") == [
        ("007", 1.5, "4000.10"),
        ("008", 2.5, "A1"),
        ("010", 3, None),
    ]
    assert (result.rows_input, result.failed_rules) == (5, {"litres_type": 1, "readable_row": 1})
    assert "in deep/b.csv" in str(read_parquet(result.files["quarantined"]))
    assert any("'code' is NULL for the files that lack it: 1 of 3, first c.jsonl" in n for n in result.notes)
    assert values(read(contract(FIELDS), {}, "*.csv")[1], "pump") == ["007"]
    assert values(read(contract(FIELDS), {}, "**/*.csv")[1], "pump") == ["007", "008"]
    assert values(read(contract(FIELDS), {}, "d*")[1], "pump") == ["008"]


def test_each_file_keeps_its_own_number_format_when_another_has_text_in_the_column(read):
    spec = contract(FIELDS, transformations=[{"phase": "pre", "filter": {"sql": "litres is not null"}}])
    files = {"a.csv": "pump;litres\na;1.250\nb;2.000,5\n", "b.csv": "pump,litres\nc,unknown\nd,1.25\n"}
    assert values(read(spec, files, "")[1], "pump", "litres") == [("a", 1250), ("b", 2000.5), ("d", 1.25)]


def test_an_incremental_source_reads_each_file_once_and_reports_one_that_changed(read):
    spec = contract(FIELDS, source={"load_mode": "incremental"})
    same = "pump,litres\n007,1.5\n"
    read(spec, {"monday.csv": same}, "")
    result, rows = read(spec, {"earlier.csv": same}, "")
    assert (rows, result.rows_target) == ([{"pump": "007", "litres": 1.5}], 2)
    result, rows = read(spec, {"monday.csv": "pump,litres\n007,9\n"}, "")
    assert (rows, result.rows_target) == ([], 2)
    assert "were not read: 1." in result.notes[-1]


def test_partition_folders_give_parquet_files_their_column(read, tmp_path):
    rows = "select * from (values (1, 'north'), (2, 'south')) t(litres, region)"
    duckdb.sql(f"copy ({rows}) to '{tmp_path / 'in'}' (format parquet, partition_by region)")
    assert values(read(contract({"litres": "int"}), {}, "")[1], "litres", "region") == [
        (1, "north"),
        (2, "south"),
    ]


def test_nested_values_and_an_empty_delivery_fit_together(read):
    files = {
        "a.jsonl": '{"pump": "a", "at": {"x": 1}}',
        "b.json": '[{"pump": "b", "at": {"x": 2.5}}]',
        "c.xml": "<rows/>",
    }
    _, rows = read(contract({"pump": "string", "at": "struct<x:double>"}), files, "")
    assert values(rows, "pump", "at") == [("a", {"x": 1}), ("b", {"x": 2.5})]


def test_a_second_run_does_not_read_the_output_of_the_first(read):
    read(contract(FIELDS), {"a.csv": "pump,litres\n007,1.5\n"}, "", out="in/out")
    with pytest.raises(WeirError, match="counted twice"):
        read(contract(FIELDS), {}, "", out="in/out")


@pytest.mark.parametrize(
    ("spec", "name", "content"),
    [
        (FIXED, "a.txt", "007    1.5\nSüd     20\n"),
        (FIXED, "a.dat", "\ufeff007 1.5\r\n\r\nSüd 20"),
        (FIXED, "a.csv", "pump,litres\n007,1.5\nSüd,20\n"),
        (
            contract(
                RANGED,
                source={
                    "format": "fixed_width",
                    "options": {
                        "columns": [
                            {"name": "litres", "start": 1, "width": 3},
                            {"name": "pump", "start": 4, "width": 3},
                        ],
                        "skip_rows": 1,
                        "skip_footer": 1,
                        "encoding": "cp037",
                    },
                },
            ),
            "a.txt",
            "HEAD\n1.5007X\n020SüdX\nEND 2\n".encode("cp037"),
        ),
        (contract(FIELDS), "a.xml", f"<rows xmlns='urn:pumps'>{XML}</rows>"),
        (contract(FIELDS), "a.xml.gz", gzip.compress(f"<rows>{XML}</rows>".encode("utf-16"))),
        (with_options(row_tag="row"), "a.xml", f"<a><sent>today</sent><rows>{XML}</rows></a>"),
        (with_options(delimiter="#", has_header=False), "a.csv", "007#1.5\nSüd#20\n"),
        (
            with_options(delimiter="\\t", skip_rows="2"),
            "a.csv",
            "pump\tlitres\n\npump\tlitres\n007\t1.5\nSüd\t20\n",
        ),
        (with_options(decimal_comma=True), "a.csv", 'pump,litres\n007,"1,500"\nSüd,20\n'),
    ],
)
def test_the_same_rows_in_each_form(read, spec, name, content):
    result, rows = read(spec, {name: content})
    assert (values(rows, "pump", "litres"), result.rows_input) == (ROWS, 2)


def test_a_workbook_is_read_by_its_options(read, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for sheet, rows in {"old": [("1", 1)], "new": [*ROWS, ("002", "none"), ("x", 9)]}.items():
            pd.DataFrame(rows, columns=list(FIELDS)).to_excel(book, sheet_name=sheet, index=False, startrow=1)
    spec = with_options(sheet_name="new", header_row=2, skip_footer=1, null_values=["", "none"])
    _, rows = read(spec, {"a.xlsx": (tmp_path / "book.xlsx").read_bytes()})
    assert values(rows, "pump", "litres") == [("002", None), *ROWS]


@pytest.mark.parametrize(
    ("spec", "name", "content", "reason"),
    [
        (FIXED, "a.txt", "007    1.5\n008    2", "may be truncated"),
        (FIXED, "a.txt", "007    1.5\n008 1234567\n", "has text after position 10"),
        (FIXED, "a.txt", "007    1.5\n8\t12345\n", "has a tab"),
        (
            contract(FIELDS),
            "a.xml",
            "<a><r pump='007' litres='1.5'/><r><litres>1</litres><litres>2</litres></r></a>",
            "more than one 'litres'",
        ),
    ],
)
def test_a_row_that_may_be_misread_is_quarantined(read, spec, name, content, reason):
    result, rows = read(spec, {name: content})
    assert values(rows, "pump", "litres") == ROWS[:1]
    assert reason in str(read_parquet(result.files["quarantined"]))


def test_nested_xml_values_are_named_by_their_path(read):
    text = "<a><r><at><town>Ely &amp; Wells</town></at><cost unit='GBP'>3</cost><gap/></r></a>"
    _, rows = read(contract({"cost": "int"}), {"a.xml": text})
    assert rows == [{"at_town": "Ely & Wells", "cost": 3, "cost_unit": "GBP", "gap": None}]


@pytest.mark.parametrize(
    ("spec", "files", "path", "cause"),
    [
        (contract(FIELDS), {"a.csv": "well,gallons\nx,1\n"}, None, "any of the model's fields"),
        (contract(FIELDS), {"a.csv": "pump\nx\n"}, "*.tsv", "no files to read"),
        (FIXED, {"a.txt": ""}, None, "it is empty"),
        (contract(FIELDS), {"a.avro": "Obj"}, "", "does not read this kind"),
        (contract(FIELDS), {"_delta_log/0.json": "{}", "a.parquet": ""}, "", "a Delta table"),
        (contract(FIELDS), {"_delta_log/0.json": "{}", "a.parquet": ""}, "*.parquet", "a Delta table"),
        (
            contract(FIELDS),
            {"metadata/1.metadata.json": "{}", "data/a.parquet": ""},
            "data/*",
            "an Iceberg table",
        ),
        (contract(FIELDS), {"a.xml": f"<rows>{XML}"}, None, "not well-formed"),
        (contract(FIELDS), {"a.xml": f"<a><rows>{XML}</rows></a>"}, None, "are not rows"),
        (contract(FIELDS), {"a.xml": f"<a>{XML}<sum>2</sum></a>"}, None, "both <row> and <sum>"),
        (
            contract(FIELDS),
            {"a.xml": "<?xml version='1.0' encoding='x'?><a/>"},
            None,
            "encoding can't be read",
        ),
        (with_options(row_tag="Row"), {"a.xml": f"<a>{XML}</a>"}, None, "no <Row> element"),
        (contract(FIELDS, source={"format": "fixed_width"}), {"a.txt": "x"}, None, "where its columns are"),
        (FIXED | contract({"a": {"type": "int", "range": [4, 4]}}), {"a.txt": "x"}, None, "a greater end"),
        (with_options(delimeter=";"), {"a.csv": ""}, None, "Did you mean 'delimiter'"),
        (with_options(delimiter="::"), {"a.csv": ""}, None, "one character"),
        (with_options(implied_decimals={"litres": 2}), {"a.csv": ""}, None, "Divide in a `derive` step"),
        (with_options(skip_rows=1, has_header=False), {"a.csv": ""}, None, "only above a header"),
    ],
)
def test_a_source_that_cannot_be_read_rightly_is_refused(read, tmp_path, spec, files, path, cause):
    with pytest.raises(WeirError) as raised:
        read(spec, files, path)
    assert cause in f"{raised.value.cause} {raised.value.fix}"
    assert not (tmp_path / "out").exists()


def test_typed_parquet_files_are_read_as_text_by_a_contract_of_text(read, tmp_path):
    (tmp_path / "in").mkdir()
    for name, litres in (("a", "1.5::double"), ("b", "2.25::double")):
        duckdb.sql(f"select 7 as pump, {litres} as litres").write_parquet(
            str(tmp_path / "in" / f"{name}.parquet")
        )
    _, rows = read(contract(dict.fromkeys(FIELDS, "string")), {}, "")
    assert values(rows, "pump", "litres") == [("7", "1.5"), ("7", "2.25")]


@pytest.mark.slow
def test_in_a_workspace_the_landing_table_must_be_read_as_the_contract_says(tmp_path):
    def sources(**settings):
        table = {"name": "pumps", "config": {"meta": {"weir": settings}}}
        return json.dumps({"sources": [{"name": "landing", "tables": [table]}]})

    files = {
        "models/sources.yml": sources(),
        "transforms/fills.olc.yaml": json.dumps(FIXED | {"dataset": "pumps"}),
    }
    space = Space.of(tmp_path, files)
    space.write("landing/pumps/a.txt", "007    1.5\nSüd     20\n")
    assert '{positions: {"pump": [0, 4], "litres": [4, 10]}}' in space.run().error.fix
    space.write("models/sources.yml", sources(positions={"pump": [0, 4], "litres": [4, 10]}))
    space.publish()
    assert space.rows("select pump, litres from fills order by 1") == ROWS
