"""An Arrow table, read where it is in memory, and by the rules for a Parquet file."""

import uuid
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from orchestration.errors import WeirError
from orchestration.landing import limits
from orchestration.landing.formats.parquet import ROW_NUMBER, decimals_as_text, open_typed
from orchestration.landing.source import RawFile
from orchestration.landing.spec import TableSpec

BATCH_ROWS = 122_880
"""DuckDB gives each batch to one thread."""
_MOST_DIGITS = 38


@dataclass(frozen=True)
class _Stream:
    """Hides that it is a table, or DuckDB would have Arrow evaluate filters, which copies the rows that pass."""

    table: pa.Table

    def __arrow_c_schema__(self) -> object:
        return self.table.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.to_reader(BATCH_ROWS).__arrow_c_stream__(requested_schema)


def scan_arrow(con: DuckDBPyConnection, table: pa.Table) -> str:
    """Make a view of the table, and return its name. Only a column whose type has to change is copied."""
    for index, field in enumerate(table.schema):
        if (type_ := _as_in_parquet(field.type)) != field.type:
            table = table.set_column(index, field.name, table.column(index).cast(type_))
    name = f"weir_arrow_{uuid.uuid4().hex}"
    con.register(name, _Stream(table))
    return name


def open_arrow(con: DuckDBPyConnection, table: pa.Table, spec: TableSpec) -> RawFile:
    if not table.num_columns:
        raise WeirError("The frame has no columns.", place=spec.name, fix="Check that it is the right frame.")
    limits.require_columns(table.num_columns)
    wide = [index for index, field in enumerate(table.schema) if _is_wide(field.type)]
    arrays = [
        decimals_as_text(array) if index in wide else array for index, array in enumerate(table.columns)
    ]
    # A frame's own names may repeat, or differ only in case.
    names = [f"a{index}" for index in range(table.num_columns)]
    scan = scan_arrow(con, pa.table([*arrays, np.arange(table.num_rows)], [*names, ROW_NUMBER]))
    found = list(zip(names, map(str, con.sql(f"from {scan}").types), strict=False))
    return open_typed(con, scan, found, table.num_rows, spec, wide, lambda: table.schema, table.column_names)


def _is_wide(type_: pa.DataType) -> bool:
    return pa.types.is_decimal(type_) and type_.precision > _MOST_DIGITS


def _as_in_parquet(type_: pa.DataType) -> pa.DataType:
    """The type that these values would be read as from a Parquet file."""
    is_ = pa.types
    if is_.is_timestamp(type_) and type_.unit in ("s", "ms"):
        return pa.timestamp("us", type_.tz)
    if is_.is_float16(type_):
        return pa.float32()
    if is_.is_decimal256(type_):
        return pa.string() if _is_wide(type_) else pa.decimal128(type_.precision, type_.scale)
    if is_.is_struct(type_):
        return pa.struct([field.with_type(_as_in_parquet(field.type)) for field in type_])
    if is_.is_map(type_):
        inner = _as_in_parquet(type_.key_type), _as_in_parquet(type_.item_type)
        return type_ if inner == (type_.key_type, type_.item_type) else pa.map_(*inner)
    if is_.is_list(type_) or is_.is_large_list(type_) or is_.is_fixed_size_list(type_):
        item = _as_in_parquet(type_.value_type)
        return (
            type_ if item == type_.value_type and not is_.is_fixed_size_list(type_) else pa.large_list(item)
        )
    return type_
