"""CSV and its relatives. DuckDB reads a regular file; Python's csv module takes over for an irregular one."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from orchestration.errors import WeirError
from orchestration.landing import limits
from orchestration.landing.header import HEAD_ROWS, body, extent, find_header, is_total, known_names
from orchestration.landing.source import Column, RawFile, Record, joined, read_csv, spool, tidied, truncated
from orchestration.landing.spec import TableSpec
from orchestration.landing.text import TextFile, survey

_SEPARATORS = ",;\t|"


def open_delimited(path: Path, spec: TableSpec, scratch: Path) -> RawFile:
    text = survey(path, spec.encoding, scratch)
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    lines = _first_lines(text, HEAD_ROWS + (spec.header_row or 0))
    announced = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
    if announced:
        lines[0] = "\n"
    separator = spec.separator or (announced[1] if announced else _find_separator(lines, spec, path))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    parsed = [(cells, reader.line_num) for cells in reader]
    skip, header, notes = find_header([cells for cells, _ in parsed], spec)
    skipped_lines = parsed[skip - 1][1] if skip else 0
    if (
        lines
        and not text.ends_a_line
        and len(lines) == skipped_lines
        and known_names(header, spec) < len(spec.columns)
    ):
        raise truncated("it ends within its header")

    def records() -> Iterator[Record]:
        with text.open() as stream:
            rows = _records(islice(stream, skipped_lines, None), separator, len(header), skipped_lines, spec)
            yield from body(rows, spec, separator)

    def tolerantly() -> RawFile:
        source = spool(header, records(), scratch / "rows.csv", spec, separator)
        source.separator, source.notes = separator, text.notes + notes
        return source

    last_line = text.tail.decode(errors="ignore").rstrip(" \r\n" + separator).rpartition("\n")[2]
    if skipped_lines != skip or spec.footer_rows or is_total(last_line.replace('"', "").split(separator)):
        return tolerantly()
    source = _natively(text, header, separator, skip, spec)
    source.notes, source.fallback = text.notes + notes, tolerantly
    source.has_rows = lambda rows: rows == text.lines - skip or rows == sum(not r[2] for r in records())
    return source


def _natively(text: TextFile, header: list[str], separator: str, skip: int, spec: TableSpec) -> RawFile:
    names = [f"c{index}" for index in range(len(header))]
    spaces = text.spaces or (text.tabs and separator != "\t")
    cells = [tidied(name, spec, spaces=spaces, accents=not text.ascii) for name in names]
    scan = read_csv(text.path, names, separator, f"skip={skip}, {text.compression}")
    filled = f"coalesce({', '.join(cells)}) is not null"
    return RawFile(
        f"(select *, row_number() over () as _row from {scan} where {filled})",
        [Column(name, cell) for name, cell in zip(header, cells, strict=True)],
        raw=joined(len(header), separator),
        separator=separator,
    )


def _first_lines(text: TextFile, count: int) -> list[str]:
    lines: list[str] = []
    size = 0
    with text.open() as stream:
        while (
            len(lines) < count
            and size < limits.LINE_BYTES
            and (line := stream.readline(limits.LINE_BYTES + 3))
        ):
            limits.require_line(len(line.rstrip("\r\n")))
            lines.append(line)
            size += len(line)
    return lines


def _find_separator(lines: list[str], spec: TableSpec, path: Path) -> str:
    """Choose the separator that shows the declared columns, or else splits the most rows into equally many cells."""
    usual = "\t" if re.search(r"(?i)\.(tsv|tab)(\.gz)?$", path.name) else ","

    def merit(separator: str) -> tuple[int, int, bool, int]:
        rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if extent(row)]
        widths = Counter(map(len, rows))
        width = max(widths, key=lambda size: (widths[size], size), default=0)
        if rows and len(rows[0]) > 1 and width == 1:
            width = len(rows[0])
        named = max((known_names(row, spec) for row in rows), default=0)
        return named, widths[width] if width > 1 else 0, separator == usual, width

    return max(_SEPARATORS, key=merit)


def _records(
    lines: Iterable[str], separator: str, width: int, above: int, spec: TableSpec
) -> Iterator[Record]:
    taken: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=spec.trim, strict=True)
    while True:
        taken.clear()
        start, problem = above + reader.line_num + 1, ""
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "expected after" not in str(error):
                raise WeirError(
                    f"This file is truncated or damaged: the quote opened on line {start} is never closed.",
                    fix="Close the quote, or have the file delivered again.",
                ) from None
            cells, problem = _without_padding("".join(taken), separator)
        if not problem and len(cells) != width and (filled := extent(cells)):
            if len(cells) < width and not taken[-1].endswith(("\n", "\r")) and not spec.footer_rows:
                raise truncated(f"its last line, {start}, stops after {len(cells)} of {width} fields")
            if len(cells) < width or filled > width:
                problem = f"has {len(cells)} fields where the header has {width}"
        yield cells, "".join(taken).rstrip("\r\n") if problem else "", problem and f"line {start} {problem}"


def _without_padding(raw: str, separator: str) -> tuple[list[str], str]:
    """Parse a row again without the spaces after its closing quotes. Any other text there makes it malformed."""
    tight = re.sub(rf'" +(?={re.escape(separator)}|\r|\n|$)', '"', raw)
    try:
        return next(csv.reader([tight], delimiter=separator, skipinitialspace=True, strict=True)), ""
    except csv.Error:
        return [], "has text after a closing quote"
