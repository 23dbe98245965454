import json

import pytest

from orchestration import Library


@pytest.fixture
def files(tmp_path):
    """`files(name, content)` writes text, or anything else as JSON, and gives the path."""

    def write(name, content):
        path = tmp_path / name
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return path

    return write


@pytest.fixture
def mapped(files):
    """Map the one column of some rows to a schema's one property. Gives the draft."""

    def draft(name, values, target, schema, **others):
        rows = files("in.json", [{name: value, **others} for value in values])
        goal = files("goal.json", {"properties": {target: schema}})
        made = Library().draft_mappings(rows, goal, [{"target": target, "source_field": name}])
        assert made.trial.error is None
        return made

    return draft
