"""Reading a project again compiles only the models that an edit can reach."""

import pytest

from orchestration.project import logic
from tests.support import Space

FILES = {
    "models/by_project.sql": "select {{ project_value() }} as n",
    "models/by_transform.sql": "select {{ transform_value() }} as n",
    "macros/value.sql": "{% macro project_value() %}1{% endmacro %}",
    ".weir/transforms/macros/value.sql": "{% macro transform_value() %}1{% endmacro %}",
}


@pytest.mark.parametrize(
    ("macro", "caller", "expected"),
    [
        ("macros/value.sql", "by_project", {"by_project", "by_transform"}),
        (".weir/transforms/macros/value.sql", "by_transform", {"by_transform"}),
    ],
)
def test_an_edited_macro_reaches_its_caller(tmp_path, monkeypatch, macro, caller, expected):
    space = Space.of(tmp_path, FILES)
    assert space.session().new_loader().project.nodes[caller].sql == "select 1 as n"

    compiled, compile_ = set(), logic.compile_nodes

    def noting(dbt, unique_ids):
        compiled.update(unique_id.rpartition(".")[2] for unique_id in unique_ids)
        return compile_(dbt, unique_ids)

    monkeypatch.setattr(logic, "compile_nodes", noting)
    space.edit(macro, "1", "2")
    assert space.session().new_loader().project.nodes[caller].sql == "select 2 as n"
    assert compiled == expected
