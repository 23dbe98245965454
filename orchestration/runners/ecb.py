"""The European Central Bank's CSV files of reference rates, as published or as a spreadsheet saved them."""

import codecs
import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, datetime
from functools import cache

from orchestration.runners.download import MAX_BYTES
from orchestration.runners.sdk import RunnerError

BASE = "EUR"
_NO_RATE = ("", "N/A", "NA", "#N/A", "NAN", "NULL", "-")
_DATE_FORMATS = (
    "%Y-%m-%d",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%B %d, %Y",
    "%b %d, %Y",
)
_LAYOUT = "Give the ECB's CSV: a `Date` column and one for each currency, or the data portal's."

Rates = dict[tuple[date, str], float]
"""The price of one euro, by day and currency."""


def read_rates(content: bytes, origin: str) -> Rates:
    rates: Rates = {}
    header, separator, rows = _table(_text(content, origin), origin)
    for line, cells in rows:
        try:
            for day, currency, text in _observations(header, cells):
                if text.upper() in _NO_RATE:
                    continue
                key, rate = (_date(day), currency), _rate(text, currency, separator)
                if rates.setdefault(key, rate) != rate:
                    raise ValueError(f"There are two different rates for {currency} on {key[0]}.")
        except ValueError as error:
            fix = "Correct that line, or download the file again."
            raise RunnerError(str(error), place=f"{origin}:{line}", fix=fix) from None
    if not rates:
        raise RunnerError("The file holds no rates.", place=origin, fix=_LAYOUT)
    return rates


def _text(content: bytes, origin: str) -> str:
    if content.startswith(b"PK"):
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                named = [
                    item
                    for item in archive.infolist()
                    if re.fullmatch(r"(?i)(?!__MACOSX).*\.csv", item.filename)
                ]
                if len(named) != 1 or named[0].file_size > MAX_BYTES:
                    cause = f"The archive must hold one CSV file, of at most {MAX_BYTES // 2**20} MB."
                    raise RunnerError(cause, place=origin, fix=_LAYOUT)
                content = archive.read(named[0])
        except (zipfile.BadZipFile, zlib.error, EOFError):
            raise RunnerError("The archive is damaged.", place=origin, fix="Download it again.") from None
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def _table(text: str, origin: str) -> tuple[list[str], str, list[tuple[int, list[str]]]]:
    """The header, which may stand below a title; the separator; and each row with its line."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        try:
            for line, cells in rows:
                header = [cell.upper() for cell in cells]
                is_wide = "DATE" in header and any(re.fullmatch("[A-Z]{3}", name) for name in header)
                if is_wide or {"TIME_PERIOD", "CURRENCY", "OBS_VALUE"} <= set(header):
                    return header, separator, [(number, row) for number, row in rows if any(row)]
                if line > 20:
                    break
        except csv.Error:
            continue
    raise RunnerError(
        f"This is not a file of reference rates. It starts: {text[:60]!r}", place=origin, fix=_LAYOUT
    )


def _observations(header: list[str], cells: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each date, currency and rate in a row."""
    named = max(number for number, name in enumerate(header, start=1) if name)
    if len(cells) < named or any(cells[named:]):
        raise ValueError(f"The line has {len(cells)} values, and the header has {named} names.")
    if "OBS_VALUE" in header:
        row = dict(zip(header, cells, strict=False))
        if (base := row.get("CURRENCY_DENOM", BASE)) != BASE or row.get("FREQ", "D") not in ("D", "B"):
            raise ValueError(
                f"This is not a daily rate for one euro: its base is {base}, its FREQ {row.get('FREQ')}."
            )
        yield row["TIME_PERIOD"], row["CURRENCY"].upper(), row["OBS_VALUE"]
        return
    for name, cell in zip(header, cells, strict=False):
        if re.fullmatch("[A-Z]{3}", name):
            yield cells[header.index("DATE")], name, cell


@cache
def _date(text: str) -> date:
    for layout in _DATE_FORMATS:
        try:
            return datetime.strptime(re.sub(r"[ T]00:00(:00)?$", "", text), layout).date()
        except ValueError:
            continue
    raise ValueError(f"'{text}' is not a date such as 2026-07-14 or 14 July 2026.")


def _rate(text: str, currency: str, separator: str) -> float:
    """A comma is a decimal mark only where semicolons separate; elsewhere it might group thousands."""
    plain = text.replace(",", ".") if separator == ";" else text
    if not re.fullmatch(r"[0-9]*\.?[0-9]+([eE][-+]?[0-9]{1,2})?", plain) or not float(plain):
        raise ValueError(
            f"The rate of {currency} is '{text}', which is not a positive number such as 1.0845."
        )
    return float(plain)
