"""Reads a small file into Python as landing would, for a caller that judges its rows itself."""

import csv
import tempfile
from dataclasses import dataclass
from datetime import date
from itertools import dropwhile
from pathlib import Path

import duckdb

from orchestration.landing.convert import converted
from orchestration.landing.delivery import open_file
from orchestration.landing.infer import Values, settle
from orchestration.landing.notes import Note
from orchestration.landing.reading import Reading
from orchestration.landing.source import Column, RawFile
from orchestration.landing.spec import TableSpec
from orchestration.landing.text import survey


@dataclass(frozen=True)
class Cells:
    header: list[str]
    separator: str | None
    rows: dict[int, list[str]]
    """Those below the header that are not empty: by line number, or in a format without lines by row number."""
    notes: list[Note]


def read_cells(content: bytes, suffix: str, spec: TableSpec) -> Cells:
    """Split a file into text, below its header. A malformed row has the cells that could be told."""
    with tempfile.TemporaryDirectory(prefix="weir-") as folder, duckdb.connect() as con:
        (path := Path(folder) / f"file{suffix}").write_bytes(content)
        source = open_file(con, path, spec, path.parent)
        header = [column.header for column in source.columns]
        if source.separator:
            rows = _lines(path, source, spec)
        else:
            cells = ", ".join(f"coalesce(cast({column.sql} as varchar), '')" for column in source.columns)
            good = f"case when {source.problem or 'null'} is null then [{cells}] else [] end"
            rows = dict(con.execute(f"select _row, {good} from {source.relation} order by 1").fetchall())
    return Cells(header, source.separator, rows, source.notes)


def _lines(path: Path, source: RawFile, spec: TableSpec) -> dict[int, list[str]]:
    header = [column.header for column in source.columns]
    with survey(path, spec, path.parent).open() as stream:
        reader = csv.reader(stream, delimiter=source.separator or ",", skipinitialspace=True)
        rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        _, *body = dropwhile(lambda row: row[1][: len(header)] != header, rows)
    filled = [(line, cells) for line, cells in body if any(cells)]
    width = len(header) if spec.short_rows == "pad" else 0
    return {
        line: cells + [""] * (width - len(cells)) for line, cells in filled[: len(filled) - spec.footer_rows]
    }


def read_days(name: str, texts: list[str], spec: TableSpec) -> tuple[dict[str, date | None], list[Note]]:
    """Read a column's values as days; None for one that is not. Refuses an order that is in doubt."""
    reading = Reading(name, Column(name, "cell"), "DATE", is_period=False)
    with duckdb.connect() as con:
        con.execute("create table cells as select unnest(?::varchar[]) as cell", [texts])
        notes = settle(Values(con, "cells"), [reading], None, spec)
        return dict(
            con.execute(f"select cell, {converted(reading, 'DATE', spec)} from cells").fetchall()
        ), notes
