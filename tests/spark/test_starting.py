"""Choosing and starting the engine. Only the tests marked `spark` need Java."""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec

import duckdb
import pytest

from orchestration.engines.choose import CLUSTERS
from orchestration.engines.spark import engine
from orchestration.errors import WeirError
from orchestration.runs.apply import apply
from orchestration.runs.library import Library
from orchestration.transforms.compiler.compile import compile_transform
from orchestration.transforms.hydration.translated_plan import TranslatedPlan
from tests.transforms.support import transform_of

needs_extra = pytest.mark.skipif(not find_spec("pyspark"), reason="needs the spark extra")


def weir(folder, *arguments, **environment):
    (folder / "spec.yaml").write_text("quality: {row_rules: [{name: positive, sql: n > 0}]}")
    (folder / "in.csv").write_text("n\n1\n-1\n")
    command = [sys.executable, "-m", "orchestration", "apply", "spec.yaml", "--input", "in.csv", *arguments]
    kept = {
        k: v
        for k, v in os.environ.items()
        if k not in ("JAVA_HOME", "SPARK_REMOTE", "SPARK_CONNECT_MODE_ENABLED")
    }
    return subprocess.run(command, cwd=folder, env=kept | environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("columns", "sql", "named"),
    [
        ({"v": "VARCHAR"}, "levenshtein(v, 'a')", "the function levenshtein(), in step 1 (`derive`)"),
        ({"v": "INTEGER[]"}, "greatest(v, [1])", "the function greatest(INTEGER[])"),
        (
            {"v": "TIMESTAMP"},
            "coalesce(v - v, interval 1 day) > interval 1 day",
            "a comparison of this interval",
        ),
        ({"v": "UUID"}, "1", "the type UUID"),
        ({"v": "VARCHAR"}, r"regexp_matches(v, '\pL')", r"`\p` in a regular expression"),
    ],
)
def test_what_has_no_equal_is_refused_by_name(columns, sql, named):
    transform = transform_of({"transformations": [{"derive": {"field": "w", "sql": sql}}]})
    with pytest.raises(WeirError, match=f"On Spark, weir can't run .*{re.escape(named)}"):
        TranslatedPlan(compile_transform(transform, {"source": columns}), CLUSTERS["spark"])


@pytest.mark.parametrize(
    ("options", "said"),
    [({"engine": "sprak"}, "no engine 'sprak'"), ({"master": "local"}, "DuckDB has no master")],
)
def test_a_wrong_engine_is_refused(tmp_path, options, said):
    with pytest.raises(WeirError, match=said):
        apply(transform_of({"transformations": []}), ["in.csv"], tmp_path, **options)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "find_spec", lambda name: None)
    with pytest.raises(WeirError, match=r"dagster-weir\[spark\]"):
        apply(transform_of({"transformations": []}), ["in.csv"], tmp_path, engine="spark")


@needs_extra
@pytest.mark.slow
@pytest.mark.parametrize(("name", "said"), [("PATH", "no `java` on PATH"), ("JAVA_HOME", "has no bin/java")])
def test_missing_java_is_one_message(tmp_path, name, said):
    done = weir(tmp_path, "--engine", "spark", "--out", "out", **{name: str(tmp_path)})
    assert (done.returncode, done.stdout, done.stderr.count("error:")) == (2, "", 1)
    assert said in done.stderr
    assert "Traceback" not in done.stderr
    assert list((tmp_path / "out").iterdir()) == []


@needs_extra
def test_nanoseconds_are_not_dropped(tmp_path):
    duckdb.execute(
        f"copy (select timestamp_ns '2026-07-14 10:00:00.000000001' as at) to '{tmp_path}/in.parquet'"
    )
    with pytest.raises(WeirError, match="the nanoseconds in 'at'"):
        apply(
            transform_of({"transformations": []}),
            [f"{tmp_path}/in.parquet"],
            tmp_path / "out",
            engine="spark",
        )


@pytest.mark.spark
def test_the_command_starts_a_quiet_session_of_its_own(tmp_path):
    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    done = weir(tmp_path, "--engine", "spark", "--out", "out", "--json", SPARK_SUBMIT_OPTS=quick)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads(weir(tmp_path, "--out", "out", "--json").stdout)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out", "spec.yaml"]
    shown = weir(tmp_path, "--engine", "spark", "--sql", PATH="").stdout
    assert "from `weir_input_source` as given(c0)" in shown


def test_each_pattern_lists_spark():
    assert all("spark" in pattern.engines for pattern in Library().patterns())
