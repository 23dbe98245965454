"""A transform on Polars, pandas or Arrow frames. DuckDB reads them in place, and each table comes back as Arrow."""

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from orchestration.core import cancelling
from orchestration.errors import BuildError
from orchestration.landing.formats.arrow import BATCH_ROWS, scan_arrow
from orchestration.runs.applying.on_duckdb import DuckRun, compile_for, connect
from orchestration.runs.applying.plan_run import Earlier
from orchestration.runs.frames.kinds import is_polars, kind_of
from orchestration.runs.frames.result import AppliedFrames, History
from orchestration.runs.transforms.permission import refuse_external_logic
from orchestration.sql import ident
from orchestration.sql.binding import first_line
from orchestration.sql.trees import Schema, find_name
from orchestration.sql.type_names import TEXT, decimal_digits, for_parquet
from orchestration.transforms.compiler.plan import Plan, PythonCall
from orchestration.transforms.files import open_files
from orchestration.transforms.spec.load import Transform

_AS_TEXT = ("UHUGEINT", "BIGNUM", "BIT", "TIME WITH TIME ZONE", "GEOMETRY")
"""The types whose values Arrow would change, or hand over as bytes."""
_TEXT_IN_A_FRAME = re.compile(rf"\b(?:JSON|UUID|{'|'.join(_AS_TEXT)})\b|ENUM\(.*?'\)")


def apply_on_duckdb(
    transform: Transform,
    inputs: Mapping[str, Any],
    history: History | None,
    read: Sequence[str],
    *,
    allow_external_logic: bool,
) -> AppliedFrames[Any]:
    files = [f"{alias}={path}" for alias, path in inputs.items() if isinstance(path, Path)]
    frames = {alias: kind_of(frame, alias) for alias, frame in inputs.items() if not isinstance(frame, Path)}
    main = frames[transform.main or ""]
    notes = [f"{alias}: {note}" for alias, frame in frames.items() for note in frame.notes]
    with ExitStack() as stack:
        connection = connect(stack)
        cancelling.watch(connection)
        if is_polars(inputs[transform.main or ""]):
            # Polars keeps text in this layout, and would copy it from any other.
            connection.execute("set arrow_output_version = '1.4'; set produce_arrow_string_view = true")
        tables = {alias: frame.table for alias, frame in frames.items()}
        opened = open_files(stack, connection, transform, files, read, None, tables)
        plan = compile_for(connection, transform, opened)
        for step in plan.steps.values():
            if isinstance(step.body, PythonCall) and not allow_external_logic:
                refuse_external_logic(step.body, "pass allow_external_logic=True")
        try:
            run = _FrameRun(connection, transform, plan, opened.unreadable, history)
            applied = run.run(notes + opened.notes)
            made = {name: run.finished(name, main.table.schema) for name in run.tables}
        except duckdb.Error as error:
            fix = "Correct the data or the spec, and run it again."
            raise BuildError(first_line(error), place=transform.place.file, fix=fix) from None
    return AppliedFrames.of(
        applied, {n: main.like(table) for n, table in made.items()}, transform.masks, history
    )


class _FrameRun(DuckRun):
    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        transform: Transform,
        plan: Plan,
        unreadable: str | None,
        history: History | None,
    ) -> None:
        super().__init__(connection, transform, plan, unreadable)
        self._history = history
        self.tables: dict[str, pa.Table] = {}

    def store(self, name: str, query: str) -> tuple[int, str]:
        query = self.storable(query)
        columns = self.columns(query)
        rows = self.connection.sql(f"select {for_parquet(columns, only=_AS_TEXT)} from ({query})")
        self.tables[name] = table = rows.to_arrow_table(BATCH_ROWS)
        return table.num_rows, self._scan(table, columns)

    def earlier(self) -> Earlier | None:
        if (history := self._history) is None:
            return None
        columns = self.as_stored(self.plan.steps[self.plan.target].columns)
        target = self._scan(kind_of(history.target, "previous").table, columns)
        vault, watermark = (
            None if frame is None else self._scan(kind_of(frame, "previous").table, {})
            for frame in (history.vault, history.watermark)
        )
        return Earlier(target, vault, watermark, history.masks, "previous", "leave out `previous`")

    def _scan(self, table: pa.Table, wanted: Schema) -> str:
        """Write a query of the table. A column gets the wanted type, if a frame can't tell its own from that one."""
        scan, values = scan_arrow(self.connection, table), []
        for name, found in self.columns(f"from {scan}").items():
            type_ = wanted.get(find_name(name, wanted) or "", found)
            value = f"cast({ident(name)} as {type_})" if _stands_for(found, type_) else ident(name)
            values.append(f"{value} as {ident(name)}")
        return f"select {', '.join(values)} from {scan}"

    def finished(self, name: str, given: pa.Schema) -> pa.Table:
        """A stored table, with durations for intervals, and with each instant in the zone that it came in."""
        table, zones = self.tables[name], {field.name: getattr(field.type, "tz", None) for field in given}
        for index, field in enumerate(table.schema):
            values = table.column(index)
            if getattr(field.type, "tz", None) and (zone := zones.get(field.name)):
                table = table.set_column(index, field.name, values.cast(pa.timestamp(field.type.unit, zone)))
            elif pa.types.is_interval(field.type):
                table = table.set_column(index, field.name, self._durations(values))
        return table

    def _durations(self, intervals: pa.ChunkedArray) -> pa.ChunkedArray:
        """Convert intervals to durations; or to text if one has months, which are of no fixed length."""
        scan = scan_arrow(self.connection, pa.table({"v": intervals}))
        if self.count(f"{scan} where year(v) <> 0 or month(v) <> 0"):
            return self.connection.sql(f"select cast(v as varchar) from {scan}").to_arrow_table().column(0)
        microseconds = self.connection.sql(f"select epoch_us(v) from {scan}").to_arrow_table().column(0)
        return microseconds.cast(pa.duration("us"))


def _stands_for(found: str, wanted: str) -> bool:
    """Whether a column of the wanted type is read from a frame as `found`."""
    digits, most = decimal_digits(found), decimal_digits(wanted)
    # pandas keeps each decimal as an object, and so forgets their precision, and their type if there is none.
    if digits and most:
        return digits[1] == most[1] and digits[0] <= most[0]
    as_read = re.sub(r"\[\d+\]", "[]", _TEXT_IN_A_FRAME.sub(TEXT, wanted)).replace("HUGEINT", "DECIMAL(38,0)")
    return found in ('"NULL"', as_read) or (found, wanted) == (TEXT, "INTERVAL")
