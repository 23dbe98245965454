"""Excel workbooks, streamed a row at a time."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from orchestration.errors import WeirError, did_you_mean
from orchestration.landing import limits
from orchestration.landing.header import HEAD_ROWS, body, extent, find_header, known_names
from orchestration.landing.source import RawFile, Record, SettingNeeded, spool, truncated
from orchestration.landing.spec import TableSpec
from orchestration.landing.text import decompressed

_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


def open_xlsx(path: Path, spec: TableSpec, scratch: Path) -> RawFile:
    path = decompressed(path, scratch)
    try:
        with zipfile.ZipFile(path) as archive, path.open("rb") as stream, warnings.catch_warnings():
            limits.require_expansion(path.stat().st_size, sum(part.file_size for part in archive.infolist()))
            warnings.simplefilter("ignore")  # openpyxl warns of styles and extensions, which hold no data
            sheet = _choose_sheet(openpyxl.load_workbook(stream, read_only=True, data_only=True), spec)
            _require_calculated(archive, sheet)
            return _read(sheet, spec, scratch)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        SyntaxError,
        ValueError,
        TypeError,
    ) as error:
        raise truncated(f"it is not a whole xlsx workbook, or it has a password ({error})") from None


def _choose_sheet(book: Any, spec: TableSpec) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
    if spec.sheet is not None:
        if spec.sheet not in sheets:
            raise WeirError(
                f"This workbook has no sheet '{spec.sheet}'.", fix=did_you_mean(spec.sheet, sheets)
            )
        return sheets[spec.sheet]
    heads = {name: _head(sheet, spec) for name, sheet in sheets.items() if sheet.sheet_state == "visible"}
    filled = [name for name, head in heads.items() if any(map(extent, head))]
    tables = [name for name in filled if any(known_names(row, spec) for row in heads[name])] or filled
    if len(tables) > 1:
        raise SettingNeeded("Several sheets of this workbook hold data.", {"sheet": " or ".join(tables)})
    return sheets[tables[0]] if tables else book.worksheets[0]


def _require_calculated(archive: zipfile.ZipFile, sheet: Any) -> None:
    """Refuse a formula that has no calculated value, which would otherwise read as an empty cell."""
    with archive.open(sheet._worksheet_path) as stream:
        overlap = b""
        while chunk := stream.read(limits.MIB):
            if found := _UNCALCULATED.search(overlap + chunk):
                raise WeirError(
                    f"The formula in cell {found[1].decode()} has no calculated value.",
                    fix="Open the workbook in a spreadsheet program and save it.",
                )
            overlap = chunk[-16384:]


def _head(sheet: Any, spec: TableSpec) -> list[list[str]]:
    return [[_text(cell) for cell in row] for row in islice(sheet.rows, HEAD_ROWS + (spec.header_row or 0))]


def _read(sheet: Any, spec: TableSpec, scratch: Path) -> RawFile:
    skip, header, notes = find_header(_head(sheet, spec), spec)
    fractions: set[int] = set()

    def records() -> Iterator[Record]:
        for number, row in enumerate(islice(sheet.rows, skip, None), skip + 1):
            cells = [_text(cell) for cell in row]
            fractions.update(i for i, cell in enumerate(row) if type(cell.value) is float and "." in cells[i])
            if extent(cells) > len(header):
                yield cells, ",".join(cells), f"row {number} has a value to the right of the header"
            else:
                yield cells, "", ""

    source = spool(header, body(records(), spec, ","), scratch / "rows.csv", spec, ",")
    source.notes = notes
    for index, column in enumerate(source.columns):
        column.has_fractions = index in fractions
    return source


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and abs(value) < 1e18 and value == int(value):
        shown = cell.number_format or ""  # 7 shown as 007 is an id
        return str(int(value)).zfill(len(shown) if not shown.strip("0") else 0)
    return str(value)
