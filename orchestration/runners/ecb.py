"""The European Central Bank's files of reference rates, as published or as a spreadsheet saved them."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from typing import Any

import duckdb

from orchestration.errors import WeirError
from orchestration.landing.cells import Cells, read_cells, read_days
from orchestration.landing.notes import Note
from orchestration.landing.source import SettingNeeded
from orchestration.landing.spec import TableSpec
from orchestration.runners.download import MAX_BYTES
from orchestration.runners.sdk import RunnerError

BASE = "EUR"
_NO_RATE = ("", "N/A", "NA", "#N/A", "NAN", "NULL", "-")
_CURRENCY = re.compile("[A-Z]{3}")
_SERIES = re.compile(r"EXR\.(?P<freq>\w)\.(?P<currency>\w{3})\.(?P<base>\w{3})\.(?P<type>\w+)\.\w")
_LAYOUT = "Give the ECB's CSV: a `Date` column and one for each currency, or the data portal's."
_HINT = "Under the step's `read`, set {name} to {value}."
_DAYS = ("DATE", "TIME_PERIOD")
_NAMES = ("date", "time_period", "time period", "currency")

Rates = dict[tuple[date, str], float]
"""The price of one euro, by day and currency."""


def read_rates(
    content: bytes,
    origin: str,
    settings: dict[str, Any] | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> Rates:
    """Read a file of rates, or a ZIP archive of one. Any fault refuses the whole file.

    `settings` are those of landing's reader, and `say` is told what it guessed or left out.
    """
    spec = TableSpec.from_source("rates", {}, settings, "read") if settings else TableSpec("rates")
    table = _table(content, origin, replace(spec, key=_NAMES))
    header = _names(table)
    day_at = next(header.index(name) for name in _DAYS if name in header)
    days, notes = _days({cells[day_at] for cells in table.rows.values() if len(cells) > day_at}, origin, spec)
    no_rate = {*_NO_RATE, *(text.upper() for text in spec.null_values)}
    mark = spec.decimal or _mark(table, header)
    notes += [] if spec.decimal or mark == "," else _doubt_of_mark(table, header)
    rates: Rates = {}
    for line, cells in table.rows.items():
        try:
            for currency, text in _observations(header, cells):
                if text.upper() in no_rate:
                    continue
                if (day := days.get(cells[day_at])) is None:
                    raise ValueError(f"'{cells[day_at]}' is not a date such as 2026-07-14 or 14 July 2026.")
                rate = _rate(text, currency, mark if table.separator else None)
                if rates.setdefault((day, currency), rate) != rate:
                    raise ValueError(f"There are two different rates for {currency} on {day}.")
        except ValueError as error:
            fix = "Correct that line, or download the file again."
            if len(cells) < len(header):
                fix += f" If rows leave off their last fields: {_HINT.format(name='short_rows', value='pad')}"
            raise RunnerError(str(error), place=f"{origin}:{line}", fix=fix) from None
    if not rates:
        raise RunnerError("The file holds no rates.", place=origin, fix=_LAYOUT)
    if "OBS_VALUE" not in header:
        others = (own for own, name in zip(table.header, header, strict=True) if own and not _is_read(name))
        notes += [Note(f"left out the column '{name}', which names no currency") for name in others]
    for note in table.notes + notes:
        say(f"{origin}: {note.say(_HINT)}")
    return rates


def _unzipped(content: bytes, origin: str) -> tuple[bytes, str]:
    """The one CSV file of an archive, or the archive itself if it is a workbook, with the suffix to read it by."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if "xl/workbook.xml" in archive.namelist():
                return content, ".xlsx"
            named = [f for f in archive.infolist() if re.fullmatch(r"(?i)(?!__MACOSX).*\.csv", f.filename)]
            if len(named) != 1 or named[0].file_size > MAX_BYTES:
                cause = f"The archive must hold one CSV file, of at most {MAX_BYTES // 2**20} MB."
                raise RunnerError(cause, place=origin, fix=_LAYOUT)
            return archive.read(named[0]), ".csv"
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise RunnerError("The archive is damaged.", place=origin, fix="Download it again.") from None


def _names(table: Cells) -> list[str]:
    """The header in one spelling. The portal names a column of rates by its series' title and key."""
    names = (name.upper() for name in table.header)
    return [key[0] if (key := _SERIES.search(name)) else re.sub("[ .]", "_", name) for name in names]


def _has_rates(name: str) -> bool:
    return bool(_CURRENCY.fullmatch(name) or _SERIES.fullmatch(name))


def _is_read(name: str) -> bool:
    return name in _DAYS or _has_rates(name)


def _table(content: bytes, origin: str, spec: TableSpec) -> Cells:
    named = re.search(r"(?i)\.(jsonl?|ndjson|parquet)$", origin)
    suffix = named[0] if named else ".csv"
    if content.startswith(b"PK"):
        content, suffix = _unzipped(content, origin)
    try:
        table = read_cells(content, suffix, spec)
    except SettingNeeded as error:
        cause = f"This is not a file of reference rates that weir can read as it is. {error.cause}"
        raise RunnerError(cause, place=origin, fix=f"{_LAYOUT} {error.fix_with(_HINT)}") from None
    except WeirError as error:
        why = error.cause
    except duckdb.Error as error:
        why = str(error).partition("\n")[0]
    else:
        names = set(_names(table))
        is_long = "OBS_VALUE" in names and names & {"CURRENCY", "KEY", "SERIES_KEY"}
        if names.intersection(_DAYS) and (
            is_long or ("OBS_VALUE" not in names and any(map(_has_rates, names)))
        ):
            return table
        why = f"It starts: {(table.separator or ',').join(table.header)[:60]!r}"
    raise RunnerError(f"This is not a file of reference rates. {why}", place=origin, fix=_LAYOUT)


def _days(texts: set[str], origin: str, spec: TableSpec) -> tuple[dict[str, date | None], list[Note]]:
    """Read the days. With points, as in 06.07.2026, the day comes first."""
    dated = [text for text in texts if text[:1].isdigit()]
    has_points = all(re.match(r"\d{1,2}\. ?\d+\. ?\d{4}", text) for text in dated)
    order = spec.date_order or ("dmy" if has_points else None)
    try:
        return read_days("Date", sorted(texts), replace(spec, date_order=order))
    except SettingNeeded as error:
        cause = f"{error.cause} It is not a date such as 2026-07-14 or 14 July 2026."
        raise RunnerError(cause, place=origin, fix=error.fix_with(_HINT)) from None


def _observations(header: list[str], cells: list[str]) -> Iterator[tuple[str, str]]:
    """Each currency and rate in a row."""
    if len(cells) < len(header) or any(cells[len(header) :]):
        raise ValueError(f"The line has {len(cells)} values, and the header has {len(header)} names.")
    pairs = list(zip(header, cells, strict=False))
    if "OBS_VALUE" not in header:
        yield from ((_currency(name), cell) for name, cell in pairs if _has_rates(name))
        return
    row = dict(pairs)
    _require_daily(row.get("CURRENCY_DENOM", BASE), row.get("FREQ", "D"))
    yield (
        _currency((row.get("CURRENCY") or row.get("KEY") or row.get("SERIES_KEY", "")).upper()),
        row["OBS_VALUE"],
    )


def _currency(name: str) -> str:
    """The currency that a code or a series' key names."""
    if series := _SERIES.fullmatch(name):
        _require_daily(series["base"], series["freq"])
        if series["type"] != "SP00":
            raise ValueError(f"The series {name} is an index, and not a rate.")
        return series["currency"]
    if not _CURRENCY.fullmatch(name):
        raise ValueError(f"'{name}' is neither a currency nor a series of exchange rates.")
    return name


def _require_daily(base: str, frequency: str) -> None:
    if base != BASE or frequency not in ("D", "B"):
        raise ValueError(f"This is not a daily rate for one euro: its base is {base}, its FREQ {frequency}.")


def _mark(table: Cells, header: list[str]) -> str:
    """Choose the file's one decimal mark. Where commas also separate fields, 1,200 alone does not show it."""
    comma = r"\d+,\d+" if table.separator != "," else r"\d+,(\d{1,2}|\d{4,})"
    return "," if any(re.fullmatch(comma, rate) for rate in _rate_texts(table, header)) else "."


def _rate_texts(table: Cells, header: list[str]) -> Iterator[str]:
    columns = [index for index, name in enumerate(header) if name == "OBS_VALUE" or _has_rates(name)]
    return (cells[index] for cells in table.rows.values() for index in columns if index < len(cells))


def _doubt_of_mark(table: Cells, header: list[str]) -> list[Note]:
    """Note a file with semicolons in which every point could separate thousands."""
    pointed = [rate for rate in _rate_texts(table, header) if "." in rate] if table.separator == ";" else []
    if pointed and all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", rate) for rate in pointed):
        return [
            Note(
                f"took the point in '{pointed[0]}' for a decimal mark", "To confirm that", ("decimal", '"."')
            )
        ]
    return []


def _rate(text: str, currency: str, mark: str | None) -> float:
    """Read a rate, which never groups thousands. Without `mark`, it may be a number that the file stores as one."""
    point = re.escape(mark) if mark else r"(?:\.|,(?!\d{3}$))"
    plain = text.replace(",", ".")
    if not re.fullmatch(rf"[0-9]*{point}?[0-9]+([eE][-+]?[0-9]{{1,2}})?", text) or not float(plain):
        example = f"1{mark or '.'}0845"
        raise ValueError(
            f"The rate of {currency} is '{text}', which is not a positive number such as {example}."
        )
    return float(plain)
