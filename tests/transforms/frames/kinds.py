"""Each kind of frame, made from an Arrow table and read back as rows."""

import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import orchestration
from orchestration.core.json_values import jsonable

KINDS = {
    "arrow": lambda table: table,
    "polars": pl.from_arrow,
    "lazy": lambda table: pl.from_arrow(table).lazy(),
    "pandas": lambda table: table.to_pandas(integer_object_nulls=True),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
}
EACH_LIBRARY = pytest.mark.parametrize("make", ["arrow", "polars", "pandas"], indirect=True)


def rows(frame):
    """A frame's rows as JSON, in a fixed order."""
    if isinstance(frame, pd.DataFrame):
        frame = pa.Table.from_pandas(frame, preserve_index=False)
    found = pa.table(frame.collect() if isinstance(frame, pl.LazyFrame) else frame).to_pylist()
    return sorted(jsonable(found), key=json.dumps)


def applier(folder):
    """`orchestration.apply`, for a spec that is given as text or as a dict."""

    def apply(spec, frame, **options):
        (folder / "spec.yaml").write_text(spec if isinstance(spec, str) else json.dumps(spec))
        return orchestration.apply(folder / "spec.yaml", frame, **options)

    return apply
