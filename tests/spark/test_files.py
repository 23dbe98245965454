"""`weir apply --engine spark`: its inputs, outputs, histories and failures."""

from datetime import time

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from orchestration.errors import BuildError, WeirError
from orchestration.runs.apply import apply
from orchestration.runs.applying import cluster_files
from orchestration.sql import literal
from tests.spark.comparing import assert_same, assert_same_on_files, table
from tests.transforms.support import contract, read_parquet, transform_of, values

pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("spark")]

POSITIVE = {"row_rules": [{"name": "positive", "sql": "n > 0"}]}


def parquet(path, query):
    path.parent.mkdir(parents=True, exist_ok=True)
    duckdb.execute(f"copy ({query}) to {literal(path)} (format parquet)")
    return str(path)


def test_spark_itself_reads_a_partitioned_folder_under_any_name(tmp_path, monkeypatch):
    folder = tmp_path / "it's {a} %20 ${b} é:"
    for year, name in ((2025, "a b"), (2026, "+c")):
        parquet(
            folder / f"in/year={year}/{name}.parquet",
            "select (range - 1)::varchar as n, 'x' as \"İl.`a\" from range(3)",
        )
    copied, copy = [], cluster_files.ClusterFileRun._copied_in
    monkeypatch.setattr(
        cluster_files.ClusterFileRun, "_copied_in", lambda run, q: copied.append(q) or copy(run, q)
    )
    result = assert_same_on_files(
        transform_of(contract({"n": "int"}, quality=POSITIVE)), [str(folder / "in")], folder
    )
    assert values(read_parquet(result.files["accepted"]), "n", "year") == [(1, 2025), (1, 2026)]
    assert not any("weir_input" in query for query in copied)


def test_parquet_that_the_reader_changes_goes_through_it(tmp_path):
    rows = "select n, timestamp_ns '2026-07-14 10:00:00.5' as at from (values ('1.234,5'), ('2,5')) t(n)"
    spec = transform_of(contract({"n": "double", "at": "timestamp"}))
    result = assert_same_on_files(spec, [parquet(tmp_path / "in.parquet", rows)], tmp_path)
    assert values(read_parquet(result.files["accepted"]), "n") == [1234.5, 2.5]
    assert "needed landing's reader" in result.notes[-1]


@pytest.mark.parametrize(
    "columns",
    [{"N": [2]}, {"at": pa.array([time(1, 2)], pa.time32("ms"))}, {"x": pa.array([1.5]).cast(pa.float16())}],
)
def test_parquet_that_spark_cannot_read_goes_through_the_reader(tmp_path, columns):
    pq.write_table(pa.table({"n": [1]} | columns), tmp_path / "in.parquet")
    result = assert_same_on_files(
        transform_of({"quality": POSITIVE}), [str(tmp_path / "in.parquet")], tmp_path
    )
    assert result.rows_accepted == 1


@pytest.mark.parametrize("value", ["date 'infinity'", "timestamp '-infinity'"])
def test_an_infinite_time_is_refused(tmp_path, value):
    file = parquet(tmp_path / "in.parquet", f"select 1 as n, unnest([{value}, '2026-07-14']) as until")
    with pytest.raises(WeirError, match="the infinite time in 'until'"):
        apply(transform_of({"quality": POSITIVE}), [file], tmp_path / "out", engine="spark")


def test_a_line_that_is_no_row_is_quarantined(tmp_path):
    (tmp_path / "in.csv").write_text("n,at\n1,10:30:00\n-1,11:00:00.5\n1,2,3\n2,\n")
    result = assert_same_on_files(transform_of({"quality": POSITIVE}), [str(tmp_path / "in.csv")], tmp_path)
    assert result.failed_rules == {"positive": 1, "readable_row": 1}


def test_the_engines_continue_each_others_history_and_keep_its_masks(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_files, "ONE_FILE_BYTES", 0)
    fields = {"n": "long", "who": {"type": "string", "masking": "tokenize"}}
    spec = contract(fields, materialization={"strategy": "append"})
    for n, engine in enumerate(["duckdb", "spark", "duckdb", "spark"]):
        file = parquet(tmp_path / "in.parquet", f"select {n} as n, 'ann' as who")
        result = apply(transform_of(spec), [file], tmp_path / "out", engine=engine)
        assert (tmp_path / "out/target.parquet").is_dir() == (engine == "spark")
    target = read_parquet(result.files["target"])
    assert (values(target, "n"), len(set(values(target, "who")))) == ([0, 1, 2, 3], 1)
    assert len(read_parquet(result.files["vault"])) == 1
    unmasked = contract(fields | {"who": "string"}, materialization={"strategy": "append"})
    with pytest.raises(BuildError, match="masked in another way"):
        apply(transform_of(unmasked), [file], tmp_path / "out")


def test_a_failure_has_duckdbs_reason_and_leaves_the_last_files(tmp_path):
    lookup = {"field": "v", "reference": "names", "on": "n", "key": "k", "value": "v"}
    spec = transform_of(
        {"links": [{"name": "names", "table": "names"}], "transformations": [{"lookup": lookup}]}
    )
    file = parquet(tmp_path / "in.parquet", "select 1 as n")
    names = parquet(tmp_path / "names.parquet", "select 1 as k, range as v from range(2)")
    kept = apply(transform_of({"quality": POSITIVE}), [file], tmp_path / "out").files
    before = {name: table(path) for name, path in kept.items()}
    with pytest.raises(
        BuildError, match=r"On Spark: The lookup's reference 'names' has more than one row with k = 1"
    ):
        apply(spec, [file, f"names={names}"], tmp_path / "out", engine="spark")
    assert {path.stem: table(path) for path in (tmp_path / "out").iterdir()} == before


def test_a_fatal_rule_blocks(tmp_path):
    quality = {"dataset_rules": [{"row_count_between": {"min": 5}}], "fail_pipeline_on_dataset_error": True}
    result = assert_same(tmp_path, {"quality": quality}, [{"n": 1}])
    assert (result.exit_status, list((tmp_path / "spark").iterdir())) == (1, [])


def derived(folder, sql_spark):
    step = {"derive": {"field": "v", "sql": "no_such_function(n)", "sql_spark": sql_spark}}
    file = parquet(folder / "in.parquet", "select 3 as n, 'Robert' as \"Name\"")
    spec = {"transformations": [step, {"derive": {"field": "twice", "sql": "[v, v]"}}]}
    return read_parquet(apply(transform_of(spec), [file], folder / "out", engine="spark").files["accepted"])


@pytest.mark.parametrize(
    ("sql_spark", "value"),
    [(r'concat(soundex(name), "\t${env:HOME}") -- it' "s", "R163\t${env:HOME}"), ("n div 2 + 0.5d", 1.5)],
)
def test_sql_spark_runs_as_written_and_sets_the_type(tmp_path, sql_spark, value):
    assert values(derived(tmp_path, sql_spark), "v", "twice") == [(value, [value, value])]


@pytest.mark.parametrize(
    ("sql_spark", "named"),
    [
        ("soundx(name)", "soundx"),
        ("missing + 1", "missing"),
        ("sum(n)", "GROUP BY"),
        ("explode(array(n))", "generator"),
        ("(select 1)", "subquery"),
        ("n) from x; --", "not one valid expression"),
        ("reflect('java.lang.Math', 'abs', n)", "any Java method"),
    ],
)
def test_sql_spark_that_is_not_a_rows_value_is_refused(tmp_path, sql_spark, named):
    with pytest.raises(WeirError, match=f"`sql_spark` can't run: .*{named}"):
        derived(tmp_path, sql_spark)
