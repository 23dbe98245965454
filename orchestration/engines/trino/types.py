"""Trino's types and weir's. weir names a type as DuckDB does, on either engine."""

import re
from collections.abc import Callable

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
_FIELD = re.compile(r'\s*(?:"((?:[^"]|"")*)"|(\w+))\s+(?!with\b|day\b|year\b)(.+)', re.DOTALL | re.IGNORECASE)

Fields = list[tuple[str, str]]


def from_trino(name: str) -> str:
    """Lengths and the precision of times are dropped, as Iceberg drops them."""
    if nested := re.fullmatch(r"(array|map|row)\((.*)\)", name.strip(), re.DOTALL):
        kind, parts = nested[1], _split(nested[2])
        if kind == "array":
            return from_trino(parts[0]) + "[]"
        if kind == "map":
            return f"MAP({', '.join(map(from_trino, parts))})"
        return (
            f"STRUCT({', '.join(f'{ident(field)} {from_trino(type_)}' for field, type_ in _fields(parts))})"
        )
    if name.strip().startswith("decimal"):
        return name.upper().replace(" ", "")
    bare = re.sub(r"\(\d+\)", "", name.strip())
    return _FROM_TRINO.get(bare, bare.upper())


def to_trino(name: str) -> str:
    """A type that Iceberg has, and that holds the same values. What it lacks, such as JSON, becomes text."""
    return rebuilt(
        name,
        lambda leaf: leaf.lower() if leaf.startswith("DECIMAL") else _TO_ICEBERG.get(leaf, "varchar"),
        array="array({})",
        struct="row({})",
    )


def rebuilt(name: str, leaf: Callable[[str], str], *, array: str = "{}[]", struct: str = "STRUCT({})") -> str:
    """One of weir's types, with `leaf` applied to each type in it that is not nested."""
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
    """`array`, `map` or `struct`, with the types inside; or None."""
    name = name.strip()
    if element := re.fullmatch(r"(.*)\[\d*\]", name, re.DOTALL):
        return "array", [("", element[1])]
    if name.startswith("MAP("):
        return "map", [("", part.strip()) for part in _split(name[4:-1])]
    if name.startswith("STRUCT("):
        return "struct", _fields(_split(name[7:-1]))
    return None, []


def _split(text: str) -> list[str]:
    """At each comma that is in no parentheses and no quotes."""
    parts, depth = [""], 0
    for piece in re.findall(r"\"[^\"]*\"|'[^']*'|.", text, re.DOTALL):
        depth += {"(": 1, ")": -1}.get(piece, 0)
        if piece == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += piece
    return parts


def _fields(parts: list[str]) -> Fields:
    """A field of a Trino row may have no name."""
    found = [(_FIELD.fullmatch(part), part) for part in parts]
    return [
        (match[2] or match[1].replace('""', '"'), match[3]) if match else (f"field{number}", part)
        for number, (match, part) in enumerate(found)
    ]
