"""Trino's types and weir's. weir names a type as DuckDB does, on either engine."""

import re
from collections.abc import Callable
from functools import cache

from orchestration.sql import ident

_FROM_TRINO = {"real": "FLOAT", "varbinary": "BLOB", "char": "VARCHAR", "unknown": '"NULL"'}
_TO_ICEBERG = {
    **dict.fromkeys(["TINYINT", "SMALLINT", "UTINYINT", "USMALLINT", '"NULL"'], "integer"),
    **dict.fromkeys(["TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"], "timestamp(6)"),
    **dict.fromkeys(["HUGEINT", "UHUGEINT"], "decimal(38,0)"),
    "UINTEGER": "bigint",
    "UBIGINT": "decimal(20,0)",
    "FLOAT": "real",
    "BLOB": "varbinary",
    "TIME": "time(6)",
    "TIMESTAMP WITH TIME ZONE": "timestamp(6) with time zone",
    **{name: name.lower() for name in ("BOOLEAN", "INTEGER", "BIGINT", "DOUBLE", "DATE", "UUID")},
}
_WITHIN_A_TYPE = ("(", "[", "with", "day", "year")

Fields = list[tuple[str, str]]


def from_trino(name: str) -> str:
    """Return weir's name for a type of Trino's. Lengths and the precision of times are dropped, as in Iceberg."""
    if name.startswith(("array(", "map(", "row(")):
        members = [(field, from_trino(type_)) for field, type_ in _members(name)]
        if name.startswith("array"):
            return members[0][1] + "[]"
        if name.startswith("map"):
            return f"MAP({members[0][1]}, {members[1][1]})"
        return f"STRUCT({', '.join(f'{ident(field)} {type_}' for field, type_ in members)})"
    if name.startswith("decimal"):
        return name.upper().replace(" ", "")
    bare = re.sub(r"\(\d+\)", "", name)
    return _FROM_TRINO.get(bare, bare.upper())


def to_trino(name: str) -> str:
    """Return a type that Iceberg has and that holds the same values. What it lacks, such as JSON, is text."""
    return rebuilt(
        name,
        lambda leaf: leaf.lower() if leaf.startswith("DECIMAL") else _TO_ICEBERG.get(leaf, "varchar"),
        array="array({})",
        struct="row({})",
    )


def rebuilt(name: str, leaf: Callable[[str], str], *, array: str = "{}[]", struct: str = "STRUCT({})") -> str:
    """Rewrite one of weir's types by applying `leaf` to each type in it that is not nested."""
    kind, parts = nesting(name)
    inner = [(field, rebuilt(type_, leaf, array=array, struct=struct)) for field, type_ in parts]
    if kind == "array":
        return array.format(inner[0][1])
    if kind == "map":
        return f"map({inner[0][1]}, {inner[1][1]})"
    if kind == "struct":
        return struct.format(", ".join(f"{ident(field)} {type_}" for field, type_ in inner))
    return leaf(name.strip())


def nesting(name: str) -> tuple[str | None, Fields]:
    """Tell whether one of weir's types is an `array`, a `map` or a `struct`, and list the types in it."""
    name = name.strip()
    if element := re.fullmatch(r"(.*)\[\d*\]", name, re.DOTALL):
        return "array", [("", element[1])]
    if name.startswith(("MAP(", "STRUCT(")):
        return name.partition("(")[0].lower(), _members(name)
    return None, []


@cache
def _members(type_: str) -> Fields:
    """List the types in a nested type's parentheses, as written. One without a name is `field0` and so on.

    sqlglot's `DataType` would respell them, and checksums include their names.
    """
    from orchestration.sql.statements import items_at, text_of, tokenize, word_of

    members = []
    for number, item in enumerate(items_at(tokenize(type_, "trino") or [], 1)[0]):
        if type_.startswith(("row", "STRUCT")) and len(item) > 1 and word_of(item[1]) not in _WITHIN_A_TYPE:
            name = text_of(type_, item[:1]) if word_of(item[0]) else item[0].text
            members.append((name, text_of(type_, item[1:])))
        else:
            members.append((f"field{number}", text_of(type_, item)))
    return members
