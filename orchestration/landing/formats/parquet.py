"""Parquet, read in place."""

import re
from pathlib import Path

from duckdb import DuckDBPyConnection

from orchestration.landing import limits
from orchestration.landing.source import Column, RawFile
from orchestration.landing.spec import TableSpec
from orchestration.landing.text import decompressed
from orchestration.sql import ident, literal, path_literal

_SEARCHED_ROWS = 5000
"""Totals are looked for in this many rows at each end of a file, since reading all its text would be slow."""


def open_parquet(con: DuckDBPyConnection, path: Path, spec: TableSpec, scratch: Path) -> RawFile:
    file = path_literal(decompressed(path, scratch))
    scan = f"read_parquet({file}, hive_partitioning=false)"
    found = [(row[0], row[1]) for row in con.execute(f"describe select * from {scan}").fetchall()]
    limits.require_columns(len(found))
    shadowed = any(name.lower() == "file_row_number" for name, _ in found)
    number = "row_number() over ()" if shadowed else "cast(file_row_number as bigint) + 1"
    cells = ", ".join(f"{ident(name)} as c{index}" for index, (name, _) in enumerate(found))
    pairs = ", ".join(f"{literal(name)}, c{index}" for index, (name, _) in enumerate(found))
    columns = [Column(name, f"c{index}", kind, stored=kind) for index, (name, kind) in enumerate(found)]
    for column in columns:
        if column.type == '"NULL"':
            column.sql, column.type, column.stored = "cast(null as varchar)", "VARCHAR", None
    _restore_case(columns, spec)
    rows = f"select {cells}, {number} as _row from {scan}"
    source = RawFile(f"({rows})", columns, raw=f"cast(json_object({pairs}) as varchar)", names_have_case=True)
    [(count,)] = con.execute(f"select num_rows from parquet_file_metadata({file})").fetchall()
    if count > 2 * _SEARCHED_ROWS and not shadowed:
        ends = (f"< {_SEARCHED_ROWS}", f">= {count - _SEARCHED_ROWS}")
        source.search_for_totals = (
            f"({' union all '.join(f'{rows} where file_row_number {end}' for end in ends)})"
        )
    return source


def _restore_case(columns: list[Column], spec: TableSpec) -> None:
    """DuckDB reads the columns `e` and `E` as `e` and `E_1`. Undo that where the spec asks for `E`."""
    headers, wanted = [column.header for column in columns], {*spec.required, *spec.rename, *spec.expected}
    for column in columns:
        name = re.sub(r"_\d+$", "", column.header)
        is_twin = name not in headers and name.lower() in map(str.lower, headers)
        if is_twin and name in wanted and column.header not in wanted:
            column.header = name
