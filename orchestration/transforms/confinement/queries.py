"""Keeps a spec's SQL to its inputs.

The SQL is judged as it will be sent, by DuckDB's own parser, so a form that sqlglot reads otherwise is still seen.
Nothing is bound or run.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import closing
from typing import Any

import duckdb
from sqlglot import exp

from orchestration.config.yaml import Place
from orchestration.sql.run_values import ENVIRONMENT_VARIABLES
from orchestration.sql.trees import Expr, render
from orchestration.transforms.compiler.parsing import GENERATORS, tables_read
from orchestration.transforms.compiler.plan import Plan
from orchestration.transforms.confinement.allowed import NotAllowed

OUTSIDE_CALLS = frozenset(
    {
        *("getenv", "getvariable", "current_setting", "current_query"),
        *("nextval", "currval", "setval", "setseed", "sleep_ms", "write_log"),
        *("json_serialize_plan", "index_key", "get_block_size"),
        *("format_type", "pg_get_constraintdef", "pg_get_viewdef"),
    }
)
"""DuckDB's scalar functions and macros that read or change something other than their arguments and the clock."""
_ROWS = {"BASE_TABLE", "TABLE_FUNCTION", "SUBQUERY", "JOIN", "EMPTY", "EXPRESSION_LIST", "PIVOT"}
_QUERIES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_FIX = "Read only `source` and the inputs, by their aliases."


class QueryGuard:
    """`tables` are the names that SQL may read. With `run_values`, it may also read the run's id and time."""

    def __init__(self, tables: Collection[str], *, run_values: bool = False) -> None:
        self._tables = {name.lower() for name in tables}
        self._variables = list(ENVIRONMENT_VARIABLES) if run_values else []
        self._connection = duckdb.connect(config={"enable_external_access": False, "threads": 1})

    def close(self) -> None:
        self._connection.close()

    def check(self, tree: Expr, place: Place) -> None:
        """Refuse a query or an expression that reads anything else."""
        for found in tables_read(tree):
            self._require_table([part.name for part in found.parts], self._tables, place)
        nodes = list(_nodes(self._parsed(tree, place)))
        ctes = {item["key"].lower() for node in nodes for item in node.get("cte_map", {}).get("map", [])}
        for node in nodes:
            if problem := self._problem(node):
                raise NotAllowed(f"The SQL of this spec may not {problem}.", place=place, fix=_FIX)
            if node.get("type") == "BASE_TABLE":
                self._require_table(node["qualified_name"]["path"], self._tables | ctes, place)

    def _parsed(self, tree: Expr, place: Place) -> Any:
        text = render(tree, pretty=False)
        query = text if isinstance(tree, exp.Query) else f"select {text}"
        [(serialized,)] = self._connection.execute(
            "select json_serialize_sql(cast(? as varchar), skip_null := true)", [query]
        ).fetchall()
        parsed = json.loads(serialized)
        if parsed["error"] or len(parsed["statements"]) != 1:
            reason = parsed.get("error_message", "it is several statements").splitlines()[0]
            raise place.error(f"DuckDB can't read this as one query: {reason}.", "Write it in DuckDB SQL.")
        return parsed["statements"]

    def _problem(self, node: dict[str, Any]) -> str | None:
        kind = node.get("type")
        if kind == "TABLE_FUNCTION" and (name := _called(node["function"])) not in GENERATORS:
            return f"call {name}()"
        if (name := _called(node)) in OUTSIDE_CALLS and not self._is_run_value(node):
            return f"call {name}()"
        if isinstance(kind, str) and kind.endswith("_NODE") and kind not in _QUERIES:
            return "change a table"
        sides = ("left", "right") if kind == "JOIN" else ("source",) if kind == "PIVOT" else ("from_table",)
        if any(node[side]["type"] not in _ROWS for side in sides if side in node):
            return "describe, summarize or list tables"
        return None

    def _is_run_value(self, call: dict[str, Any]) -> bool:
        given = [item["expression"].get("literal", {}).get("text") for item in call.get("arguments", [])]
        return _called(call) == "getvariable" and len(given) == 1 and given[0] in self._variables

    @staticmethod
    def _require_table(path: list[str], known: Collection[str], place: Place) -> None:
        # DuckDB takes an unknown name with a dot or a slash for a file, so not even a CTE may have one.
        name = ".".join(path)
        if name.lower() not in known or re.search(r"[./\\:]", name):
            raise NotAllowed(
                f"The SQL of this spec may not read '{name}', which is none of its inputs.",
                place=place,
                fix=_FIX,
            )


def require_confined_plan(plan: Plan) -> None:
    """Check what a spec compiled to, whichever pattern wrote it. A Python step is refused."""
    with closing(QueryGuard([*plan.given, *plan.steps], run_values=True)) as guard:
        for step in plan.steps.values():
            if not isinstance(step.body, exp.Query):
                raise NotAllowed("This spec may not run Python.", place=step.place, fix="Use SQL.")
            guard.check(step.body, step.place)


def _called(node: dict[str, Any]) -> str:
    return str(node.get("function_name", "")).lower()


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        part = waiting.pop()
        if isinstance(part, dict):
            yield part
            waiting += part.values()
        elif isinstance(part, list):
            waiting += part
