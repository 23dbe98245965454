"""Rules of the design that import-linter cannot see."""

import ast
from pathlib import Path

import pytest

import orchestration
from orchestration.engines.choose import ENGINES

PACKAGE = Path(orchestration.__file__).parent
CHOOSE_THE_ENGINE = {"core/folder.py"}
"""It remembers which engine the last run chose."""
MANIFEST_FIELDS = {"compiled_code", "extra_ctes", "root_path", "relation_name", "depends_on"}


def names_an_engine(node):
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return any(map(names_an_engine, node.elts))
    return isinstance(node, ast.Constant) and node.value in list(ENGINES)


def engine_name_tests(source):
    """The lines that compare something with an engine's name."""
    return [
        node.lineno
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Compare | ast.MatchValue)
        and any(map(names_an_engine, ast.iter_child_nodes(node)))
    ]


def manifest_uses(source):
    """The lines that reach for dbt's manifest, or set a field of one of its nodes."""
    return [
        node.lineno
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Attribute)
        and (node.attr == "manifest" or (node.attr in MANIFEST_FIELDS and isinstance(node.ctx, ast.Store)))
    ]


def found_outside(folder, find, allowed=()):
    files = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    return [
        f"{name}:{line}"
        for name, path in sorted(files.items())
        if not name.startswith(folder) and name not in allowed
        for line in find(path.read_text(encoding="utf-8"))
    ]


def test_only_engines_tests_an_engines_name():
    assert found_outside("engines/", engine_name_tests, CHOOSE_THE_ENGINE) == []


def test_only_project_reaches_into_dbts_manifest():
    assert found_outside("project/", manifest_uses) == []


@pytest.mark.parametrize(
    ("find", "source"),
    [
        (engine_name_tests, "if store.engine == 'duckdb': pass"),
        (engine_name_tests, "fast = name not in ('trino', 'other')"),
        (engine_name_tests, "match name:\n case 'trino': pass"),
        (manifest_uses, "nodes = dbt.manifest.nodes"),
        (manifest_uses, "node.compiled_code = sql"),
    ],
)
def test_each_rule_can_fail(find, source):
    assert find(source)
