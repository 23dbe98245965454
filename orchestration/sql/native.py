"""An expression that a spec has in another engine's own SQL, such as `sql_spark`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from orchestration.sql import types
from orchestration.sql.trees import Expr, Schema, column, sql

NATIVE_SQL = "weir_native_sql"


@dataclass(frozen=True)
class NativeSql:
    text: str
    type: str
    """DuckDB's name for the type that the engine gives it."""
    reads: Sequence[str]
    has_window: bool


@dataclass(frozen=True)
class NativeReader:
    """How the compiler learns of the SQL that a spec has for the engine that will run it."""

    engine: str
    read: Callable[[str, Schema], NativeSql]
    """Reads an expression over these columns, or raises `ValueError` with the reason."""


def stand_in(native: NativeSql) -> Expr:
    """An expression that DuckDB can bind, with the same type and columns. A translation writes `native.text`."""
    parts: list[Expr] = [exp.true(), *map(column, native.reads)]
    parts += [sql("count(*) over ()")] if native.has_window else []
    node = sql("case when row($parts) is null then $null end", parts=parts, null=types.null(native.type))
    node.meta[NATIVE_SQL] = native
    return node
