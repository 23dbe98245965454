"""Runs the docs: each `diff` block is applied, and each command must print the lines under it, in order."""

import doctest

import pytest

from tests.docs.pages import follow
from tests.support import ROOT


@pytest.mark.slow
def test_the_walkthrough(sample):
    follow("lineage-walkthrough.md", sample.root, exact=False)
    runs = sample.weir("lineage", "--json").json["runs"]
    assert [run["outcome"] for run in runs] == ["published"] * 3 + ["blocked"] * 3 + ["published"]
    assert [run["current"] for run in runs] == [False] * 6 + [True]


def test_the_python_example():
    assert doctest.testfile(str(ROOT / "docs" / "lineage.md"), module_relative=False) == (0, 5)
