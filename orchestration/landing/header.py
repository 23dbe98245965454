"""Where the table is in a sheet or a text file: below any title rows, above any footer."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from statistics import median_high

from orchestration.errors import WeirError
from orchestration.landing import limits
from orchestration.landing.source import PADDING, Record, SettingNeeded
from orchestration.landing.spec import TableSpec, fold

HEAD_ROWS = 100
"""How far down a header is looked for."""

TOTAL = re.compile(r"(?i)\s*((grand )?totals?|sum|summe|gesamt):?\s*")
_VALUE = re.compile(r"[-+(]?[0-9][0-9 .,:/T-]*\)?")
_HEADER_ROW = {"header_row": "the header's row number, or 0 if there is none"}


def extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    size = len(cells)
    while size and not cells[size - 1].strip(PADDING):
        size -= 1
    return size


def known_names(cells: Sequence[str], spec: TableSpec) -> int:
    """How many of the spec's columns a row names."""
    return len({fold(cell) for cell in cells} & {fold(name) for name in (*spec.required, *spec.rename)})


def find_header(rows: Sequence[Sequence[str]], spec: TableSpec) -> tuple[int, list[str], list[str]]:
    """Find the header in a file's first rows. Return how many rows to skip, its names, and notes for the user."""
    if spec.header_row == 0:
        if not spec.columns:
            raise WeirError(
                "header_row is 0, and no columns are declared.", fix="Declare them, in file order."
            )
        return 0, list(spec.columns), []
    filled = [index for index, cells in enumerate(rows) if extent(cells)]
    if not filled:
        raise WeirError("This file is empty: it has no header.", fix="Have it delivered again, or remove it.")
    if spec.header_row is not None and spec.header_row - 1 not in filled:
        raise SettingNeeded(f"header_row is {spec.header_row}, but that row is empty.", _HEADER_ROW)
    at = _locate(rows, filled, spec) if spec.header_row is None else spec.header_row - 1
    limits.require_columns(extent(rows[at]))
    has_title = spec.header_row is None and at != filled[0]
    notes = [f"took row {at + 1} for the header, and the rows above it for a title"] if has_title else []
    return at + 1, [cell.strip() for cell in rows[at][: extent(rows[at])]], notes


def _locate(rows: Sequence[Sequence[str]], filled: list[int], spec: TableSpec) -> int:
    best = max(filled, key=lambda index: known_names(rows[index], spec))
    named = known_names(rows[best], spec)
    if named > 1 or (named and not _has_values(rows[best])):
        return best
    width = median_high(extent(rows[index]) for index in filled[len(filled) // 2 :])
    at = next((index for index in filled if not _is_title(rows[index], width)), filled[0])
    if not _has_values(rows[at]):
        return at
    if at != filled[0]:
        above = filled[filled.index(at) - 1]
        if extent(rows[above]) >= width and not _has_values(rows[above]):
            return above
    elif not _is_like_next(rows, filled):
        return at
    raise SettingNeeded(f"No header was found: row {at + 1} looks like data.", _HEADER_ROW)


def _is_title(cells: Sequence[str], width: int) -> bool:
    count = sum(1 for cell in cells if cell.strip())
    return count * 2 <= width or (count <= 2 and extent(cells) < width)


def _has_values(cells: Sequence[str]) -> bool:
    return any(_VALUE.fullmatch(cell.strip()) for cell in cells)


def _is_like_next(rows: Sequence[Sequence[str]], filled: list[int]) -> bool:
    """Whether the first row has numbers just where the second has. Years and months may be names."""
    first, *rest = ([cell.strip() for cell in rows[index]] for index in filled[:2])
    values = [cell for cell in first if _VALUE.fullmatch(cell)]
    if not rest or (len(values) > 1 and all(re.match(r"(19|20)\d\d(\D|$)", cell) for cell in values)):
        return False
    return all(
        bool(_VALUE.fullmatch(a)) == bool(_VALUE.fullmatch(b)) for a, b in zip(first, rest[0], strict=False)
    )


def is_total(cells: Sequence[str]) -> bool:
    """Whether a last row is a sum of those above: it says so, and its other cells are numbers or empty."""
    first, *rest = [cell.strip() for cell in cells if cell.strip()] or [""]
    return bool(TOTAL.fullmatch(first) and rest) and all(_VALUE.fullmatch(cell) for cell in rest)


def body(records: Iterable[Record], spec: TableSpec, separator: str) -> Iterator[Record]:
    """The rows below the header, without empty ones and the footer. A totals row is marked malformed."""
    held: deque[Record] = deque()
    for record in records:
        if record[2] or extent(record[0]):
            held.append(record)
            if len(held) > spec.footer_rows + 1:
                yield held.popleft()
    if len(held) > spec.footer_rows:
        cells, raw, problem = held[0]
        if is_total(cells):
            raw, problem = (
                raw or separator.join(cells),
                "looks like a totals row (footer_rows: 1 leaves it out)",
            )
        yield cells, raw, problem
