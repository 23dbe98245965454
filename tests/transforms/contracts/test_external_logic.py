"""A contract's `external_logic`: when it may run, what it is given, and what becomes of its result."""

import pytest

from orchestration.errors import BuildError, WeirError
from orchestration.transforms.compiler.log_only import compile_log_only
from tests.transforms.support import applied, contract, transform_of, values

SCRIPT = """
from pathlib import Path

Path(__file__).with_name("ran").touch()


def run(frame, engine, contract, factor):
    if engine == "polars":
        return frame.with_columns(share=100 / (frame["id"] * factor), title=frame["x"].replace("a", "Test"))
    if engine != "duckdb":
        raise NotImplementedError("Not pandas")
    return frame.select(f"*, 100 / (id * {factor}) as share, '{contract.info.title}' as title, 1 as stray")
"""


def with_script(folder, engine):
    (folder / "job.py").write_text(SCRIPT)
    return contract(
        {"id": "int", "share": "double", "title": {"type": "string", "masking": "partial"}},
        external_logic={"type": "python", "path": "job.py", "engine": engine, "args": {"factor": 2}},
        quality={"row_rules": [{"name": "given", "sql": "id > 0"}, {"name": "made", "sql": "share > 20"}]},
    )


def test_the_script_is_not_even_imported_unless_it_is_allowed(tmp_path):
    with pytest.raises(BuildError, match="pass --allow-external-logic"):
        applied(with_script(tmp_path, "duckdb"), tmp_path, [{"id": 1}])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["job.py", "rows.jsonl"]


@pytest.mark.parametrize("engine", ["duckdb", "polars"])
def test_the_script_gets_the_valid_rows_and_the_contract_governs_what_it_returns(engine, tmp_path):
    rows = [{"id": n, "x": "a"} for n in (0, 1, 5)]
    result, tables = applied(with_script(tmp_path, engine), tmp_path, rows, allow_external_logic=True)
    assert tables["accepted"] == [{"id": 1, "x": "a", "share": 50, "title": "T**t"}]
    assert result.failed_rules == {"given": 1, "made": 1}
    assert values(tables["quarantined"], "id", "share") == [(0, None), (5, 10)]
    assert (tmp_path / "ran").exists()


def test_an_engine_that_the_script_lacks_is_named(tmp_path):
    with pytest.raises(BuildError, match="`engine: pandas`, it raised NotImplementedError: Not pandas"):
        applied(with_script(tmp_path, "pandas"), tmp_path, [{"id": 1}], allow_external_logic=True)


def test_a_log_only_spec_cannot_have_one(tmp_path):
    (tmp_path / "job.py").write_text(SCRIPT)
    spec = {
        "creates_table": False,
        "inputs": {"a": "a"},
        "external_logic": {"path": str(tmp_path / "job.py")},
    }
    with pytest.raises(WeirError, match="creates no table"):
        compile_log_only(transform_of(spec), {"a": {"id": "INTEGER"}})
