"""Calls a contract's `external_logic`, in a runner's process: a function from a data frame to a data frame."""

import importlib
import inspect
import json
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import pyarrow as pa

from orchestration.runners.sdk import Input, Runner, RunnerError

_LIBRARIES = {"polars": "polars", "pandas": "pandas", "duckdb": "duckdb", "spark": "pyspark"}
_LOCAL_SPARK = {
    "spark.master": "local[*]",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "UTC",
    # Scripts expect Spark's usual TIMESTAMP, which unlike TIMESTAMP_NTZ can be cast to a number.
    "spark.sql.parquet.inferTimestampNTZ.enabled": "false",
}


def call(runner: Runner, function: Callable[..., Any]) -> None:
    engine = runner.params["engine"]
    frame_of = _reader(engine)
    offered: dict[str, Callable[[], Any]] = {
        "engine": lambda: engine,
        "links": lambda: {name: frame_of(rows) for name, rows in runner.inputs.items() if name != "source"},
        "contract": lambda: json.loads(
            json.dumps(runner.params["contract"]), object_hook=lambda keys: SimpleNamespace(**keys)
        ),
    }
    taken = inspect.signature(function).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in taken.values())
    arguments = {name: make() for name, make in offered.items() if takes_any or name in taken}
    try:
        result = function(frame_of(runner.source), **arguments | runner.params["args"])
    except NotImplementedError as error:
        raise RunnerError(
            f"With `engine: {engine}`, it raised NotImplementedError: {error}",
            fix=f"Set `external_logic.engine` to one that it implements, of {', '.join(_LIBRARIES)}.",
        ) from None
    runner.target.write(_as_declared(runner, _as_table(result)))


def _reader(engine: str) -> Callable[[Input], Any]:
    try:
        library = importlib.import_module(_LIBRARIES[engine])
    except ImportError:
        raise RunnerError(
            f"`engine: {engine}` needs the package {_LIBRARIES[engine]}, which is not installed.",
            fix=f"Run `pip install {_LIBRARIES[engine]}`, or set the engine to pandas or duckdb.",
        ) from None
    if engine == "pandas":
        return Input.pandas
    if engine == "spark":
        session = (
            importlib.import_module("pyspark.sql").SparkSession.builder.config(map=_LOCAL_SPARK).getOrCreate()
        )
        return lambda rows: session.read.parquet(str(rows.path))
    return lambda rows: library.from_arrow(rows.arrow())


def _as_table(frame: Any) -> pa.Table:
    library = type(frame).__module__.partition(".")[0]
    if library == "pyspark":
        return frame.toArrow()
    if library == "polars":
        return frame.lazy().collect().to_arrow()
    if library == "pandas":
        return pa.Table.from_pandas(frame, preserve_index=False)
    if not hasattr(frame, "__arrow_c_stream__"):
        raise RunnerError(f"It returned {type(frame).__name__}, not a data frame.", fix="Return the rows.")
    return pa.table(frame)


def _as_declared(runner: Runner, table: pa.Table) -> pa.Table:
    """Give the table exactly the step's columns, and say which are added or left out."""
    returned = {name.lower(): name for name in table.column_names}
    columns = {}
    for name in runner.target.columns:
        if own := returned.pop(name.lower(), None):
            columns[name] = table[own]
        else:
            runner.log.warning("It did not return the column '%s', which is NULL.", name)
            columns[name] = pa.nulls(table.num_rows)
    if returned:
        runner.log.warning(
            "These columns are not in the model, and are left out: %s", ", ".join(returned.values())
        )
    return pa.table(columns)
