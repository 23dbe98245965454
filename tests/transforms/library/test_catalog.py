import re

import pytest

from orchestration.errors import WeirError
from orchestration.runners.steps import run_step
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.library.examples import try_pattern
from orchestration.transforms.spec.load import load
from tests.transforms.support import REPOSITORY, run_on_rows

DOUBLE = '''
from orchestration.transforms.authoring import *

class Params(Parameters):
    field: Name

@pattern(version=2, output=Output("Replaces `field`."))
def build(step: Step, params: Params):
    """Double a number."""
    return step.with_columns({params.field: sql("2 * $x", x=step.column(params.field))})
'''


def add_pattern(root, id_, code=DOUBLE):
    folder = root / "patterns" / "ours" / id_
    folder.mkdir(parents=True)
    (folder / "pattern.py").write_text(code)
    (folder / "example.yaml").write_text(
        "{title: Two, params: {field: x}, input: [{x: 1}], expected: [{x: 2}]}"
    )
    return Catalog(root)


def rows_of(root, catalog, step):
    (root / "spec.yaml").write_text(f"transformations:\n  - {step}")
    return run_on_rows(load(root / "spec.yaml", catalog), [{"source": [{"x": 4, "s": "A"}]}]).rows


def test_adding_a_folder_to_a_workspace_adds_a_pattern(tmp_path):
    catalog = add_pattern(tmp_path, "double")
    assert rows_of(tmp_path, catalog, "double: {field: x}") == [{"x": 8, "s": "A"}]
    assert try_pattern(catalog.get("double"), catalog, run_step) == []


def test_a_pin_chooses_a_version_or_is_refused(tmp_path):
    catalog = add_pattern(tmp_path, "lower")
    assert rows_of(tmp_path, catalog, "lower: {field: x}") == [{"x": 8, "s": "A"}]
    assert rows_of(tmp_path, catalog, "{lower: s, version: 1}") == [{"x": 4, "s": "a"}]
    with pytest.raises(WeirError, match="pins 'lower' to version 3, and the library has 2 and 1"):
        rows_of(tmp_path, catalog, "{lower: s, version: 3}")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("step.with_columns", "select", "promises to keep every column, and it dropped 's'"),
        ("step.with_columns", "step.withcolumns", r"AttributeError[\s\S]*pattern.py:10"),
        ("class Params", "clas Params", r"SyntaxError[\s\S]*pattern.py:4"),
        ("@pattern", "#", "defines 0"),
    ],
)
def test_a_broken_pattern_is_one_clear_error(tmp_path, old, new, message):
    catalog = add_pattern(tmp_path, "double", DOUBLE.replace(old, new))
    with pytest.raises(WeirError, match=message):
        rows_of(tmp_path, catalog, "double: {field: x}")


def test_the_pattern_in_the_manual_works(tmp_path):
    manual = (REPOSITORY / "docs" / "transforms.md").read_text()
    for path, text in re.findall(r"^# (patterns/\S+)\n(.*?)^```", manual, re.MULTILINE | re.DOTALL):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    catalog = Catalog(tmp_path)
    assert try_pattern(catalog.get("add_vat"), catalog, run_step) == []
