"""Parquet, read in place."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from orchestration.landing import limits
from orchestration.landing.source import Column, RawFile
from orchestration.landing.text import decompressed
from orchestration.sql import ident, literal, path_literal


def open_parquet(con: DuckDBPyConnection, path: Path, scratch: Path) -> RawFile:
    scan = f"read_parquet({path_literal(decompressed(path, scratch))}, hive_partitioning=false)"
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
    return RawFile(
        f"(select {cells}, {number} as _row from {scan})",
        columns,
        raw=f"cast(json_object({pairs}) as varchar)",
    )
