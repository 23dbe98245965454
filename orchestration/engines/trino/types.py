"""Trino's types and weir's. weir names a type as DuckDB does, on either engine."""

import re
from collections.abc import Callable
from functools import cache

from orchestration.sql import ident
from orchestration.sql.type_names import decimal_digits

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
_NESTED = {"array": "array", "map": "map", "struct": "struct", "row": "struct"}
_WEIR_FORMS = {"array": "{}[]", "map": "MAP({})", "struct": "STRUCT({})"}
_TRINO_FORMS = {"array": "array({})", "map": "map({})", "struct": "row({})"}
_WITHIN_A_TYPE = ("(", "[", "with", "day", "year")

Fields = list[tuple[str, str]]


def from_trino(name: str) -> str:
    """Return weir's name for a type of Trino's. Lengths and the precision of times are dropped, as in Iceberg."""

    def leaf(type_: str) -> str:
        bare = type_.replace(" ", "") if type_.startswith("decimal") else re.sub(r"\(\d+\)", "", type_)
        return _FROM_TRINO.get(bare, bare.upper())

    return rebuilt(name, leaf)


def to_trino(name: str) -> str:
    """Return a type that Iceberg has and that holds the same values. What it lacks, such as JSON, is text."""

    def leaf(type_: str) -> str:
        return type_.lower() if decimal_digits(type_) else _TO_ICEBERG.get(type_, "varchar")

    return rebuilt(name, leaf, _TRINO_FORMS)


def rebuilt(name: str, leaf: Callable[[str], str], forms: dict[str, str] = _WEIR_FORMS) -> str:
    """Rewrite a type by applying `leaf` to each type in it that is not nested."""
    kind, parts = nesting(name)
    inner = (f"{ident(field)} " * (kind == "struct") + rebuilt(type_, leaf, forms) for field, type_ in parts)
    return forms[kind].format(", ".join(inner)) if kind else leaf(name)


def nesting(name: str) -> tuple[str | None, Fields]:
    """Tell whether a type, weir's or Trino's, is an `array`, a `map` or a `struct`, and list the types in it."""
    if name.endswith("]"):
        return "array", [("", name.rpartition("[")[0])]
    kind = _NESTED.get(name.partition("(")[0].lower())
    return kind, _members(name) if kind else []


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
