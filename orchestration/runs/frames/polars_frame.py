"""A Polars frame, eager or lazy, to Arrow and back."""

import re

import polars as pl
import pyarrow as pa

from orchestration.errors import BuildError, UsageError


class PolarsFrame:
    def __init__(self, frame: pl.DataFrame | pl.LazyFrame, name: str) -> None:
        self._is_lazy = isinstance(frame, pl.LazyFrame)
        # The rows are read several times, and a lazy query could give others each time.
        rows = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        self._schema = rows.schema
        for column in (column for column, type_ in self._schema.items() if type_ == pl.Object):
            cause = f"The column '{column}' of '{name}' holds Python objects."
            raise UsageError(cause, place="frame", fix="Convert it to a Polars type, or drop it.")
        # Arrow has no integer of 128 bits.
        wide = [column for column, type_ in self._schema.items() if str(type_).endswith("Int128")]
        rows = rows.cast(dict.fromkeys(wide, pl.Decimal(38, 0))) if wide else rows
        self.table = rows.to_arrow(compat_level=pl.CompatLevel.newest())
        self.notes: list[str] = []

    def like(self, table: pa.Table) -> pl.DataFrame | pl.LazyFrame:
        for field in (
            field
            for field in table.schema
            if re.search("month_day_nano_interval|sparse_union<", str(field.type))
        ):
            cause = f"Polars has no type for the column '{field.name}', which is {field.type}."
            raise BuildError(cause, fix="Cast it to json in the spec, or drop it.")
        rows = pl.from_arrow(table, rechunk=False)
        assert isinstance(rows, pl.DataFrame)
        for name in (name for name, type_ in rows.schema.items() if type_ == pl.String):
            own = self._schema.get(name)
            if isinstance(own, pl.Enum) and not set(rows[name].unique().drop_nulls()) <= set(own.categories):
                own = pl.Categorical()
            if isinstance(own, pl.Enum | pl.Categorical):
                rows = rows.cast({name: own})
        return rows.lazy() if self._is_lazy else rows
