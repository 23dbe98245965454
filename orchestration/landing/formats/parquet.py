"""Parquet, read in place."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from orchestration.landing import limits
from orchestration.landing.notes import UNCERTAIN_READING, Note
from orchestration.landing.source import REAL, Column, Ends, RawFile, truncated
from orchestration.landing.spec import TableSpec
from orchestration.landing.text import decompressed
from orchestration.sql import ident, literal, path_literal
from orchestration.sql.type_names import TEXT, ZONED, family

if TYPE_CHECKING:
    import pyarrow

ROW_NUMBER = "file_row_number"
"""The column in which a scan numbers its rows, from 0."""
_SEARCHED_ROWS = 5000
"""Totals are looked for in this many rows at each end of a file, since reading all its text would be slow."""
_LAST_ROWS = 100
_ZONED_NANOSECONDS = "TIMESTAMPTZ_NS"


def open_parquet(con: DuckDBPyConnection, path: Path, spec: TableSpec, scratch: Path) -> RawFile:
    path = decompressed(path, scratch)
    file = path_literal(path)
    scan = f"read_parquet({file}, hive_partitioning=false)"
    found = [(row[0], row[1]) for row in con.execute(f"describe select * from {scan}").fetchall()]
    limits.require_columns(len(found))
    wide = _wide_decimals(con, file) if any("DOUBLE" in kind for _, kind in found) else []
    as_text = [index for index, (name, kind) in enumerate(found) if kind == "DOUBLE" and name in wide]
    if as_text:
        file = path_literal(_with_text(path, as_text, scratch / "exact.parquet"))
        scan = f"read_parquet({file}, hive_partitioning=false)"
    [(count,)] = con.execute(f"select num_rows from parquet_file_metadata({file})").fetchall()
    source = open_typed(con, scan, found, count, spec, as_text, lambda: _arrow_schema(path))
    if len(wide) > len(as_text):
        said = "read the decimals of more than 38 digits inside a list or a struct as DOUBLE, which may round them"
        source.notes.append(Note(said, check=UNCERTAIN_READING))
    return source


def open_typed(
    con: DuckDBPyConnection,
    scan: str,
    found: list[tuple[str, str]],
    count: int,
    spec: TableSpec,
    as_text: Sequence[int],
    schema: "Callable[[], pyarrow.Schema | None]",
    headers: Sequence[str] = (),
) -> RawFile:
    """Read `count` rows, whose columns have the names and types in `found`, from a scan that has `ROW_NUMBER`.

    `as_text` are the places of decimals that were made text. `headers` are for a scan that renames its columns.
    """
    named = list(zip(headers or [name for name, _ in found], found, strict=True))
    shadowed = any(name.lower() == ROW_NUMBER for name, _ in found)
    number = "row_number() over ()" if shadowed else "cast(file_row_number as bigint) + 1"
    cells = ", ".join(f"{ident(name)} as c{index}" for index, (name, _) in enumerate(found))
    pairs = ", ".join(f"{literal(header)}, c{index}" for index, (header, _) in enumerate(named))
    columns = [Column(name, f"c{index}", kind, stored=kind) for index, (name, (_, kind)) in enumerate(named)]
    for column in columns:
        if column.type == '"NULL"':
            column.sql, column.type, column.stored = "cast(null as varchar)", "VARCHAR", None
    for index in as_text:
        # These are then read as JSON's numbers are.
        column = columns[index]
        column.type, column.has_fractions, column.dates_are_text = TEXT, True, True
    _restore_case(columns, spec)
    _prepare_instants(schema, columns, spec)
    rows = f"select {cells}, {number} as _row from {scan}"
    source = RawFile(f"({rows})", columns, raw=f"cast(json_object({pairs}) as varchar)", names_have_case=True)
    source.most_rows = count
    if count > 2 * _SEARCHED_ROWS and not shadowed:
        ends = (f"< {_SEARCHED_ROWS}", f">= {count - _SEARCHED_ROWS}")
        source.search_for_totals = (
            f"({' union all '.join(f'{rows} where file_row_number {end}' for end in ends)})"
        )
    if not shadowed and spec.totals_rows != "keep":
        source.ends = _ends(con, rows, columns, count)
    return source


def _ends(con: DuckDBPyConnection, rows: str, columns: list[Column], count: int) -> Ends:
    """Read the last rows. Text is left out of a large file's, since it is slow to decode."""

    def cell(column: Column) -> str:
        if family(column.stored or "") == "number":
            return f"coalesce('{REAL}' || {column.sql}, '')"
        return f"coalesce({column.sql}, '')" if column.type == TEXT and count <= _SEARCHED_ROWS else "'?'"

    last = f"({rows} where file_row_number >= {count - _LAST_ROWS})"
    query = f"select [{', '.join(map(cell, columns))}] from {last} order by _row"
    return [cells for (cells,) in con.execute(query).fetchall()]


def _wide_decimals(con: DuckDBPyConnection, file: str) -> list[str]:
    """Name the decimals that DuckDB would read as doubles, such as BigQuery's BIGNUMERIC."""
    query = f"select name from parquet_schema({file}) where precision > 38"
    return [name for (name,) in con.execute(query).fetchall()]


def decimals_as_text(decimals: "pyarrow.Array | pyarrow.ChunkedArray") -> "pyarrow.Array":
    import pyarrow

    def plain(value: Decimal | None) -> str | None:
        return None if value is None else re.sub(r"\.0*$|(\.\d*?[1-9])0+$", r"\1", f"{value:f}")

    return pyarrow.array(map(plain, decimals.to_pylist()), pyarrow.string())


def _with_text(path: Path, indexes: list[int], target: Path) -> Path:
    """Copy the file, with these columns of decimals as plain text."""
    import pyarrow.parquet  # slow to import

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            schema = file.schema_arrow
            for index in indexes:
                schema = schema.set(index, schema.field(index).with_type(pyarrow.string()))
            with pyarrow.parquet.ParquetWriter(target, schema) as writer:
                for batch in file.iter_batches():
                    arrays = batch.columns
                    for index in indexes:
                        arrays[index] = decimals_as_text(arrays[index])
                    writer.write_batch(pyarrow.record_batch(arrays, schema=schema))
    except pyarrow.ArrowException as error:
        raise truncated(str(error).partition("\n")[0]) from None
    return target


def _arrow_schema(path: Path) -> "pyarrow.Schema | None":
    import pyarrow.parquet  # slow to import

    with suppress(pyarrow.ArrowException):
        return pyarrow.parquet.read_schema(path)
    return None


def _prepare_instants(
    schema: "Callable[[], pyarrow.Schema | None]", columns: list[Column], spec: TableSpec
) -> None:
    """Give the instants that are to be days their time zone, which pandas and Arrow store and DuckDB skips."""
    indexes = []
    for index, column in enumerate(columns):
        if column.type not in (ZONED, _ZONED_NANOSECONDS):
            continue
        name = spec.column_for(column.header)
        expected = spec.expected_of(name)
        wanted = spec.declared_type(name) or (expected and expected.type) or ""
        if column.type != ZONED and (spec.is_period(name) or wanted in ("DATE", "TIMESTAMP", ZONED)):
            column.sql, column.type, column.stored = f"cast({column.sql} as {ZONED})", ZONED, ZONED
        if spec.is_period(name) or wanted == "DATE":
            indexes.append(index)
    if indexes and (stored := schema()):
        for index in indexes:
            zone = getattr(stored.field(index).type, "tz", None)
            columns[index].zone = None if zone in ("UTC", "Etc/UTC", "+00:00") else zone


def _restore_case(columns: list[Column], spec: TableSpec) -> None:
    """DuckDB reads the columns `e` and `E` as `e` and `E_1`. Undo that where the spec asks for `E`."""
    headers, wanted = [column.header for column in columns], {*spec.required, *spec.rename, *spec.expected}
    for column in columns:
        name = re.sub(r"_\d+$", "", column.header)
        is_twin = name not in headers and name.lower() in map(str.lower, headers)
        if is_twin and name in wanted and column.header not in wanted:
            column.header = name
