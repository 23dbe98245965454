"""docs/python-api.md is current, and its example runs."""

import re
import subprocess
import sys

import pytest

from orchestration import Workspace
from scripts import python_api
from tests.cli.test_usage import COMMANDS


def test_the_page_is_current():
    assert python_api.PAGE.read_text() == python_api.page(), "Run `python scripts/python_api.py`."


def test_every_type_that_a_method_returns_is_described():
    page = python_api.page()
    returned = {
        name for found in re.findall(r"\) -> (.*)", page) for name in re.findall(r"\b[A-Z]\w+", found)
    }
    assert "RunResult" in returned
    assert returned - set(re.findall(r"^### (\w+)$", page, re.M)) == {
        "AbstractContextManager",
        "Any",
        "Iterator",
        "Results",
        "Self",
        "Table",
    }


def test_every_command_has_a_method(published_meters):
    workspace = Workspace.open(published_meters.root)
    for *group, name in COMMANDS:
        assert callable(getattr(workspace.transforms if group else workspace, name))


@pytest.mark.slow
def test_the_example_runs_in_silence_and_without_dagster(tmp_path):
    example = re.search(r"```python\n(.*?)```", python_api.PAGE.read_text(), re.S)[1]
    code = f"{example}\nimport sys\nassert 'dagster' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
