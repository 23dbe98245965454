"""Runs the docs: each `diff` block is applied, and each command must print the lines under it, in order."""

import doctest
import re
import shlex

import pytest

from tests.support import ROOT

BLOCK = re.compile(r"^```(console|diff)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def apply(space, block):
    header, *lines = block.splitlines()
    old, new = ("\n".join(line[1:] for line in lines if line[0] == sign) for sign in "-+")
    space.edit(header.removeprefix("--- "), old, new)


def execute(space, step):
    command, *expected = step.splitlines()
    arguments = shlex.split(command, comments=True)[1:]
    done = space.weir(*arguments, status=int("exits with 1" in command), cwd=space.root)
    lines = (
        ".*".join(re.escape(part.strip()) for part in " ".join(line.split()).split("..."))
        for line in expected
    )
    printed = re.sub(" +", " ", done.out)
    assert re.search(r"[\s\S]*".join(lines), printed), f"{step}\n{done.out}"


@pytest.mark.slow
def test_the_walkthrough(sample):
    for kind, block in BLOCK.findall((ROOT / "docs" / "lineage-walkthrough.md").read_text()):
        if kind == "diff":
            apply(sample, block)
        else:
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                execute(sample, step)
    runs = sample.weir("lineage", "--json").json["runs"]
    assert [run["outcome"] for run in runs] == ["published"] * 3 + ["blocked"] * 3 + ["published"]
    assert [run["current"] for run in runs] == [False] * 6 + [True]


def test_the_python_example():
    assert doctest.testfile(str(ROOT / "docs" / "lineage.md"), module_relative=False) == (0, 5)
