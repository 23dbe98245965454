"""weir and its three peers: how each gets a fresh workspace, builds it, and is read."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any

from benchmarks.peers import projects, sql
from benchmarks.timing import BenchmarkError, Command, Timing, measure

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
SQLMESH_BIN = ROOT / ".cache" / "sqlmesh" / "bin"
WEIR_RUN: Command = [BIN / "weir", "run", "--select", "tag:meters"]

_COMPARED = {
    "region_serving": "region, avg_m3::double",
    "region_period": "region, period, total_m3::double",
    "type_period": "type, period, total_m3::double",
    "region_type": "region, period, share::double",
    "freshness": "raw_rows, served_regions",
    "subscriber_yearly": "count(*), sum(total_m3 * substr(subscriber, 2)::bigint)::double",
    "consumption": "count(*)",
}
_READ = """
import duckdb, json, sys
with duckdb.connect("warehouse.duckdb", read_only=True) as connection:
    print(json.dumps([sorted(connection.execute(query).fetchall()) for query in sys.argv[1:]]))
"""


def environment_in(folder: Path) -> dict[str, str]:
    """With no telemetry, and with no settings from outside the folder."""
    theirs = ("DAGSTER_", "DBT_", "SQLMESH_", "WEIR_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(theirs)} | {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "DO_NOT_TRACK": "1",
        "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
        "SQLMESH_HOME": str(folder / ".sqlmesh"),
    }


def run(command: Command, folder: Path, watch: Callable[[], None] = lambda: None) -> Timing:
    environment = environment_in(folder)
    if Path(command[0]).name == "dagster":
        environment["DAGSTER_HOME"] = str(folder)
    return measure(command, folder, environment, watch)


@dataclass(frozen=True, eq=False)
class Contender:
    name: str
    commands: list[Command]
    write_project: Callable[[Path], None] | None = None
    """None for weir, whose project comes with the sample."""
    python: Path = Path(sys.executable)
    schema: str = "main"

    def prepare(self, sample: Path, folder: Path) -> Path:
        """A workspace in which nothing has run yet."""
        shutil.rmtree(folder, ignore_errors=True)
        if self.write_project:
            self.write_project(folder)
            (folder / "landing").symlink_to(sample / "landing")
        else:
            shutil.copytree(sample, folder)
        # Or the next command would share the disk with these writes.
        os.sync()
        return folder

    def build(self, folder: Path, watch: Callable[[], None] = lambda: None) -> Timing:
        timing = reduce(Timing.then, [run(command, folder, watch) for command in self.commands])
        if "Dagster could not record" in timing.output:
            raise BenchmarkError(f"{self.name} left out part of its work:\n{timing.output}")
        return timing

    def served(self, folder: Path) -> dict[str, Any]:
        queries = [f"select {columns} from {self.schema}.{table}" for table, columns in _COMPARED.items()]
        answers = json.loads(run([self.python, "-c", _READ, *queries], folder).output)
        return dict(zip(_COMPARED, answers, strict=True))

    def confirm(self, folder: Path, expected: dict[str, Any]) -> None:
        for table, rows in self.served(folder).items():
            if not rows or rows != expected[table]:
                raise BenchmarkError(
                    f"{self.name} has other values in {table}:\n{rows}\nnot\n{expected[table]}"
                )


WEIR = Contender("weir", [WEIR_RUN])
WEIR_UNCACHED = Contender(
    "weir with no user cache", [["sh", "-c", 'WEIR_CACHE_DIR="$PWD/.cache" exec "$@"', "sh", *WEIR_RUN]]
)
"""As in the first project after weir is installed."""
SCRIPT = Contender("hand-written DuckDB", [[sys.executable, "build.py"]], projects.write_script)
SQLMESH = Contender(
    "SQLMesh",
    [[SQLMESH_BIN / "sqlmesh", "plan", "--auto-apply", "--no-prompts"]],
    projects.write_sqlmesh,
    python=SQLMESH_BIN / "python",
    schema="meters",
)
_AFTER_THE_YEAR = ("--execution-time", "2027-01-02")
SQLMESH_BY_MONTH = Contender(
    "SQLMesh by month",
    [[*SQLMESH.commands[0], *_AFTER_THE_YEAR]],
    partial(projects.write_sqlmesh, by_month=True),
    python=SQLMESH.python,
    schema=SQLMESH.schema,
)
RESTATE_JULY: Command = [
    *SQLMESH_BY_MONTH.commands[0],
    # August's consumption reads July, which SQLMesh has to be told.
    *("--restate-model", "meters.raw_reading", "--start", "2026-07-01", "--end", "2026-08-31"),
]
DAGSTER_DBT = Contender(
    "plain dagster-dbt",
    [
        # A fresh workspace has no manifest, and this is the quickest way to one.
        [BIN / "dbt", "parse", "--project-dir", "dbt", "--profiles-dir", "dbt"],
        [
            *(BIN / "dagster", "asset", "materialize", "-f", "definitions.py", "--select", "*"),
            *("--partition-range", "2026-01-01...2026-12-01"),
        ],
    ],
    projects.write_dagster_dbt,
)


def install_sqlmesh() -> None:
    """Make SQLMesh's environment, unless it is there with the pinned versions."""
    venv, pins = SQLMESH_BIN.parent, sql.HERE / "sqlmesh" / "requirements.txt"
    installed = venv / pins.name
    if SQLMESH.python.exists() and installed.exists() and installed.read_text() == pins.read_text():
        return
    shutil.rmtree(venv, ignore_errors=True)
    if uv := shutil.which("uv"):
        measure([uv, "venv", "--python", sys.executable, venv])
        measure([uv, "pip", "install", "--python", venv, "-r", pins])
    else:
        measure([sys.executable, "-m", "venv", venv])
        measure([SQLMESH.python, "-m", "pip", "install", "-r", pins])
    shutil.copyfile(pins, installed)


def compile_bytecode(python: Path, *more: Path) -> None:
    # Some packages ship files that are not meant to compile, so the result is not looked at.
    code = (
        "import compileall, sys, sysconfig\n"
        "for folder in sysconfig.get_path('purelib'), *sys.argv[1:]: compileall.compile_dir(folder, quiet=2)"
    )
    run([python, "-c", code, *more], ROOT)


def versions(python: Path, *packages: str) -> str:
    code = (
        "import sys, importlib.metadata as m; print(', '.join(f'{p} {m.version(p)}' for p in sys.argv[1:]))"
    )
    return run([python, "-c", code, *packages], ROOT).output.strip()
