"""Executes the workflows of docs/ci.md. `aws` and `gh` are stand-ins that keep their state in a folder."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml

from orchestration.sample.init import init_workspace
from tests.support import BIN, ROOT, Space

PAGE = (ROOT / "docs/ci.md").read_text()

AWS = """
import os, shutil, sys
assert sys.argv[1:3] == ["s3", "cp"]
shutil.copyfile(*(path.replace("s3://your-bucket", os.environ["REMOTE"]) for path in sys.argv[3:]))
"""
GH = """
import argparse, json, os, pathlib, subprocess
parser = argparse.ArgumentParser()
for name in ("command", "path", "--method", "--field", "--jq"):
    parser.add_argument(name)
for name in ("--paginate", "--silent"):
    parser.add_argument(name, action="store_true")
given, store = parser.parse_args(), pathlib.Path(os.environ["REMOTE"], "comments.json")
comments, path = json.loads(store.read_text()), given.path.removeprefix("repos/acme/shop/issues/")
body = given.field and pathlib.Path(given.field.removeprefix("body=@")).read_text()
if given.method == "PATCH":
    comments[int(path.removeprefix("comments/"))]["body"] = body
elif (given.method, path) == ("POST", "7/comments"):
    comments.append({"id": len(comments), "user": {"login": "github-actions[bot]"}, "body": body})
else:
    assert (given.method, path) == (None, "7/comments")
    subprocess.run(["jq", given.jq, store], check=True)
store.write_text(json.dumps(comments))
"""
PROJECT = {
    "models/costs.sql": "select id, cost from {{ source('landing', 'orders') }}",
    "models/costs.yml": """
        sources: [{name: landing, tables: [{name: orders}]}]
        models: [{name: costs, columns: [{name: id, data_tests: [unique]}, {name: cost, data_tests: [no_negative]}]}]
    """,
}


def steps_of(job):
    workflows = map(yaml.safe_load, re.findall(r"^```yaml\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))
    [steps] = (workflow["jobs"][job]["steps"] for workflow in workflows if job in workflow["jobs"])
    return steps


@pytest.mark.slow
def test_a_pull_request_is_compared_with_production_and_gets_one_comment(tmp_path):
    if not shutil.which("jq"):
        pytest.skip("the stand-in for gh needs jq")
    for name, code in (("aws", AWS), ("gh", GH)):
        (tmp_path / name).write_text(f"#!{sys.executable}{code}")
        (tmp_path / name).chmod(0o755)
    others = [
        {"id": 0, "user": {"login": "github-actions[bot]"}, "body": "Coverage is 98%."},
        {"id": 1, "user": {"login": "someone"}, "body": "<!-- weir review --> quoted"},
    ]
    (tmp_path / "comments.json").write_text(json.dumps(others))
    given = {"REMOTE": str(tmp_path), "GITHUB_REPOSITORY": "acme/shop", "PR": "7"}
    environment = (
        os.environ | given | {"PATH": os.pathsep.join([str(tmp_path), str(BIN), os.environ["PATH"]])}
    )

    def shell(command, space):
        return subprocess.run(
            ["bash", "-ec", command], cwd=space.root, env=environment, timeout=600
        ).returncode

    def push(name, cost):
        """Run the job on a checkout that lacks production's files. Return its statuses, and the comments."""
        checkout = Space.of(tmp_path / name, PROJECT)
        checkout.edit("models/costs.sql", "id, cost", f"id, {cost} as cost")
        commands = [
            step["run"] for step in steps_of("review") if not step.get("run", "pip").startswith("pip")
        ]
        statuses = [shell(command, checkout) for command in commands]
        assert (checkout.root / steps_of("review")[-1]["with"]["path"]).is_file()
        *unchanged, ours = json.loads((tmp_path / "comments.json").read_text())
        assert unchanged == others
        return statuses, ours["body"]

    production = Space.of(
        tmp_path / "production", PROJECT | {"landing/orders/a.csv": "id,cost\n1,10\n2,40\n"}
    )
    [upload] = re.findall(r"^weir run && .*", PAGE, re.MULTILINE)
    assert shell(upload, production) == 0

    statuses, comment = push("first", "cost * 1.2")
    assert statuses == [0, 0, 0]
    assert "| sum of `costs.cost` | 50 | 60 | +10 (+20%) | the edit of `costs` |" in comment

    statuses, comment = push("second", "-cost")
    assert statuses == [0, 1, 0]
    assert "- Blocks: `no_negative` on `costs`, 2 rows" in comment
    assert production.rows("select sum(cost) from costs") == [(50,)]


@pytest.mark.slow
@pytest.mark.extended
def test_the_workflow_without_production_passes_on_a_fresh_sample(tmp_path):
    steps = steps_of("weir")
    init_workspace(tmp_path)
    for step in steps:
        if step.get("run", "").startswith("weir "):
            Space(tmp_path).weir(*shlex.split(step["run"])[1:], cwd=tmp_path)
    assert (tmp_path / steps[-1]["with"]["path"]).is_file()
