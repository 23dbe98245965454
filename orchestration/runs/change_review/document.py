"""A review as blocks of text, so that the terminal, Markdown and the page all say the same."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


class Data(str):
    """A name or a value from the user's project, which must be shown as text and never read as markup."""


Line = list[str]
"""Parts that are shown with nothing between them. Each is weir's own words, or `Data`."""


@dataclass
class Paragraph:
    line: Line
    tone: str = ""
    """`fail`, `warn` or `muted`."""


@dataclass
class Items:
    lines: list[Line]


@dataclass
class Grid:
    header: list[str]
    rows: list[list[Line]]
    numeric: Sequence[int] = ()
    """The columns that are set to the right."""


@dataclass
class SampleRows:
    """Rows that differ, as a table and as lines."""

    grid: Grid
    lines: list[str]


@dataclass
class Patch:
    lines: list[str]


Block = Paragraph | Items | Grid | SampleRows | Patch


@dataclass
class Section:
    title: Line
    blocks: list[Block] = field(default_factory=list)
    model: str | None = None
    """The model whose details it holds."""


@dataclass
class Document:
    headline: Paragraph
    summary: list[Section]
    details: list[Section]


def listed(names: Sequence[str], most: int) -> Line:
    """Write names with commas between them, and count those that are left out."""
    shown = joined([Data(name)] for name in names[:most])
    return shown + [f" and {len(names) - most} more"] * (len(names) > most)


def joined(lines: Iterable[Line], separator: str = ", ") -> Line:
    return [part for line in lines for part in (separator, *line)][1:]


def items(lines: list[Line], most: int) -> list[Block]:
    return [Items(lines[:most]), *_left_out(len(lines), most)] if lines else []


def grid(header: list[str], rows: list[list[Line]], numeric: Sequence[int], most: int) -> list[Block]:
    """Make a table of the first rows, without the columns in which they have nothing."""
    kept = [n for n in range(len(header)) if any("".join(row[n]) for row in rows[:most])]
    cells = [[row[n] for n in kept] for row in rows[:most]]
    table = Grid([header[n] for n in kept], cells, [at for at, n in enumerate(kept) if n in numeric])
    return [table, *_left_out(len(rows), most)] if rows else []


def _left_out(count: int, most: int) -> list[Block]:
    return [Paragraph([f"... and {count - most} more."], "muted")] if count > most else []
