"""Between Arrow's columns and NumPy's arrays."""

from typing import Any

import numpy as np
import pyarrow as pa

BATCH_ROWS = 250_000


def floats(column: pa.ChunkedArray) -> np.ndarray:
    """Convert a column to floats, with NaN for NULL."""
    if pa.types.is_decimal(column.type):  # Arrow's direct cast can be off in the last digit
        column = column.cast(pa.string())
    if pa.types.is_string(column.type):
        return np.array([np.nan if text is None else float(text) for text in column.to_pylist()], np.float64)
    array = column.cast(pa.float64(), safe=False).combine_chunks()
    if not len(array):
        return np.empty(0)
    validity, data = array.buffers()
    values = np.frombuffer(data, np.float64, len(array), array.offset * 8)
    if not array.null_count:
        return values
    present = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[array.offset :][
        : len(array)
    ]
    return np.where(present, values, np.nan)


def as_column(values: np.ndarray, present: np.ndarray | None = None) -> pa.Array:
    """Wrap numbers or booleans as a column. `pyarrow.array` would import pandas, which is slow."""

    def bits(flags: np.ndarray) -> Any:
        return pa.py_buffer(np.packbits(flags, bitorder="little"))

    data = bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if present is None else bits(present)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def numbers(values: np.ndarray) -> pa.Array:
    """Convert floats to a column, with NULL for NaN."""
    return as_column(values, ~np.isnan(values))


def points(table: pa.Table, params: dict[str, Any], prefix: str = "") -> tuple[np.ndarray, np.ndarray]:
    """Longitudes and latitudes. Where either is NULL, both are NaN."""
    x, y = floats(table[params[f"{prefix}longitude"]]), floats(table[params[f"{prefix}latitude"]])
    missing = np.isnan(x) | np.isnan(y)
    return (np.where(missing, np.nan, x), np.where(missing, np.nan, y)) if missing.any() else (x, y)


def extended(table: pa.Table, columns: dict[str, Any]) -> pa.Table:
    for name, values in columns.items():
        table = table.append_column(name, values)
    return table


def picked(reference: pa.Table, fields: dict[str, str], rows: np.ndarray) -> dict[str, Any]:
    """The reference's fields, by output name, at these rows. A negative row gives NULL."""
    indices = as_column(rows, rows >= 0)
    return {output: reference[name].take(indices) for output, name in fields.items()}


def in_fixed_order(table: pa.Table, names: list[str]) -> pa.Table:
    """Sort by the text of these columns, so that a tie falls the same way whatever order the rows came in."""
    keys = [repr(row) for row in zip(*(table[name].to_pylist() for name in names), strict=True)]
    return table.take(as_column(np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)))
