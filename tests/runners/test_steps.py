"""A Python step in its own process, without Dagster."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import duckdb
import pytest

from orchestration.errors import BuildError, WeirError
from orchestration.runners.launch import launch_here
from orchestration.runners.steps import LaunchContext, run_step
from orchestration.runners.supervisor import MAX_LOG_LINES
from orchestration.transforms.compiler.compile import compile_transform
from orchestration.transforms.compiler.plan import PythonCall
from tests.support import BIN
from tests.transforms.support import read_parquet, transform_of


class Trial:
    def __init__(self, folder):
        self.folder, self.log, self.report = folder, [], None

    def __call__(self, body, columns=None, source="select 1 as id", timeout=60):
        code = "import os, subprocess, sys, time\ndef run(runner):\n" + textwrap.indent(
            textwrap.dedent(body), "    "
        )
        file, columns = str(self.folder / "job.py"), columns or {"id": "BIGINT"}
        call = PythonCall("python", file, "run", "1", {"limit": "3"}, {}, columns, timeout, code)
        connection, context = duckdb.connect(), LaunchContext(self._launch, scratch=self.folder)
        return run_step(connection, call, {"source": connection.sql(source)}, context).fetchall()

    def _launch(self, job):
        self.report = launch_here(job, self.log.append)
        return self.report


@pytest.fixture
def trial(tmp_path):
    (tmp_path / "a[1]=b*").mkdir()
    return Trial(tmp_path / "a[1]=b*")


def has_ended(pid):
    for _ in range(200):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
        if state.strip()[:1] in ("", "Z"):
            return True
        time.sleep(0.05)
    return False


def test_the_sdk_gives_parameters_and_inputs_and_takes_logs_metrics_and_lineage(trial):
    rows = trial("""
        import dataclasses
        limit = runner.params_as(dataclasses.make_dataclass("Params", [("limit", int)])).limit
        runner.log.warning("pid %s", os.getpid())
        print("printed", end="")
        frame = runner.source.pandas()
        runner.metric("total", frame.id.sum())
        runner.lineage.passes()
        runner.lineage.rows("source.ID")
        runner.target.write(frame)
        runner.target.write([{"ID": limit}])
        runner.target.write([{"id": None}])
        runner.target.write({"id": [4.0]})
    """)
    assert rows == [(1,), (3,), (None,), (4,)]
    assert "job.py: printed" in trial.log
    assert any("pid " in line and f"pid {os.getpid()}" not in line for line in trial.log)
    assert trial.report.metrics == {"total": 1}
    assert trial.report.lineage == {"id": [["source", "id", "IDENTITY"]]}
    assert trial.report.row_lineage == [["source", "id", "FILTER"]]
    assert list(trial.folder.iterdir()) == []


def test_values_pass_through_a_runner_unchanged(trial):
    source = """select 9007199254740993 as a, 12345678901234567890123::hugeint as b, 1.10::decimal(9, 2) as c,
        interval '1 month 2 days 3 microseconds' as d, timestamptz '2026-01-01 00:00:00+05' as e, [{'x': 1}] as f,
        '{"a": 1}'::json as g, '00000000-0000-4000-8000-000000000001'::uuid as h, 'b'::enum('a', 'b') as i,
        map {'k': 1} as j, 'inf'::double as k, time '01:02:03' as l, '\\xFF'::blob as m, '' as "n ""o"" "
    """
    relation = duckdb.sql(source)
    columns = dict(zip(relation.columns, map(str, relation.types), strict=True))
    assert trial("runner.target.write(runner.source.arrow())", columns, source) == relation.fetchall()


def test_large_integers_keep_their_value_beside_floats(trial):
    assert trial("runner.target.write({'id': [2**53 + 1]}); runner.target.write({'id': [1.0]})") == [
        (2**53 + 1,),
        (1,),
    ]


def test_writing_no_rows_is_not_the_same_as_not_writing(trial):
    assert trial("runner.target.write([])") == []


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("pass", "ended without writing its target"),
        ("sys.exit(0)", "ended without writing its target"),
        ("os._exit(0)", "ended without writing its target"),
        ("runner.target.write(runner.source.arrow()); 1 / 0", r"ZeroDivisionError[\s\S]*job.py:3"),
        ("print('no key'); sys.exit(3)", "exited with status 3. It last printed:\n +no key"),
        ("os.kill(os.getpid(), 9)", "killed by signal 9"),
        ("runner.target.write([{'id': 1}, {'id': 2, 'idd': 3}])", "no declared column 'idd'"),
        ("runner.target.write([{'id': 1.5}])", "wrote '1.5' in the column 'id', which is BIGINT"),
        ("runner.target.write(runner.source.arrow().drop(['id']))", "must have the column 'id'"),
        ("runner.input('orders')", "no input 'orders'"),
        ("runner.lineage.column('id', 'source.di')", "Did you mean 'source.id'"),
    ],
)
def test_a_runner_that_goes_wrong_fails_with_the_reason(trial, body, message):
    with pytest.raises(BuildError, match=message):
        trial(body)


def test_the_time_limit_ends_the_runner_and_what_it_started(trial):
    with pytest.raises(BuildError, match=r"time limit of 1\.5 s"):
        trial("print(os.getpid(), subprocess.Popen(['sleep', '60']).pid); time.sleep(60)", timeout=1.5)
    assert [has_ended(pid) for pid in trial.log[0].split()[1:]] == [True, True]


def test_a_flood_of_output_is_cut_off(trial):
    assert trial("for n in range(20_000): print(n)\nrunner.target.write(runner.source.arrow())") == [(1,)]
    assert len(trial.log) == MAX_LOG_LINES + 1


def write_spec(folder, code, step="{path: job.py, adds: {double: long}}"):
    (folder / "job.py").write_text(textwrap.dedent(code))
    (folder / "in.csv").write_text("id\n1\n2\n")
    (folder / "spec.yaml").write_text(f"inputs: {{rows: rows}}\ntransformations: [python: {step}]")
    return [
        BIN / "weir",
        "apply",
        folder / "spec.yaml",
        "--input",
        folder / "in.csv",
        "--out",
        folder / "out",
    ]


def test_weir_apply_runs_a_python_step_with_its_helper(tmp_path):
    (tmp_path / "helper.py").write_text("def twice(x): return 2 * x")
    code = """
        from helper import twice
        def run(runner):
            print("working")
            runner.target.write(row | {"double": twice(row["id"])} for row in runner.source.records())
    """
    done = subprocess.run([*write_spec(tmp_path, code), "--json"], capture_output=True, text=True)
    assert (done.returncode, done.stdout[0], done.stderr) == (0, "{", "job.py: working\n")
    assert read_parquet(tmp_path / "out/accepted.parquet") == [{"id": 1, "double": 2}, {"id": 2, "double": 4}]
    assert not (tmp_path / "__pycache__").exists()


def test_a_runner_ends_when_weir_is_killed(tmp_path):
    command = write_spec(tmp_path, "import os, time\ndef run(runner): print(os.getpid()); time.sleep(60)")
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as weir:
        worker = int(weir.stderr.readline().split()[-1])
        weir.kill()
        assert has_ended(worker)


def compiled(folder, code, step):
    (folder / "job.py").write_text(code)
    plan = compile_transform(transform_of({"transformations": [{"python": step}]}, folder), {})
    return next(step.body for step in plan.steps.values() if isinstance(step.body, PythonCall))


def test_the_version_covers_the_code_its_helpers_and_its_files(tmp_path):
    files = {"helper.py": "import deeper", "deeper.py": "", "data.txt": "", "unused.py": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    step, versions = {"path": "job.py", "columns": {"id": "int"}, "files": "data.txt"}, []
    for name in (None, *files):
        if name:
            (tmp_path / name).write_text(files[name] + "\n# edited")
        call = compiled(tmp_path, "from helper import run", step)
        versions.append(call.version)
    assert [Path(file).name for file in call.files] == ["data.txt", "helper.py", "deeper.py"]
    assert (len(set(versions)), versions[-1]) == (4, versions[-2])


@pytest.mark.parametrize(
    ("code", "step", "message"),
    [
        ("\ndef run(:", {"columns": {"id": "int"}}, r"not valid Python[\s\S]*job.py:2"),
        ("def runn(runner): pass", {"columns": {"id": "int"}}, "no function 'run'"),
        ("def run(runner): pass", {}, "does not say which columns"),
        ("def run(runner): pass", {"adds": {"id": "int"}}, "no input to add to"),
        ("def run(runner): pass", {"columns": {"id": "int"}, "timeout_seconds": 0}, "greater than 0"),
    ],
)
def test_a_mistake_is_refused_when_compiled(tmp_path, code, step, message):
    with pytest.raises(WeirError, match=message):
        compiled(tmp_path, code, {"path": "job.py"} | step)


def test_the_sdk_imports_neither_dagster_nor_a_data_library():
    code = "import sys, orchestration.runners.supervisor; print({'dagster', 'duckdb', 'pyarrow'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
