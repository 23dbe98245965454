"""An empty DuckDB in memory, which parses SQL and knows the built-in functions. It can read no file."""

import json
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal

import duckdb

from orchestration.lineage.extract.flow import Node, Opaque
from orchestration.sql import literal

FunctionKind = Literal["scalar", "aggregate", "unnest"]

# DuckDB accepts expressions 1,000 levels deep, and a level takes several frames here.
_FRAMES = 12_000
_CALL = re.compile(r'(\w+)"?\(')
_lock = threading.RLock()


@cache
def connection() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={
            "threads": 1,
            "enable_external_access": False,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
    )


@contextmanager
def session() -> Iterator[None]:
    """Sole use of the connection, and room to recurse."""
    with _lock:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _FRAMES))
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


def parse(sql: str) -> Node:
    """The tree of one query."""
    options = "skip_null := true, skip_empty := true, skip_default := true"
    parsed = json.loads(_scalar(f"json_serialize_sql({literal(sql)}, {options})"))
    if parsed["error"]:
        if parsed.get("error_type") == "not implemented":
            raise Opaque("The SQL is not a plain query.")
        raise Opaque(f"DuckDB can't parse the SQL: {parsed['error_message'].splitlines()[0]}")
    statements = parsed.get("statements", [])
    if len(statements) != 1:
        raise Opaque(f"The SQL has {len(statements)} statements, not one.")
    return statements[0]["node"]


def render(expression: Node) -> str:
    """An expression as SQL, which is also what DuckDB names an output that has no alias."""
    node = {
        "type": "SELECT_NODE",
        "cte_map": {},
        "select_list": [{**expression, "alias": ""}],
        "from_table": {"type": "EMPTY"},
        "aggregate_handling": "STANDARD_HANDLING",
    }
    document = json.dumps({"error": False, "statements": [{"node": node}]})
    return _scalar(f"json_deserialize_sql({literal(document)})").removeprefix("SELECT ")


def evaluate(expression: str) -> Any:
    """The value of an expression that reads no data."""
    return _scalar(expression)


def _scalar(expression: str) -> Any:
    try:
        return connection().execute(f"select {expression}").fetchall()[0][0]
    except (duckdb.Error, UnicodeError, TypeError) as error:
        raise Opaque(f"DuckDB can't read part of the SQL: {str(error).splitlines()[0]}") from None


@cache
def builtin_functions() -> dict[str, FunctionKind]:
    """Every built-in function that depends on its arguments alone. A macro is of the kind that it wraps."""
    listed = connection().execute(
        "select distinct lower(function_name), function_type, macro_definition from duckdb_functions() "
        "where internal and function_type in ('scalar', 'aggregate', 'window', 'macro')"
    )
    kinds: dict[str, FunctionKind] = {}
    calls: dict[str, set[str]] = {}
    for name, kind, definition in listed.fetchall():
        kinds[name] = "aggregate" if kind == "aggregate" else kinds.get(name, "scalar")
        if definition and "SELECT " not in definition:
            calls.setdefault(name, set()).update(_CALL.findall(definition.lower()))
    kinds.update(unnest="unnest", unlist="unnest")
    for _ in range(2):  # a macro may wrap a macro
        for name, called in calls.items():
            kinds[name] = next((kinds[c] for c in called if kinds.get(c, "scalar") != "scalar"), kinds[name])
    del kinds["getvariable"]  # a variable may have been set from any table
    return kinds


def type_of(expression: Node) -> Any:
    """The type of an expression that reads no data, or None if that can't be told here."""
    try:
        return data_type(_scalar(f"typeof({render(expression)})"))
    except Opaque:
        return None


@cache
def data_type(name: str) -> Any:
    """A type's structure, or None if DuckDB does not know it."""
    try:
        return connection().sqltype(name)
    except duckdb.Error:
        return None
