"""The table of types. weir names a type as DuckDB does, on any engine.

An idle run needs this module, so it must not import sqlglot. Conversions are in `types`.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from orchestration.sql import ident

Kind = Literal["text", "integer", "number", "boolean", "date", "timestamp", "list", "json", "nested", "other"]
Schema = dict[str, str]
"""Column names, in order, with their types."""

TEXT = "VARCHAR"
ZONED = "TIMESTAMP WITH TIME ZONE"
SIGNED = ["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"]
"""The signed integers, narrowest first."""
FLOATS = ("FLOAT", "DOUBLE")

_TIMESTAMPS = ["TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS", "TIMESTAMPTZ", ZONED]
_TYPES: dict[str, tuple[Kind, str]] = {
    **dict.fromkeys([*SIGNED, *(f"U{name}" for name in SIGNED)], ("integer", "number")),
    **dict.fromkeys(["DECIMAL", "DOUBLE", "FLOAT"], ("number", "number")),
    **dict.fromkeys(_TIMESTAMPS, ("timestamp", "date")),
    **dict.fromkeys(["STRUCT", "MAP", "UNION"], ("nested", "nested")),
    "DATE": ("date", "date"),
    "JSON": ("json", "nested"),
    "BOOLEAN": ("boolean", "boolean"),
    "UUID": ("other", "text"),
    TEXT: ("text", "text"),
}
"""The kind and the family of each type, by its name without parameters."""

_IN_PARQUET = {
    "HUGEINT": "DECIMAL(38,0)",
    **dict.fromkeys(["UHUGEINT", "BIGNUM", "INTERVAL", "BIT", "TIME WITH TIME ZONE", "GEOMETRY"], TEXT),
}
"""The types whose values Parquet or Arrow would change, and the type that carries each."""


def _look_up(type_: str) -> tuple[Kind, str]:
    if type_.endswith("]"):
        return "list", "nested"
    return _TYPES.get(type_.partition("(")[0], ("other", type_.lower()))


def kind(type_: str) -> Kind:
    """Classify a type by the operations that SQL has for it. A UUID has none of text's."""
    return _look_up(type_)[0]


def family(type_: str) -> str:
    """Classify a type as a person would. Within a family, a change of type is not drift."""
    return _look_up(type_)[1]


def is_integer(type_: str) -> bool:
    return kind(type_) == "integer"


def is_numeric(type_: str) -> bool:
    return family(type_) == "number"


def decimal_digits(type_: str) -> tuple[int, int] | None:
    """Return the precision and the scale of a decimal, or None for any other type."""
    if not (type_.startswith("DECIMAL(") and type_.endswith(")")):
        return None
    precision, scale = type_[len("DECIMAL(") : -1].split(",")
    return int(precision), int(scale)


def largest_of(type_: str) -> float:
    """Return the size below which a numeric type holds every number. It is infinite for a float."""
    if digits := decimal_digits(type_):
        return float(10 ** (digits[0] - digits[1]))
    if not is_integer(type_):
        return float("inf")
    bits = 8 << SIGNED.index(type_.removeprefix("U"))
    return float(2 ** (bits if type_.startswith("U") else bits - 1) - 1)


def common(types: Iterable[str]) -> str:
    """Return the type that holds the values of all of these, whatever their order."""
    distinct = set(types)
    if len(distinct) == 1:
        return distinct.pop()
    families = set(map(family, distinct))
    if families == {"number"}:
        if distinct & {"FLOAT", "DOUBLE"}:
            return "DOUBLE"
        if scales := [digits[1] for digits in map(decimal_digits, distinct) if digits]:
            return f"DECIMAL(38,{max(scales)})"
        return "HUGEINT" if distinct & {"UBIGINT", "HUGEINT", "UHUGEINT"} else "BIGINT"
    if families == {"date"}:
        return ZONED if ZONED in distinct else "TIMESTAMP"
    return "JSON" if families == {"nested"} else TEXT


def for_parquet(columns: Mapping[str, str], only: Collection[str] = _IN_PARQUET) -> str:
    """Write a select list that casts the types that Parquet cannot carry, or `only` some of them."""
    return ", ".join(
        f"cast({ident(name)} as {_IN_PARQUET[type_]}) as {ident(name)}" if type_ in only else ident(name)
        for name, type_ in columns.items()
    )
