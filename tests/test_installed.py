"""weir as a user installs it: outside the checkout, in a path with spaces."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import BIN, ROOT, SERVING


def call(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_and_run(tmp_path, source):
    folder = tmp_path / "my files"
    folder.mkdir()
    if source == "wheel":
        call(BIN / "uv", "build", "--quiet", "--wheel", "--out-dir", folder, cwd=ROOT)
        [package] = folder.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"dagster-weir @ git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    call(BIN / "uv", "venv", "--quiet", "--python", sys.executable, "the env", cwd=folder)
    install = ["pip", "install", "--quiet", "--python", "the env/bin/python", "-c", ROOT / "constraints.txt"]
    call(BIN / "uv", *install, package, cwd=folder)

    weir = folder / "the env/bin/weir"
    call(weir, "init", "a workspace", cwd=folder)
    result = json.loads(call(weir, "-C", "a workspace", "run", "--json", cwd=folder))
    assert (result["outcome"], result["notices"]) == ("published", [])
    rows = json.loads(call(weir, "-C", "a workspace", "query", "--json", "from region_serving", cwd=folder))
    assert {row["region"]: row["avg_m3"] for row in rows} == SERVING
    assert json.loads(call(weir, "patterns", "--json", cwd=folder))
