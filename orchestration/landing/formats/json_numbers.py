"""Numbers in JSON, as they are written. DuckDB's functions pass each fraction that they extract through a double."""

import json
from collections.abc import Iterator
from typing import Any

import duckdb

from orchestration.landing.digits import Digits, find_digits
from orchestration.landing.source import REAL, Column
from orchestration.sql import literal

_UP_TO_A_NUMBER = r'((?:"(?:[^"\\]|\\.)*"|[^"\d-]|-[A-Za-z])*)(-?\d[\d.eE+-]*)'
_STRUCTURE_CHARACTERS = 4000
"""A longer structure is an object used as a map, whose keys are data."""


def has_long_number(document: str) -> str:
    return f"regexp_matches({document}, '[0-9.]{{16}}')"


def quote_numbers(document: str) -> str:
    """Write the document with each number as a string that starts with `REAL`, and so safe from rounding."""
    # With a number added at the end, every match starts outside a string.
    quoted = f"regexp_replace({document} || ' 0', {literal(_UP_TO_A_NUMBER)}, '\\1\"{REAL}\\2\"', 'g')"
    return f"left({quoted}, -5)"


def unquote_numbers(text: str) -> str:
    return f"regexp_replace({text}, '\"{REAL}([^\"]*)\"', '\\1', 'g')"


def key_path(key: str) -> str:
    return '."' + key.replace("\\", "\\\\").replace('"', '\\"') + '"'


def give_structure(con: duckdb.DuckDBPyConnection, relation: str, column: Column) -> None:
    """Make lists and structs of nested values that share a structure which holds their numbers. Others stay JSON."""
    found, is_long = con.execute(
        f"select json_group_structure(v), bool_or({has_long_number('v')}) "
        f"from (select {column.sql} as v from {relation})"
    ).fetchall()[0]
    if len(found) > _STRUCTURE_CHARACTERS:
        return
    root = {"": json.loads(found)}
    leaves = list(_leaves(root, "", "$"))
    for holder, key, _ in leaves:
        # DuckDB calls every natural number unsigned. Parquet has no integers of 128 bits.
        usual = {"NULL": "VARCHAR", "UBIGINT": "BIGINT", "HUGEINT": "BIGINT"}
        holder[key] = usual.get(holder[key], holder[key])
    numeric = [leaf for leaf in leaves if is_long and leaf[0][leaf[1]] in ("BIGINT", "DOUBLE", "JSON")]
    lists = ", ".join(
        f"regexp_extract_all(cast(json_extract(quoted, {literal(path)}) as varchar), '{REAL}([-+.\\deE]+)', 1)"
        for _, _, path in numeric
    )
    rows = f"select {quote_numbers(column.sql)} as quoted from {relation}"
    by_leaf = f"select unnest(range({len(numeric)})) as i, unnest([{lists}]) as numbers from ({rows})"
    measured = find_digits(con, f"select i, unnest(numbers) as v from ({by_leaf})") if numeric else {}
    for index, (holder, key, _) in enumerate(numeric):
        digits = measured.get(index, Digits())
        if digits.beyond_bigint if holder[key] == "BIGINT" else not digits.fits_double:
            if holder[key] == "JSON" or digits.exact_type is None:
                return
            holder[key] = digits.exact_type
    structure = literal(json.dumps(root[""], ensure_ascii=False))
    try:
        kind = con.execute(f"select typeof(json_transform('null', {structure}))").fetchall()[0][0]
    except duckdb.Error:  # a struct cannot be empty, or have two fields that differ only in case
        return
    column.sql, column.type, column.stored = f"json_transform({column.sql}, {structure})", kind, kind


def _leaves(holder: Any, key: str | int, path: str) -> Iterator[tuple[Any, Any, str]]:
    """Each type name in a structure: what holds it, under which key, and the path of its values."""
    part = holder[key]
    if isinstance(part, str):
        yield holder, key, path
    for inner in part if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ():
        yield from _leaves(part, inner, path + (key_path(inner) if isinstance(inner, str) else "[*]"))
