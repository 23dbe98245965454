"""The European Central Bank's CSV files of reference rates, as published or as a spreadsheet saved them."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, time

from orchestration.errors import WeirError
from orchestration.landing.cells import Cells, read_cells, read_times
from orchestration.landing.spec import TableSpec
from orchestration.runners.download import MAX_BYTES
from orchestration.runners.sdk import RunnerError

BASE = "EUR"
_NO_RATE = ("", "N/A", "NA", "#N/A", "NAN", "NULL", "-")
_CURRENCY = re.compile("[A-Z]{3}")
_LAYOUT = "Give the ECB's CSV: a `Date` column and one for each currency, or the data portal's."

Rates = dict[tuple[date, str], float]
"""The price of one euro, by day and currency."""


def read_rates(content: bytes, origin: str) -> Rates:
    """Read a CSV file, or a ZIP archive of one. Any fault refuses the whole file."""
    table = _table(_unzipped(content, origin) if content.startswith(b"PK") else content, origin)
    header = [name.upper() for name in table.header]
    day_at = header.index("TIME_PERIOD" if "OBS_VALUE" in header else "DATE")
    days = _days({cells[day_at] for cells in table.rows.values() if len(cells) > day_at}, origin)
    rates: Rates = {}
    for line, cells in table.rows.items():
        try:
            for currency, text in _observations(header, cells):
                if text.upper() in _NO_RATE:
                    continue
                if (day := days.get(cells[day_at])) is None:
                    raise ValueError(f"'{cells[day_at]}' is not a date such as 2026-07-14 or 14 July 2026.")
                rate = _rate(text, currency, table.separator)
                if rates.setdefault((day, currency), rate) != rate:
                    raise ValueError(f"There are two different rates for {currency} on {day}.")
        except ValueError as error:
            fix = "Correct that line, or download the file again."
            raise RunnerError(str(error), place=f"{origin}:{line}", fix=fix) from None
    if not rates:
        raise RunnerError("The file holds no rates.", place=origin, fix=_LAYOUT)
    return rates


def _unzipped(content: bytes, origin: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            named = [f for f in archive.infolist() if re.fullmatch(r"(?i)(?!__MACOSX).*\.csv", f.filename)]
            if len(named) != 1 or named[0].file_size > MAX_BYTES:
                cause = f"The archive must hold one CSV file, of at most {MAX_BYTES // 2**20} MB."
                raise RunnerError(cause, place=origin, fix=_LAYOUT)
            return archive.read(named[0])
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise RunnerError("The archive is damaged.", place=origin, fix="Download it again.") from None


def _table(content: bytes, origin: str) -> Cells:
    try:
        table = read_cells(content, TableSpec("rates", key=("date", "time_period", "currency")))
    except WeirError as error:
        why = error.cause
    else:
        names = {name.upper() for name in table.header}
        is_wide = "DATE" in names and "OBS_VALUE" not in names and any(map(_CURRENCY.fullmatch, names))
        if is_wide or {"TIME_PERIOD", "CURRENCY", "OBS_VALUE"} <= names:
            return table
        why = f"It starts: {content[:60].decode(errors='replace')!r}"
    raise RunnerError(f"This is not a file of reference rates. {why}", place=origin, fix=_LAYOUT)


def _days(texts: set[str], origin: str) -> dict[str, date]:
    """The texts that are dates. With points, as in 06.07.2026, the day comes first."""
    has_points = all(re.match(r"\d+\.\d+\.\d{4}", text) for text in texts if text)
    try:
        times = read_times(
            "Date", sorted(texts), TableSpec("rates", date_order="dmy" if has_points else None)
        )
    except WeirError as error:
        cause = f"{error.cause} It is not a date such as 2026-07-14 or 14 July 2026."
        raise RunnerError(
            cause, place=origin, fix="Write the dates so, or download the file again."
        ) from None
    return {text: moment.date() for text, moment in times.items() if moment and moment.time() == time()}


def _observations(header: list[str], cells: list[str]) -> Iterator[tuple[str, str]]:
    """Each currency and rate in a row."""
    if len(cells) < len(header) or any(cells[len(header) :]):
        raise ValueError(f"The line has {len(cells)} values, and the header has {len(header)} names.")
    pairs = list(zip(header, cells, strict=False))
    if "OBS_VALUE" not in header:
        yield from ((name, cell) for name, cell in pairs if _CURRENCY.fullmatch(name))
        return
    row = dict(pairs)
    if (base := row.get("CURRENCY_DENOM", BASE)) != BASE or row.get("FREQ", "D") not in ("D", "B"):
        raise ValueError(
            f"This is not a daily rate for one euro: its base is {base}, its FREQ {row.get('FREQ')}."
        )
    yield row["CURRENCY"].upper(), row["OBS_VALUE"]


def _rate(text: str, currency: str, separator: str) -> float:
    """Read a rate, which never groups thousands. A comma is a decimal mark only where semicolons separate."""
    plain = text.replace(",", ".") if separator == ";" else text
    if not re.fullmatch(r"[0-9]*\.?[0-9]+([eE][-+]?[0-9]{1,2})?", plain) or not float(plain):
        raise ValueError(
            f"The rate of {currency} is '{text}', which is not a positive number such as 1.0845."
        )
    return float(plain)
