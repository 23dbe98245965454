"""The few expressions that drills and lineage need, and that DuckDB and Trino write differently."""

from collections.abc import Mapping

from orchestration.sql import ident
from orchestration.warehouse.database import Database
from orchestration.warehouse.ledger import Columns


def is_finite(double: str) -> str:
    """Each engine has its own function for this, and both understand the comparison."""
    return f"abs({double}) < cast('Infinity' as double)"


def order_by_all(count: int) -> str:
    """For a query of so many columns."""
    return f"order by {', '.join(str(number + 1) for number in range(count))}"


def significant(database: Database, value: str, digits: int) -> str:
    """A number as text, cut to so many digits."""
    double = f"try_cast({value} as double)"
    if database.dialect == "trino":
        return f"format('%.{digits - 1}e', {double})"
    return f"printf('%.{digits}g', {double})"


def as_text(database: Database, value: str, type_: str) -> str:
    is_nested = type_.endswith("]") or type_.startswith(("STRUCT", "MAP", "JSON"))
    if database.dialect == "trino" and is_nested:
        return f"json_format(cast({value} as json))"
    if database.dialect == "trino" and type_ == "BLOB":
        return f"from_utf8({value})"
    return f"cast({value} as varchar)"


def replacing(columns: Columns, changes: Mapping[str, str]) -> str:
    """A select list, for `* replace`, which Trino lacks."""
    return ", ".join(
        f"{changes[name]} as {ident(name)}" if name in changes else ident(name) for name, _ in columns
    )


def row_number(database: Database, columns: Columns) -> str:
    """From 0, and the same every time. An Iceberg table's rows have no order, so their values give one."""
    if database.dialect == "trino":
        return f"row_number() over (order by {database.row_hash(columns)}) - 1"
    return "rowid"


def scrambled(database: Database, number: str) -> str:
    """A hash of an integer, which is never negative."""
    if database.dialect == "trino":
        return f"crc32(xxhash64(to_big_endian_64({number})))"
    return f"hash({number})"
