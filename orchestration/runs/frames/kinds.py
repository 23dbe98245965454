"""The kinds of data frame. Each goes to Arrow and back, and its library is imported only if a frame of it is given."""

from typing import Any, Protocol

import pyarrow as pa

from orchestration.errors import UsageError


class Kind(Protocol):
    """One frame, as Arrow and as the pattern for the frames that are given back."""

    table: pa.Table
    notes: list[str]

    def like(self, table: pa.Table) -> Any:
        """Make a frame of the same kind. A column with the name of one of this frame's keeps its categories."""


class ArrowFrame:
    """A table, a record batch, or anything else that gives an Arrow stream, for which a table is given back."""

    def __init__(self, frame: Any) -> None:
        self.table = frame if isinstance(frame, pa.Table) else pa.table(frame)
        self.notes: list[str] = []
        self._class = type(frame)

    def like(self, table: pa.Table) -> Any:
        own = {field.name: field.type for field in self.table.schema}
        for index, field in enumerate(table.schema):
            if (
                field.name in own
                and pa.types.is_dictionary(own[field.name])
                and pa.types.is_string(field.type)
            ):
                table = table.set_column(index, field.name, table.column(index).dictionary_encode())
        if issubclass(self._class, pa.RecordBatch):
            return pa.record_batch([column.combine_chunks() for column in table.columns], schema=table.schema)
        return table.to_reader() if issubclass(self._class, pa.RecordBatchReader) else table


def _is_a(frame: Any, library: str, *names: str) -> bool:
    return any(c.__module__.partition(".")[0] == library and c.__name__ in names for c in type(frame).__mro__)


def is_spark(frame: Any) -> bool:
    return _is_a(frame, "pyspark", "DataFrame")


def is_polars(frame: Any) -> bool:
    return _is_a(frame, "polars", "DataFrame", "LazyFrame")


def kind_of(frame: Any, name: str) -> Kind:
    """Take in the frame of the input `name`."""
    if is_spark(frame):
        cause = f"'{name}' is a Spark frame, and the main input is not."
        raise UsageError(
            cause, place="frame", fix="Give the main input as a Spark frame too, or use `toArrow()`."
        )
    if is_polars(frame):
        from orchestration.runs.frames.polars_frame import PolarsFrame

        return PolarsFrame(frame, name)
    if _is_a(frame, "pandas", "DataFrame"):
        from orchestration.runs.frames.pandas_frame import PandasFrame

        return PandasFrame(frame, name)
    is_column = isinstance(frame, pa.ChunkedArray) or type(frame).__name__ == "Series"
    if is_column or not hasattr(frame, "__arrow_c_stream__"):
        cause = f"'{name}' is a {type(frame).__name__}, and not a data frame."
        raise UsageError(cause, place="frame", fix="Give a Polars, pandas or Spark frame, or an Arrow table.")
    return ArrowFrame(frame)
