"""CSV and its relatives. DuckDB reads a regular file; Python's csv module takes over for an irregular one."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from orchestration.errors import WeirError
from orchestration.landing import limits
from orchestration.landing.header import HEAD_ROWS, body, extent, find_header, known_names
from orchestration.landing.notes import UNCERTAIN_READING, Note
from orchestration.landing.source import (
    LAST_ROWS,
    Column,
    CsvScan,
    RawFile,
    Record,
    SettingNeeded,
    joined,
    spool,
    tidied,
    truncated,
)
from orchestration.landing.spec import TableSpec, fold
from orchestration.landing.text import TextFile, survey
from orchestration.landing.totals import LABEL, count_labels, has_label

_SEPARATORS = ",;\t|"
_PAD = ("short_rows", "pad")


def open_delimited(path: Path, spec: TableSpec, scratch: Path) -> RawFile:
    text = survey(path, spec, scratch)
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
    if lines and not text.ends_a_line and len(lines) == skipped_lines and _is_cut(header[-1], spec):
        raise truncated("it ends within its header")
    notes = text.notes + notes

    def records() -> Iterator[Record]:
        with text.open() as stream:
            rows = _Rows(separator, len(header), spec, notes)
            yield from body(rows.read(islice(stream, skipped_lines, None), skipped_lines), spec)

    def tolerantly() -> RawFile:
        source = spool(header, records(), scratch / "rows.csv", spec, separator)
        source.separator, source.notes = separator, notes
        return source

    if skipped_lines != skip or spec.footer_rows:
        return tolerantly()
    source = _natively(text, header, separator, skip, spec)
    source.notes, source.fallback = notes, tolerantly
    source.most_rows = text.lines
    source.has_rows = lambda rows: rows == text.lines - skip or rows == sum(not r[2] for r in records())
    outer = "".join(lines[skip : skip + LAST_ROWS]).encode() + b"\n" + text.tail
    if text.labels <= count_labels("".join(lines[:skip]).encode()) and not has_label(outer):
        source.search_for_totals = ""
    unread = min(text.lines - len(lines), LAST_ROWS)
    ending = text.tail.decode(errors="ignore").splitlines()[1:][-unread:] if unread > 0 else []
    rows = [*(cells for cells, _ in parsed[skip:]), *csv.reader(ending, delimiter=separator)]
    source.ends = list(filter(extent, rows))
    return source


def _is_cut(name: str, spec: TableSpec) -> bool:
    """Whether a header's last name is only the start of a declared one."""
    declared = set(map(fold, spec.columns))
    return fold(name) not in declared and any(column.startswith(fold(name)) for column in declared)


def _natively(text: TextFile, header: list[str], separator: str, skip: int, spec: TableSpec) -> RawFile:
    names = [f"c{index}" for index in range(len(header))]
    spaces = text.spaces or (text.tabs and separator != "\t")
    cells = [tidied(name, spec, spaces=spaces, accents=bool(text.sample)) for name in names]
    filled = f"coalesce({', '.join(cells)}) is not null"
    scan = CsvScan(len(header), separator, f"skip={skip}, {text.compression}", filled)
    return RawFile(
        scan.rows(text.path),
        [Column(name, cell) for name, cell in zip(header, cells, strict=True)],
        raw=joined(len(header), separator),
        separator=separator,
        csv=(text.path, scan),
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

    content = "".join(lines)
    # One that the text lacks leaves each line whole, which helps only if a column's name has a separator in it.
    is_in_a_name = not set(_SEPARATORS).isdisjoint("".join(spec.known_names))
    possible = [each for each in _SEPARATORS if each in content or each == usual or is_in_a_name]
    return max(possible, key=merit) if len(possible) > 1 else usual


class _Rows:
    """Splits the lines below the header into records, and adds to `notes` what looks amiss in them."""

    def __init__(self, separator: str, width: int, spec: TableSpec, notes: list[Note]) -> None:
        self.separator, self.width, self.spec, self.notes = separator, width, spec, notes
        self._noted: set[str] = set()

    def read(self, lines: Iterable[str], above: int) -> Iterator[Record]:
        taken: list[str] = []

        def remembered() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        separator, width = self.separator, self.width
        reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=self.spec.trim, strict=True)
        cells: list[str] = []
        while True:
            taken.clear()
            start, problem, before = above + reader.line_num + 1, "", cells
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                if "expected after" not in str(error):
                    raise WeirError(
                        f"The quote opened on line {start} is never closed: it is a stray, or the file is cut.",
                        fix="Close or remove the quote, or have the file delivered again.",
                    ) from None
                cells, problem = _without_padding("".join(taken), separator)
            if len(taken) > 1 and not problem:
                self._check_quote(taken, start)
            if not problem and len(cells) != width and (filled := extent(cells)):
                if len(cells) < width:
                    problem = self._short(cells, before, taken[-1], start)
                elif filled > width:
                    problem = f"has {len(cells)} fields where the header has {width}"
            yield (
                cells,
                "".join(taken).rstrip("\r\n") if problem else "",
                problem and f"line {start} {problem}",
            )

    def _note(self, topic: str, note: Note) -> None:
        """Keep the first note on each topic. A file may be read more than once."""
        if topic not in self._noted and note not in self.notes:
            self.notes.append(note)
        self._noted.add(topic)

    def _short(self, cells: list[str], before: list[str], line: str, number: int) -> str:
        """Say what is wrong with a row that has too few fields, if anything is."""
        fields = f"{len(cells)} {'field' if len(cells) == 1 else 'fields'} where the header has {self.width}"
        is_usual = "short" in self._noted or not extent(before)
        is_footer = self.spec.footer_rows or any(re.fullmatch(LABEL, cell) for cell in (*before, *cells))
        if not (line.endswith(("\n", "\r", '"')) or is_usual or is_footer):
            doubt = f"its last line, {number}, has {fields} and no line end, so it may be truncated"
            if self.spec.short_rows != "pad":
                raise SettingNeeded(
                    f"This file is refused: {doubt}. If it is, have it delivered again.", dict([_PAD])
                )
            self._note("cut", Note(doubt, check=UNCERTAIN_READING))
        if self.spec.short_rows == "pad" or self.spec.footer_rows:
            self._noted.add("short")
        else:
            self._note(
                "short", Note(f"line {number} has {fields}", "If rows leave off their last fields", _PAD)
            )
        return "" if self.spec.short_rows == "pad" else f"has {fields} (short_rows: pad reads such rows)"

    def _check_quote(self, lines: list[str], number: int) -> None:
        """Note a quoted field over several lines that mostly look like rows, as two ditto marks make."""
        # In prose a space follows each comma.
        between = re.escape(self.separator) + ("" if f'{self.separator} "' in lines[0] else "(?! )")
        like_rows = [
            len(re.findall(between, line)) >= max(self.width - 1, 1) for line in lines if line.strip()
        ]
        if sum(like_rows) > max(len(like_rows) / 2, 1):
            said = (
                f"a quote joins lines {number} to {number + len(lines) - 1} into one row, though they look "
                "like rows. If it is a ditto or an inch mark, double it and put its field in quotes"
            )
            self._note("quote", Note(said, check=UNCERTAIN_READING))


def _without_padding(raw: str, separator: str) -> tuple[list[str], str]:
    """Parse a row again without the spaces after its closing quotes. Any other text there makes it malformed."""
    tight = re.sub(rf'" +(?={re.escape(separator)}|\r|\n|$)', '"', raw)
    try:
        return next(csv.reader([tight], delimiter=separator, skipinitialspace=True, strict=True)), ""
    except csv.Error:
        return [], "has text after a closing quote"
