"""Pins what a model's macros learn from the database, since a unit test has no tables for them to ask."""

import json
import re
from typing import Any

from orchestration.core.project import Node
from orchestration.drills.suggest.tables import JINJA, Tables
from orchestration.errors import EngineError, WeirError
from orchestration.project.jinja.answers import MacroAnswers
from orchestration.runs.previews.outside_writes import OutsideWrites

_ASKS = "Its Jinja asks the database"


def macro_overrides(tables: Tables, node: Node, secrets: set[str]) -> dict[str, Any] | str:
    """Give today's result of each macro that asks the database, or say why a unit test cannot have them."""
    answers = _compile(tables, node)
    if answers is None or None in answers.asking:
        return f"{_ASKS} outside any macro that a unit test could override."
    overrides = {}
    for name in sorted(filter(None, answers.asking)):
        first, *others = answers.returned[name]
        if any(other != first for other in others):
            return (
                f"{_ASKS} through several calls of `{name}`, to which a unit test can give only one result."
            )
        if not _is_plain(first) or any(tables.project.nodes[p].relation in str(first) for p in node.parents):
            return f"{_ASKS} through `{name}`, whose result a unit test cannot hold."
        overrides[name] = first
    written = json.dumps(overrides, ensure_ascii=False)
    is_secret = tables.secret_names.text(written) != written or any(
        text in written for text in secrets if text
    )
    if overrides and (is_secret or _may_read_hidden(tables, answers.statements)):
        return f"{_ASKS} for what may be a restricted value, which a unit test would have to hold."
    return overrides


def _compile(tables: Tables, node: Node) -> MacroAnswers | None:
    baseline, answers = tables.baseline, MacroAnswers(node.unique_id, tables.properties.built_in_packages)
    with (
        baseline.invocation([node.unique_id]) as invocation,
        OutsideWrites(baseline).left_out(),
        answers.recording(),
    ):
        invocation.listen(answers)
        try:
            outcome = baseline.builder.run_dbt(invocation, "compile", lambda _: None).get(node.unique_id)
        except EngineError:
            raise
        except WeirError:
            return None
    return answers if outcome and outcome.status == "success" else None


def _is_plain(value: Any) -> bool:
    """Whether YAML holds a value as it is. dbt would render any Jinja in it."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain([key, item]) for key, item in value.items())
    if isinstance(value, list):
        return all(map(_is_plain, value))
    return (
        not JINJA.search(value) if type(value) is str else value is None or type(value) in (bool, int, float)
    )


def _may_read_hidden(tables: Tables, statements: list[str]) -> bool:
    """Whether a statement names a table that has hidden columns, and one of those or all of its columns."""
    for sql in (re.sub(r"(?is)/\*.*?\*/|count\s*\(\s*\*\s*\)", "", each).lower() for each in statements):
        read = (n for n in tables.project.nodes.values() if n.identifier.lower() in sql or not n.has_table)
        if any("*" in sql or column in sql for node in read for column in tables.hidden(node.name)):
            return True
    return False
