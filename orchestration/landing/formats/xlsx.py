"""Excel workbooks, streamed a row at a time."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from orchestration.errors import WeirError, did_you_mean
from orchestration.landing import limits
from orchestration.landing.header import HEAD_ROWS, body, extent, find_header, has_values, known_names
from orchestration.landing.notes import UNCERTAIN_READING, Note
from orchestration.landing.source import REAL, RawFile, Record, SettingNeeded, spool, truncated
from orchestration.landing.spec import TableSpec, fold
from orchestration.landing.text import decompressed

_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')

Heads = dict[str, list[list[str]]]
"""The first rows of each sheet, by its name."""


class _Reader(ExcelReader):
    def read_strings(self) -> None:
        """Keep the shared strings as they are stored. openpyxl half decodes them, so that `_x000D_` is ambiguous."""
        if (part := self.package.find(SHARED_STRINGS)) is not None:
            with self.archive.open(part.PartName[1:]) as stream:
                for _, node in iterparse(stream):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()


def open_xlsx(path: Path, spec: TableSpec, scratch: Path) -> RawFile:
    path = decompressed(path, scratch)
    try:
        with zipfile.ZipFile(path) as archive, path.open("rb") as stream, warnings.catch_warnings():
            limits.require_expansion(path.stat().st_size, sum(part.file_size for part in archive.infolist()))
            warnings.simplefilter("ignore")  # openpyxl warns of styles and extensions, which hold no data
            reader = _Reader(stream, read_only=True, data_only=True)
            reader.read()
            heads = {sheet.title: _head(sheet, spec) for sheet in reader.wb.worksheets}
            sheets = [reader.wb[name] for name in _choose_sheets(reader.wb, heads, spec)]
            for sheet in sheets:
                _require_calculated(archive, sheet)
            source = _read(sheets, heads, spec, scratch)
            source.notes += _left_out(reader.wb, sheets, heads, len(source.columns), spec)
            return source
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


def _head(sheet: Any, spec: TableSpec) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
    return [[_text(cell) for cell in row] for row in islice(sheet.rows, HEAD_ROWS + (spec.header_row or 0))]


def _choose_sheets(book: Any, heads: Heads, spec: TableSpec) -> list[str]:
    for name in spec.sheet:
        if name not in heads:
            raise WeirError(f"This workbook has no sheet '{name}'.", fix=did_you_mean(name, heads))
    if spec.sheet:
        return list(dict.fromkeys(spec.sheet))
    filled = [name for name in heads if book[name].sheet_state == "visible" and any(map(extent, heads[name]))]
    named = {name: max(known_names(row, spec) for row in heads[name]) for name in filled}
    tables = [name for name in filled if named[name]] or filled
    if len(tables) > 1:
        choices = f"{' or '.join(tables)}, or to a list of them if they hold one table"
        raise SettingNeeded("Several sheets of this workbook hold data.", {"sheet": choices})
    return tables or list(heads)[:1]


def _left_out(book: Any, read: list[Any], heads: Heads, width: int, spec: TableSpec) -> list[Note]:
    """Name the sheets that hold something and were not read. One as wide as the table may be more of it."""
    names = [sheet.title for sheet in read]
    notes = []
    for name, head in heads.items():
        if name not in names and (widths := set(map(extent, head)) - {0}):
            is_visible = book[name].sheet_state == "visible"
            said = f"left out the {'' if is_visible else 'hidden '}sheet '{name}'"
            check = UNCERTAIN_READING if is_visible and not spec.sheet and max(widths) == width else None
            setting = ("sheet", f"[{', '.join([*names, name])}]")
            notes.append(Note(said, "If it holds more of the table", setting, check))
    return notes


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


def _rows_above(name: str, head: list[list[str]], header: list[str], spec: TableSpec) -> int:
    """Count the rows to skip in a further sheet of the table, which may repeat the header."""
    names = list(map(fold, header))
    for number, cells in enumerate(head, 1):
        if list(map(fold, cells[: extent(cells)])) == names:
            return number
    first = next((cells for cells in head if extent(cells)), [])
    is_other_header = not has_values(first) and any(map(has_values, head))
    if spec.header_row != 0 and (is_other_header or set(map(fold, first)) & set(names) - {""}):
        raise WeirError(
            f"The sheet '{name}' has other columns than the first, or has them in another order.",
            fix="Give it the same header, or deliver it as a file of its own.",
        )
    return 0


def _read(sheets: list[Any], heads: Heads, spec: TableSpec, scratch: Path) -> RawFile:
    skip, header, notes = find_header(heads[sheets[0].title], spec)
    skips = [skip, *(_rows_above(sheet.title, heads[sheet.title], header, spec) for sheet in sheets[1:])]
    fractions: set[int] = set()
    texts: set[int] = set()

    def records(sheet: Any, above: int) -> Iterator[Record]:
        for number, row in enumerate(islice(sheet.rows, above, None), above + 1):
            cells = [_text(cell) for cell in row]
            if extent(cells) > len(header):
                yield cells, ",".join(cells), f"row {number} has a value to the right of the header"
                continue
            for index, cell in enumerate(row):
                if type(cell.value) is float and not cell.value.is_integer():
                    fractions.add(index)
                    cells[index] = REAL + cells[index]
                elif type(cell.value) is str:
                    texts.add(index)
            yield cells, "", ""

    rows = (
        row for sheet, above in zip(sheets, skips, strict=True) for row in body(records(sheet, above), spec)
    )
    source = spool(header, rows, scratch / "rows.csv", spec, ",")
    source.notes, source.raw = notes, f"replace({source.raw}, '{REAL}', '')"
    for index in fractions:
        column = source.columns[index]
        column.sql, column.has_fractions = f"replace({column.sql}, '{REAL}', '')", index not in texts
        column.is_real = f"starts_with(c{index}, '{REAL}')" if index in texts else None
    return source


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        # A character beyond the basic plane is escaped as two halves.
        return (
            unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            if "_x" in value
            else value
        )
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, timedelta):
        hours, rest = divmod(abs(value), timedelta(hours=1))
        return f"{'-' if value.days < 0 else ''}{hours:02}{str(rest)[1:]}"
    if isinstance(value, int | float) and abs(value) < 1e18 and value == int(value):
        shown = cell.number_format or ""  # 7 shown as 007 is an id
        return str(int(Decimal(repr(value)))).zfill(len(shown) if not shown.strip("0") else 0)
    return str(value)
