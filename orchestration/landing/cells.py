"""Reads a small delimited file into Python as landing would, for a caller that judges its rows itself."""

import csv
import tempfile
from dataclasses import dataclass
from datetime import datetime
from itertools import dropwhile
from pathlib import Path

import duckdb

from orchestration.landing.convert import converted
from orchestration.landing.formats.delimited import open_delimited
from orchestration.landing.infer import Reading, settle
from orchestration.landing.shapes import find_shapes
from orchestration.landing.source import Column, RawFile
from orchestration.landing.spec import TableSpec
from orchestration.landing.text import survey


@dataclass(frozen=True)
class Cells:
    header: list[str]
    separator: str
    rows: dict[int, list[str]]
    """Those below the header that are not empty, by line number."""


def read_cells(content: bytes, spec: TableSpec) -> Cells:
    """Find the file's encoding, separator and header, and split it into text."""
    with tempfile.TemporaryDirectory(prefix="weir-") as folder:
        (path := Path(folder) / "file.csv").write_bytes(content)
        source = open_delimited(path, spec, path.parent)
        header, separator = [column.header for column in source.columns], source.separator or ","
        with survey(path, spec.encoding, path.parent).open() as stream:
            reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
            rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
            _, *body = dropwhile(lambda row: row[1][: len(header)] != header, rows)
    return Cells(header, separator, {line: cells for line, cells in body if any(cells)})


def read_times(name: str, texts: list[str], spec: TableSpec) -> dict[str, datetime | None]:
    """Read a column's values as times in UTC; None for one that is not. Refuses an order that is in doubt."""
    reading = Reading(name, Column(name, "cell"), "TIMESTAMP", is_period=False)
    with duckdb.connect() as con:
        con.execute("create table cells as select unnest(?::varchar[]) as cell", [texts])
        [reading.shapes] = find_shapes(con, "cells", [reading.text])
        settle([reading], RawFile("cells", [reading.column], raw="cell"), spec)
        return dict(
            con.execute(f"select cell, {converted(reading, 'TIMESTAMP', 'day')} from cells").fetchall()
        )
