"""Parses SQL into DuckDB's own syntax tree, with an empty DuckDB in memory that can read no file."""

import json
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal

import duckdb

from orchestration.engines.tracing import Untraceable
from orchestration.sql import literal

Syntax = dict[str, Any]
"""A node of the tree that `json_serialize_sql` gives."""

NULL: Syntax = {"class": "CONSTANT", "type": "VALUE_CONSTANT", "literal": {"kind": "NULL_LITERAL"}}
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
def in_use() -> Iterator[None]:
    """Keep other threads from the connection, and raise the recursion limit for deep trees."""
    with _lock:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _FRAMES))
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


def parse(sql: str) -> Syntax:
    """Parse one query into its tree."""
    options = "skip_null := true, skip_empty := true, skip_default := true"
    parsed = json.loads(evaluate(f"json_serialize_sql({literal(sql)}, {options})"))
    if parsed["error"]:
        if parsed.get("error_type") == "not implemented":
            raise Untraceable("The SQL is not a plain query.")
        raise Untraceable(f"DuckDB can't parse the SQL: {parsed['error_message'].splitlines()[0]}")
    statements = parsed.get("statements", [])
    if len(statements) != 1:
        raise Untraceable(f"The SQL has {len(statements)} statements, not one.")
    return statements[0]["node"]


def parts(names: str) -> frozenset[str]:
    """Give the keys that a kind of node may have: these, and the ones that any node may."""
    return frozenset(f"{names} class type alias query_location query_location_length".split())


def understood(node: Syntax, keys: frozenset[str]) -> None:
    """Refuse a node with any part that the caller does not handle."""
    if not keys.issuperset(node):
        others = ", ".join(sorted(node.keys() - keys))
        raise Untraceable(
            f"The SQL has a construct that is not understood ({node.get('type')} with {others})."
        )


def render(expression: Syntax) -> str:
    """Write an expression as SQL, which is also what DuckDB names an output that has no alias."""
    node = {
        "type": "SELECT_NODE",
        "cte_map": {},
        "select_list": [{**expression, "alias": ""}],
        "from_table": {"type": "EMPTY"},
        "aggregate_handling": "STANDARD_HANDLING",
    }
    document = json.dumps({"error": False, "statements": [{"node": node}]})
    return evaluate(f"json_deserialize_sql({literal(document)})").removeprefix("SELECT ")


def evaluate(expression: str) -> Any:
    """Compute an expression that reads no data."""
    try:
        return connection().execute(f"select {expression}").fetchall()[0][0]
    except (duckdb.Error, UnicodeError, TypeError) as error:
        raise Untraceable(f"DuckDB can't read part of the SQL: {str(error).splitlines()[0]}") from None


@cache
def builtin_functions() -> dict[str, FunctionKind]:
    """Give the kind of each built-in function that depends on its arguments alone. A macro has the kind it wraps."""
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


def type_of(expression: Syntax) -> Any:
    """Find the type of an expression that reads no data, or None if that can't be told here."""
    try:
        return data_type(evaluate(f"typeof({render(expression)})"))
    except Untraceable:
        return None


@cache
def data_type(name: str) -> Any:
    """Parse a type's name, or give None if DuckDB does not know it."""
    try:
        return connection().sqltype(name)
    except duckdb.Error:
        return None
