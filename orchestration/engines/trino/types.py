"""Trino's types and weir's. weir names a type as DuckDB does, on either engine."""

import re

from orchestration.sql.nested_types import rebuilt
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
_TRINO_FORMS = {"array": "array({})", "map": "map({})", "struct": "row({})"}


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
