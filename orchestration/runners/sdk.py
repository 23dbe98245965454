"""What a runner's function is given.

def run(runner: Runner) -> None:
    orders = runner.source.pandas()
    runner.target.write(orders[orders.amount > runner.params["minimum"]])
"""

import logging
import math
import numbers
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args

from orchestration.errors import WeirError, did_you_mean
from orchestration.runners.job import Job

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

__all__ = ["Input", "Lineage", "Runner", "RunnerError", "Target"]

T = TypeVar("T")
Send = Callable[[str, Any], None]
Deciding = Literal["FILTER", "JOIN", "GROUP_BY", "SORT"]
Subtype = Literal["IDENTITY", "TRANSFORMATION", "AGGREGATION", "WINDOW", "CONDITIONAL", Deciding]


class RunnerError(WeirError):
    """Fails the run with one message: `raise RunnerError(cause, fix=...)`."""


def _named(name: str, known: Mapping[str, Any], what: str) -> str:
    """`name` as `known` spells it."""
    for option in known:
        if option.lower() == name.lower():
            return option
    raise RunnerError(f"There is no {what} '{name}'.", fix=did_you_mean(name, known))


class Input:
    """A copy of one input. Its rows are in no particular order."""

    def __init__(self, path: Path, columns: dict[str, str]) -> None:
        self.path = path
        """A Parquet file, for DuckDB, Polars or any other reader."""
        self.columns = columns
        """DuckDB types by name."""

    def arrow(self) -> "pa.Table":
        return self._open().read()

    def pandas(self) -> "pd.DataFrame":
        """A data frame with Arrow's types, so that an integer column with a NULL keeps its exact values."""
        import pandas as pd

        return self.arrow().to_pandas(types_mapper=pd.ArrowDtype)

    def records(self) -> Iterator[dict[str, Any]]:
        for batch in self.batches():
            yield from batch.to_pylist()

    def batches(self, rows: int = 100_000) -> Iterator["pa.Table"]:
        """Tables of at most that many rows. An empty input gives one empty table."""
        import pyarrow as pa

        file = self._open()
        if not file.metadata.num_rows:
            yield file.read()
        for batch in file.iter_batches(rows):
            yield pa.Table.from_batches([batch])

    def _open(self) -> Any:
        from pyarrow.parquet import ParquetFile

        return ParquetFile(self.path)


class Target:
    """The one table that the runner writes. It reaches the warehouse only if the function returns."""

    def __init__(self, folder: Path, columns: dict[str, str]) -> None:
        self.columns = columns
        """DuckDB types by name."""
        self._folder = folder
        self._parts = 0

    def write(self, rows: Any) -> None:
        """Add rows: an Arrow table, a data frame, a DuckDB relation, or dicts. `write([])` says there are none."""
        from pyarrow.parquet import write_table

        table = self._as_table(rows)
        names = [_named(name, self.columns, "declared column") for name in table.column_names]
        if wrong := [name for name in self.columns if names.count(name) != 1]:
            raise RunnerError(
                f"The rows must have the column '{wrong[0]}', once.",
                fix=f"Write exactly: {', '.join(self.columns)}.",
            )
        self._parts += 1
        part = self._folder / f"{self._parts:08d}.partial"
        write_table(table.rename_columns(names), part, use_dictionary=False, write_statistics=False)
        part.rename(part.with_suffix(".parquet"))

    def _as_table(self, rows: Any) -> "pa.Table":
        import pyarrow as pa

        if isinstance(rows, pa.Table):
            return rows
        if type(rows).__module__.partition(".")[0] == "pandas":
            return pa.Table.from_pandas(rows, preserve_index=False)
        if hasattr(rows, "__arrow_c_stream__") or isinstance(rows, Mapping):
            return pa.table(rows)
        records = list(rows)
        if not all(isinstance(record, Mapping) for record in records):
            raise RunnerError("These rows have no column names.", fix="Write a dict for each row.")
        # Arrow would take the columns from the first row alone, and drop any other.
        names = dict.fromkeys(name for record in records for name in record) or self.columns
        return pa.table({name: [record.get(name) for record in records] for name in names})


class Lineage:
    """Where the target's columns come from. An input is written `alias.column`.

    It counts once `rows` is called. A column that is never named stays unknown.
    """

    def __init__(self, job: Job, send: Send) -> None:
        self._job, self._send = job, send

    def column(self, name: str, *inputs: str, how: Subtype = "TRANSFORMATION") -> None:
        """The column is made from these inputs; with none, from no table."""
        name = _named(name, self._job.columns or {}, "declared column")
        self._send("lineage", [name, self._edges(inputs, how, Subtype)])

    def passes(self, alias: str = "source", *, but: tuple[str, ...] = ()) -> None:
        """Each column that both this input and the target have is passed on unchanged, `but` these."""
        own = {name.lower() for name in self._job.columns or {}} - {name.lower() for name in but}
        for name in self._job.inputs[_named(alias, self._job.inputs, "input")]:
            if name.lower() in own:
                self.column(name, f"{alias}.{name}", how="IDENTITY")

    def rows(self, *inputs: str, how: Deciding = "FILTER") -> None:
        """These inputs decide which rows there are; with none, no column does."""
        self._send("row_lineage", self._edges(inputs, how, Deciding))

    def _edges(self, inputs: tuple[str, ...], how: str, allowed: Any) -> list[list[str]]:
        how = _named(how, dict.fromkeys(get_args(allowed)), "such kind of edge as")
        known = {
            f"{alias}.{name}": [alias, name]
            for alias, columns in self._job.inputs.items()
            for name in columns
        }
        return [[*known[_named(name, known, "input column")], how] for name in inputs]


class Runner:
    def __init__(self, job: Job, send: Send) -> None:
        self.params = job.params
        self.inputs = {alias: Input(job.input(alias), columns) for alias, columns in job.inputs.items()}
        self.files = [Path(file) for file in job.files]
        """The files that the step names, in order, and then the modules that it imports from its folder."""
        self.log = logging.getLogger("runner")
        self.lineage = Lineage(job, send)
        self._target = None if job.columns is None else Target(job.target, job.columns)
        self._send = send

    @property
    def source(self) -> Input:
        """The rows so far."""
        return self.input("source")

    def input(self, alias: str) -> Input:
        return self.inputs[_named(alias, self.inputs, "input")]

    @property
    def target(self) -> Target:
        if self._target is None:
            raise RunnerError(
                "A log-only run has no target.", fix="Remove `creates_table: false`, or the write."
            )
        return self._target

    def params_as(self, shape: type[T]) -> T:
        """The parameters, validated as a dataclass, a TypedDict or a pydantic model."""
        from pydantic import TypeAdapter, ValidationError

        try:
            return TypeAdapter(shape).validate_python(self.params)
        except ValidationError as invalid:
            fault = invalid.errors()[0]
            raise RunnerError(
                f"The parameter '{'.'.join(map(str, fault['loc']))}' is not valid: {fault['msg']}.",
                fix="Correct `params` in the spec.",
            ) from None

    def metric(self, name: str, value: float | str | bool) -> None:
        """Report a figure, for the run's log and the asset. It is no part of the data version."""
        plain: Any = value.item() if hasattr(value, "item") else value
        if not isinstance(plain, int | str) and isinstance(plain, numbers.Number):
            number = float(plain)
            plain = number if math.isfinite(number) else str(number)
        if not isinstance(plain, int | float | str):
            raise RunnerError(
                f"The metric '{name}' is a {type(value).__name__}.", fix="Give a number or text."
            )
        self._send("metric", [str(name), plain])
