"""A pandas frame to Arrow and back."""

import json
from datetime import datetime, timedelta
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from orchestration.errors import UsageError

_MIXED = "no one type holds its values"
_ALIKE = (Number, str, timedelta, dict, (list, tuple, np.ndarray))


class PandasFrame:
    def __init__(self, frame: pd.DataFrame, name: str) -> None:
        if frame.columns.nlevels > 1:
            cause = f"The columns of '{name}' have several levels."
            raise UsageError(cause, place="frame", fix="Give each column one name.")
        self.notes: list[str] = []
        columns = [*self._index_levels(frame), *((str(label), values) for label, values in frame.items())]
        self._dtypes = {label: values.dtype for label, values in columns}
        self.table = pa.table(
            [self._as_arrow(*column) for column in columns], [label for label, _ in columns]
        )
        self._types = {field.name: field.type for field in self.table.schema}
        self._is_arrow_backed = all(isinstance(dtype, pd.ArrowDtype) for dtype in frame.dtypes)

    def _index_levels(self, frame: pd.DataFrame) -> list[tuple[str, pd.Series]]:
        """The levels of the index that have a name, and are not columns already."""
        levels = []
        for number, label in enumerate(frame.index.names):
            values = frame.index.get_level_values(number)
            if label is None and len(values) and not pd.api.types.is_integer_dtype(values):
                self.notes.append("left out the index, which has no name; `rename_axis` makes it a column")
            elif label is not None and label not in frame.columns:
                levels.append((str(label), values.to_series()))
        return levels

    def _as_arrow(self, label: str, values: pd.Series) -> Any:
        if isinstance(values.dtype, pd.SparseDtype):
            values = values.sparse.to_dense()
        why = _why_text(values)
        if why is None:
            try:
                return pa.array(values, from_pandas=True)
            except (pa.ArrowException, OverflowError, TypeError):
                why = _MIXED
        self._dtypes.pop(label, None)
        self.notes.append(f"column '{label}' is read as text, as {why}")
        pairs = zip(values, values.isna(), strict=True)
        return pa.array([None if is_null else _as_text(value) for value, is_null in pairs], pa.string())

    def like(self, table: pa.Table) -> pd.DataFrame:
        columns = zip(table.column_names, table.columns, strict=True)
        return pd.DataFrame({name: self._as_series(name, values) for name, values in columns}, copy=False)

    def _as_series(self, name: str, values: pa.ChunkedArray) -> pd.Series:
        """Choose a dtype that changes no value: the input's own if it fits, and otherwise pandas' usual one."""
        own, is_same = self._dtypes.get(name), _plain(self._types.get(name)) == _plain(values.type)
        if isinstance(own, pd.CategoricalDtype) and is_same:
            series = values.to_pandas(integer_object_nulls=True)
            return series.astype(own if series.dropna().isin(own.categories).all() else "category")
        # In pandas' own dtypes, a NaN would pass for NULL, and the integers in a list would become floats.
        has_nan = pa.types.is_floating(values.type) and pc.any(pc.is_nan(values)).as_py()
        if (
            self._is_arrow_backed
            or isinstance(own, pd.ArrowDtype)
            or has_nan
            or pa.types.is_nested(values.type)
        ):
            return values.to_pandas(types_mapper=pd.ArrowDtype)
        if is_same and hasattr(own, "__from_arrow__") and not pa.types.is_timestamp(values.type):
            return values.to_pandas(types_mapper=lambda _: own)
        if values.null_count and (pa.types.is_integer(values.type) or pa.types.is_boolean(values.type)):
            return values.to_pandas(types_mapper=pd.ArrowDtype).convert_dtypes()
        try:
            return values.to_pandas().copy()  # Arrow's own memory is read-only
        except ValueError:  # a date that Python's can't hold, such as infinity
            return values.to_pandas(types_mapper=pd.ArrowDtype)


def _why_text(values: pd.Series) -> str | None:
    """Say why Arrow, though it would convert this column, would give other values."""
    dtype = values.dtype.categories.dtype if isinstance(values.dtype, pd.CategoricalDtype) else values.dtype
    if isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype):
        return f"SQL has no type for {dtype}"
    if not pd.api.types.is_object_dtype(dtype) or pd.api.types.infer_dtype(values) == "string":
        return None
    # Arrow would take 5 among times for a time, True among floats for 1, and a time among days for its day.
    return _MIXED if len(set(map(_kind_of, values.dropna()))) > 1 else None


def _kind_of(value: Any) -> object:
    if isinstance(value, datetime):
        return datetime, value.tzinfo is None
    if pd.api.types.is_bool(value):
        return bool
    return next((kinds for kinds in _ALIKE if isinstance(value, kinds)), type(value))


def _as_text(value: Any) -> str:
    return json.dumps(value, default=str) if isinstance(value, dict | list) else str(value)


def _plain(type_: pa.DataType | None) -> pa.DataType | None:
    """A type, whichever way its values are laid out."""
    if isinstance(type_, pa.DictionaryType):
        type_ = type_.value_type
    return pa.string() if type_ in (pa.large_string(), pa.string_view()) else type_
