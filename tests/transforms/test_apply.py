import json
import subprocess
import sys

import pytest

from orchestration.errors import BuildError, WeirError
from orchestration.runs.apply import apply
from tests.transforms.support import read_parquet, transform_of, values

SPEC = """\
model:
  fields: [{name: zip, type: string}, {name: amount, type: double}]
quality:
  row_rules: [{name: positive, sql: amount > 0}]
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("id,zip,amount\n1,1011,2.5\n2,1012,-1\n2,1013,4\n")
    return tmp_path


def weir(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "orchestration", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_command_writes_both_files_and_imports_neither_dagster_nor_dbt(here):
    (here / "spec.yaml").write_text(SPEC)
    done = weir("apply", "spec.yaml", "--input", "in.csv", "--out", "a=1/[out]", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["rows_accepted"], result["failed_rules"]) == (0, 2, {"positive": 1})
    assert sorted(path.name for path in (here / "a=1/[out]").iterdir()) == [
        "accepted.parquet",
        "quarantined.parquet",
    ]
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sqlglot" in imported
    assert imported.isdisjoint({"dagster", "dbt", "pandas"})


def test_the_command_prints_one_named_cte_a_step(here):
    (here / "spec.yaml").write_text("transformations: [upper: zip, filter: id > 1]")
    printed = weir("apply", "spec.yaml", "--input", "in.csv", "--sql").stdout
    assert "step_1_upper AS (" in printed
    assert "step_2_filter AS (" in printed


def test_patterns_as_json(here):
    listed = {item["id"]: item for item in json.loads(weir("patterns", "--json").stdout)}
    assert (listed["trim"]["family"], listed["trim"]["version"], listed["trim"]["runtime"]) == (
        "text",
        1,
        "sql",
    )
    assert listed["trim"]["params"]["side"]["default"] == "both"


def test_a_file_is_read_as_landing_reads_it_and_no_line_is_lost(here):
    (here / "in.csv").write_bytes(
        "Zip ;Amount\r\n0101;2,5\r\n1012;1,0;extra\r\n1013;3,5\r\n".encode("utf-8-sig")
    )
    result = apply(transform_of(SPEC), ["in.csv"], here / "out")
    assert read_parquet(here / "out/accepted.parquet") == [
        {"zip": "0101", "amount": 2.5},
        {"zip": "1013", "amount": 3.5},
    ]
    assert (result.rows_input, result.failed_rules) == (3, {"readable_row": 1})
    assert "extra" in read_parquet(here / "out/quarantined.parquet")[0]["_invalid_values"]


def test_an_ambiguous_date_takes_a_reader_setting(here):
    (here / "in.csv").write_text("day\n01/02/2026\n")
    transform = transform_of("model: {fields: [{name: day, type: date}]}")
    apply(transform, ["in.csv"], here / "out", ["date_order=dmy"])
    assert read_parquet(here / "out/accepted.parquet") == [{"day": "2026-02-01"}]


@pytest.mark.parametrize(
    ("rule", "passed"),
    [
        ({"unique": "zip"}, True),
        ({"unique": {"field": "id"}}, False),
        ({"null_ratio": {"field": "id", "max": 0}}, True),
        ({"null_ratio": {"field": "id", "min": 0.5}}, False),
        ({"row_count_between": {"min": 1, "max": 3}}, True),
        ({"row_count_between": {"min": 4}}, False),
        ({"name": "r", "sql": "select count(*) = 3 from source"}, True),
        ({"name": "r", "sql": "select count(*) = 4 from source"}, False),
        ({"name": "r", "sql": "select max(id) > 0 from source where false"}, False),
        ({"name": "r", "sql": "select true from source where false"}, False),
        ({"name": "r", "sql": "sum(amount)", "must_be_between": [5, 6]}, True),
        ({"name": "r", "sql": "select sum(amount) from source", "must_be_greater_than": 5.5}, False),
    ],
)
def test_dataset_rules(here, rule, passed):
    result = apply(transform_of({"quality": {"dataset_rules": [rule]}}), ["in.csv"], here / "out")
    assert ([verdict.passed for verdict in result.dataset_rules], result.outcome) == ([passed], "written")


@pytest.mark.parametrize(
    "fatal",
    [
        SPEC + "quarantine: {fail_on_quarantine: true}",
        "primary_key: id\nquality: {fail_pipeline_on_dataset_error: true}",
    ],
)
def test_a_fatal_failure_leaves_the_earlier_output(here, fatal):
    apply(transform_of("transformations: [filter: id = 1]"), ["in.csv"], here / "out")
    assert apply(transform_of(fatal), ["in.csv"], here / "out").outcome == "blocked"
    assert values(read_parquet(here / "out/accepted.parquet"), "id") == [1]


def test_a_failed_query_is_one_message_and_writes_nothing(here):
    spec = """
        inputs: {orders: orders, others: others}
        transformations: [lookup: {field: z, reference: others, on: id, key: id, value: zip}]
    """
    with pytest.raises(WeirError, match="--input others=FILE"):
        apply(transform_of(spec), ["in.csv"], here / "out")
    with pytest.raises(BuildError, match="'others' has more than one row with id = 2"):
        apply(transform_of(spec), ["in.csv", "others=in.csv"], here / "out")
    assert list((here / "out").iterdir()) == []


@pytest.mark.parametrize(
    ("text", "rows"), [("id,n\n", []), ("id,n\n1,\n", [{"id": 1, "n": None, "twice": None}])]
)
def test_a_column_without_values_fits_any_step(here, text, rows):
    (here / "in.csv").write_text(text)
    apply(transform_of("transformations: [derive: {field: twice, sql: 2 * n}]"), ["in.csv"], here / "out")
    assert read_parquet(here / "out/accepted.parquet") == rows
