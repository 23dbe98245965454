"""Where the table is in a sheet or a text file: below any title rows, above any footer."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from statistics import median_high

from orchestration.errors import WeirError
from orchestration.landing import limits, shapes
from orchestration.landing.notes import UNCERTAIN_READING, Note
from orchestration.landing.source import PADDING, Record, SettingNeeded
from orchestration.landing.spec import TableSpec, fold

HEAD_ROWS = 100
"""How far down a header is looked for."""

Row = Sequence[str]
_NUMBER = r"(?:\d[\d .,'’\u00a0]*|[.,]\d+)(?:[eE][-+]?\d+)?"
_KINDS = {
    "missing": r"(?i:#?n/?a|nan|null|none|-+|\?|)",
    "year": r"(?:19|20)\d\d",
    "date": rf"{shapes.ANY_DATE}|(?:19|20)\d\d[-/]\d\d(?:\d\d)?|{shapes.MONTH_NAME}[- ]\d\d(?:\d\d)?",
    "time": shapes.CLOCK,
    "number": rf"[-+−(]?{_NUMBER}[-)]?|[-+(]?\d[\d .,:/T-]*\)?",
    "amount": rf"[-+−(]?(?:[$€£] ?-?{_NUMBER}|{_NUMBER} ?[%$€£])\)?",
    "boolean": "(?i:true|false)",
}
_IDENTIFIER = (
    r"https?://\S+|^\S+@\S+\.\w+$|[\da-fA-F]{8}-[\da-fA-F-]{27}|0x[\da-fA-F]+|(?:^[-+])?\d+(?:[.,]\d+)*"
)
_USUAL_NAME = re.compile(
    r"(?i)[^\W\d]_[^\W\d]|name|(?<![^\W_])(?:id|nr|key|code|type|kind|status|state|label|title|text|notes?|value"
    r"|description|category|city|country|region|address|e-?mail|date|period|unit|nom|nombre|nome|naam|nazwa)\b"
)
_WORDS = ("text", "missing")
_ROWS_BELOW = 20
_HEADER_ROW = ("header_row", "N, the header's row number, or 0 if there is none")


def extent(cells: Row) -> int:
    """The number of cells up to the last that is filled."""
    size = len(cells)
    while size and not cells[size - 1].strip(PADDING):
        size -= 1
    return size


def known_names(cells: Row, spec: TableSpec) -> int:
    """How many of the spec's columns a row names."""
    return len(spec.known_names.intersection(map(fold, cells))) if spec.known_names else 0


def find_header(rows: Sequence[Row], spec: TableSpec) -> tuple[int, list[str], list[Note]]:
    """Find the header in a file's first rows. Return how many rows to skip, its names, and notes for the user."""
    filled = [index for index, cells in enumerate(rows) if extent(cells)]
    if spec.header_row == 0:
        return 0, *_declared_names(len(rows[filled[0]]) if filled else None, spec)
    if not filled:
        raise WeirError("This file is empty: it has no header.", fix="Have it delivered again, or remove it.")
    if spec.header_row is not None and spec.header_row - 1 not in filled:
        raise _unsure(f"header_row is {spec.header_row}, but that row is empty.")
    notes = []
    if spec.header_row is not None:
        at = spec.header_row - 1
    else:
        head = _Head(rows, filled)
        named = head.naming(spec)
        at = head.locate() if named is None else named
        if at != filled[0]:
            notes.append(
                Note(
                    f"took row {at + 1} for the header, and the rows above it for a title",
                    setting=_HEADER_ROW,
                )
            )
        if named is None and (doubt := head.doubt(at)):
            said = f"took row {at + 1} for the header, though {doubt}"
            notes.append(Note(said, "To confirm or correct that", _HEADER_ROW, UNCERTAIN_READING))
    limits.require_columns(extent(rows[at]))
    return at + 1, [cell.strip() for cell in rows[at][: extent(rows[at])]], notes


def _declared_names(width: int | None, spec: TableSpec) -> tuple[list[str], list[Note]]:
    """Name the columns of a file without a header. A transform's last fields may be ones that it computes."""
    if not spec.expected and not spec.columns:
        raise WeirError("header_row is 0, and no columns are declared.", fix="Declare them, in file order.")
    if not spec.expected or width == len(spec.columns) != len(spec.expected):
        names = list(spec.columns)
    else:
        names = list(spec.expected)[: None if spec.short_rows == "pad" else width]
    is_guess = len(names) < len(spec.expected)
    return names, [Note(f"took its columns to be {', '.join(names)}")] if is_guess else []


def _unsure(cause: str) -> SettingNeeded:
    return SettingNeeded(cause, dict([_HEADER_ROW]))


@lru_cache(maxsize=4096)
def _kind(cell: str) -> str:
    text = cell.strip()
    has_shape = len(text) < 60 and (len(text) < 6 or re.search(r"\d", text))
    found = (kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, text))
    return next(found, "text") if has_shape else "text"


def has_values(cells: Row) -> bool:
    """Whether a row has a number, a date or the like."""
    return any(_kind(cell) not in _WORDS for cell in cells)


def _form(cell: str) -> str | None:
    """What identifiers of one sort have in common, as INV001 and INV002 do. None for a word."""
    form = re.sub(_IDENTIFIER, "0", cell.strip())
    return form if "0" in form else None


def _style(word: str) -> tuple[bool, bool]:
    """Whether a word starts in lower case, and whether it has a digit."""
    return word[:1].islower(), any(map(str.isdigit, word))


def _count(cells: Row) -> int:
    return sum(1 for cell in cells if cell.strip())


def _is_one_of(cell: str, below: list[str]) -> bool:
    """Whether a cell is the usual word of its column, or an identifier of the same sort as all the others."""
    if not (cell.strip() and below):
        return False
    return below.count(cell) * 2 >= len(below) or set(map(_form, below)) == {_form(cell)} != {None}


class _Head:
    """A file's first rows. A header is told from data by being unlike the rows below it."""

    def __init__(self, rows: Sequence[Row], filled: list[int]) -> None:
        self.rows, self.filled = rows, filled
        self.width = median_high(extent(rows[index]) for index in filled[len(filled) // 2 :])

    def naming(self, spec: TableSpec) -> int | None:
        """Find the row that names the spec's columns."""
        named = {index: known_names(self.rows[index], spec) for index in self.filled}
        if max(named.values()) > 1:
            return max(named, key=named.__getitem__)
        # One name may be a title, or a value in the data.
        best = max(named, key=lambda index: (named[index], not self._is_title(index)))
        is_first = all(self._is_title(index) or index + 1 not in named for index in named if index < best)
        is_whole = not self._is_title(best) or not any(
            self._stands_out(index) for index in named if index > best
        )
        return best if named[best] and is_first and is_whole and not has_values(self.rows[best]) else None

    def locate(self) -> int:
        at = next((index for index in self.filled if not self._is_title(index)), self.filled[0])
        at = self._past_preamble(at)
        is_data = self._is_data(at)
        if is_data or not self._differs(at):
            above = self._block_above(at)
            rivals = [index for index in above if not self._is_caption(index)]
            if rivals and self._heads_the_rest(rivals[0], at, is_data):
                return rivals[0]
            if rivals and not is_data:
                raise _unsure(f"The header could be row {rivals[0] + 1} or row {at + 1}.")
        if is_data or (at != self.filled[0] and self.has_numbers(at)):
            raise _unsure(f"No header was found: row {at + 1} looks like data.")
        return at

    def doubt(self, at: int) -> str | None:
        """Say why a row that passes for the header may yet be data."""
        if self.has_numbers(at):
            return "it has numbers in it"
        return None if self._differs(at) or self._has_names(at) else "it looks like the rows under it"

    def _has_names(self, at: int) -> bool:
        """Whether a row of words has one that is usual in headers, or is written unlike all those under it."""
        below = self._below(at)
        for index, cell in enumerate(self.rows[at]):
            words = [row[index].strip() for row in below if index < len(row) and row[index].strip()]
            if _USUAL_NAME.search(cell) and not any(map(_USUAL_NAME.search, words)):
                return True
            styles = set(map(_style, words))
            if len(styles) == 1 and _kind(cell) != "missing" and _style(cell.strip()) not in styles:
                return True
        return not below

    def has_numbers(self, at: int) -> bool:
        """Whether a row has values that, unlike years and months, are seldom the names of columns."""
        return any(_kind(cell) == "number" for cell in self.rows[at])

    def _is_title(self, at: int) -> bool:
        count = _count(self.rows[at])
        return count * 2 <= self.width or (count <= 2 and extent(self.rows[at]) < self.width)

    def _is_caption(self, at: int) -> bool:
        """Whether a title row could not be a header: one cell, or a label with its value."""
        cells = self.rows[at]
        is_alone = _count(cells) == 1 and extent(cells) < self.width
        return is_alone or has_values(cells) or any(":" in cell for cell in cells)

    def _block_above(self, at: int) -> range:
        start = at
        while start - 1 in self.filled:
            start -= 1
        return range(start, at)

    def _block_size(self, at: int) -> int:
        return next(size for size in range(len(self.rows) + 1) if at + size not in self.filled)

    def _heads_the_rest(self, top: int, at: int, is_data: bool) -> bool:
        """Whether a sparse row is the header: some of its columns have no name, or later rows grow wider."""
        cells = self.rows[top]
        if top == at - 1 and extent(cells) >= self.width:
            return is_data or all(cell.strip() for cell in cells[1 : extent(cells)])
        widths = {extent(self.rows[index]) for index in range(top, at)}
        return is_data and at - top > 1 and len(widths) == 1 and not has_values(self.rows[top + 1])

    def _past_preamble(self, at: int) -> int:
        """Skip comments and lines such as `Account,1234`, which are too wide to pass for a title."""
        later = (index for index in self.filled if at < index <= at + _ROWS_BELOW and self._stands_out(index))
        if (other := next(later, None)) is None or self.rows[other] == self.rows[at]:
            return at
        follows_gap = other - 1 not in self.filled and self._block_size(other) > self._block_size(at)
        is_wider = all(extent(self.rows[index]) < extent(self.rows[other]) for index in range(at, other))
        are_comments = all(re.match(r"# ?\w", self.rows[i][0]) for i in self.filled if at <= i < other)
        if are_comments and extent(self.rows[at]) != extent(self.rows[other]):
            return other
        if has_values(self.rows[at]) and (follows_gap or is_wider):
            return other
        if follows_gap or self.has_numbers(at):
            raise _unsure(f"The header could be row {at + 1} or row {other + 1}.")
        return at

    def _stands_out(self, at: int) -> bool:
        """Whether a row is all words, above columns of values."""
        return not (self._is_title(at) or has_values(self.rows[at])) and self._differs(at)

    def _below(self, at: int) -> list[Row]:
        below = (self.rows[index] for index in self.filled if index > at)
        return [cells for cells in below if cells != self.rows[at]][:_ROWS_BELOW]

    def _kinds(self, at: int) -> list[tuple[str, str | None]]:
        """The kind of each cell of a row, and the usual kind of those below it."""
        below, pairs = self._below(at), []
        for index, cell in enumerate(self.rows[at]):
            kinds = Counter(_kind(cells[index]) for cells in below if index < len(cells))
            del kinds["missing"]
            pairs.append((_kind(cell), max(kinds, key=kinds.__getitem__, default=None)))
        return pairs

    def _differs(self, at: int) -> bool:
        return any(
            usual and own not in ("missing", usual) and {own, usual} != {"year", "number"}
            for own, usual in self._kinds(at)
        )

    def _is_data(self, at: int) -> bool:
        cells, below = self.rows[at], self._below(at)
        values = [(own, usual) for own, usual in self._kinds(at) if own not in _WORDS]
        if not values:
            return not self._differs(at) and any(
                _is_one_of(cell, [row[i] if i < len(row) else "" for row in below])
                for i, cell in enumerate(cells)
            )
        if ("date", "date") in values:
            return True
        if len(values) > 1 and all(own == "year" for own, _ in values):
            return all(usual == "year" for _, usual in values)
        has_unnamed_index = bool(below) and not cells[0].strip() and all(row[0].strip() for row in below)
        return not (self._differs(at) or has_unnamed_index)


def body(records: Iterable[Record], spec: TableSpec) -> Iterator[Record]:
    """The rows below the header, without empty ones and the footer."""
    held: deque[Record] = deque()
    for record in records:
        if record[2] or extent(record[0]):
            held.append(record)
            if len(held) > spec.footer_rows:
                yield held.popleft()
