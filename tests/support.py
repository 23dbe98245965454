"""Drives weir on a workspace, through its command or in this process."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from orchestration.core import periods
from orchestration.core.json_values import jsonable
from orchestration.core.request import RunRequest
from orchestration.engines.choose import open_warehouse
from orchestration.runs.query import query
from orchestration.runs.run import run
from orchestration.runs.session import Session
from orchestration.sample.meters import write_meters
from orchestration.workspace import Workspace

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent

SERVING = {"east": 898.82, "west": 853.82, "north": 1232.18, "south": 1090.64, "central": 1349.82}
SERVING_UNCORRECTED = {"east": 881.36, "west": 833.09, "north": 1212.55, "south": 1065.55, "central": 1321.45}
MONTHS = periods.between("2026-01", "2026-12", "month")


def shared(name):
    """A public file that is not part of the project. The test is skipped without it."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"the public data in {name} is not beside the checkout")
    return path


@dataclass
class Done:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Space:
    """A workspace under test."""

    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def of(cls, root, files):
        """A dbt project at `root`, from texts by path. It gets a dbt_project.yml if `files` has none."""
        space = cls(root)
        default = "name: shop\nprofile: shop\nmodels:\n  +materialized: table\n"
        for path, text in ({"dbt_project.yml": default} | files).items():
            space.write(path, text)
        return space

    @property
    def workspace(self):
        return Workspace.open(self.root)

    @property
    def warehouse(self):
        return open_warehouse(self.workspace)

    @property
    def ledger(self):
        return self.warehouse.require_published().ledger

    def session(self, **options):
        return Session(self.workspace, **options)

    def copy(self, to):
        shutil.copytree(self.root, to, symlinks=True)
        return Space(to)

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(textwrap.dedent(text).lstrip("\n"))

    def edit(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        (self.root / path).write_text(text.replace(old, new))

    def run(self, period=None, **request):
        """A run in this process, with real dbt and DuckDB and no Dagster. It is quicker than the command."""
        return run(self.workspace, RunRequest(periods=period and periods.parse(period), **request))

    def publish(self, **request):
        result = self.run(**request)
        assert result.outcome == "published", (str(result.error), [c for c in result.checks if c.blocking])
        return result

    def rows(self, sql, candidate=False):
        warehouse = self.warehouse
        _, rows = query(warehouse.require_blocked() if candidate else warehouse.require_published(), sql)
        return [tuple(jsonable(row)) for row in rows]

    def serving(self):
        return dict(self.rows("select region, avg_m3 from region_serving"))

    def change_indexes(self, month, change):
        """Deliver a month of the meter sample again, with `change` applied to each index."""
        path = self.root / f"landing/readings/{month}.csv"
        header, *lines = path.read_text().splitlines()
        rows = [line.split(",") for line in lines]
        path.write_text(
            "\n".join([header, *(",".join([*r[:4], str(change(int(r[4]))), r[5]]) for r in rows)]) + "\n"
        )

    def start(self, *arguments, **options):
        command = [BIN / "weir", "-C", self.root, *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)

    def weir(self, *arguments, status=0, **options):
        """The real command. It must exit with `status`, and print no traceback."""
        process = self.start(*arguments, **options)
        out, err = process.communicate(timeout=600)
        assert "Traceback" not in err, err
        assert process.returncode == status, out + err
        return Done(process.returncode, out, err)

    def dagster(self, *arguments):
        """Dagster's own command, on the instance that `weir` uses."""
        from orchestration.runs.dagster_sync.home import prepare_home

        environment = os.environ | {"DAGSTER_HOME": str(prepare_home(self.workspace))}
        done = subprocess.run(
            [BIN / "dagster", *arguments],
            cwd=self.root,
            env=environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
        return Done(done.returncode, done.stdout, done.stderr)

    def instance(self):
        from orchestration.defs.instance import open_instance

        return open_instance(self.workspace)


def meters_workspace(folder, subscribers=200, months=12):
    """The sample's meter pipeline and nothing else, with no correction delivered."""
    for part in ("models/meters", "tests"):
        shutil.copytree(ROOT / "dbt_project" / part, folder / "dbt_project" / part)
    (folder / "dbt_project/macros").mkdir()
    for name in ("dbt_project.yml", "profiles.yml", "macros/month_number.sql"):
        shutil.copy(ROOT / "dbt_project" / name, folder / "dbt_project" / name)
    shutil.copy(ROOT / "workspace.yaml", folder)
    write_meters(folder / "landing", subscribers, correction=False, months=months)
    return Space(folder)


def failed(result):
    """The periods of each check that did not pass."""
    return {check.name: check.periods for check in result.checks if not check.passed}
