"""A file as SQL, before its values are typed. Every format's reader gives one."""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestration.errors import WeirError
from orchestration.landing import limits
from orchestration.landing.notes import Note
from orchestration.landing.spec import TableSpec
from orchestration.sql import literal, path_literal

PADDING = " \t\u00a0"
REAL = "\ufdd0"
"""Put before a number that the file stores as one, while it travels as text. Unicode keeps it for such use."""


@dataclass
class Column:
    header: str
    sql: str
    """The value, over `RawFile.relation`."""
    type: str = "VARCHAR"
    """The type of `sql`."""
    stored: str | None = None
    """The type that the file itself gives the column. None in a format without types."""
    has_fractions: bool = False
    """It holds real numbers and no text. `sql` writes them with a point, whatever the sender's habit."""
    is_real: str | None = None
    """In a column of both real numbers and text: SQL for whether the value is such a number."""
    dates_are_text: bool = False
    """The format has no type for dates, so text may be one."""
    zone: str | None = None
    """The time zone in which the file says that its instants were written."""


Ends = list[Sequence[str]]
"""The cells of a table's last rows, after those of any first rows that were at hand."""
LAST_ROWS = 20


@dataclass(frozen=True)
class CsvScan:
    """How DuckDB reads a regular CSV file. Files with equal scans can be read by one."""

    width: int
    separator: str
    options: str
    where: str

    def rows(self, paths: Path | Sequence[Path]) -> str:
        """The relation of one file. That of several also has `_index`, the place of a row's file among them."""
        scan = read_csv(paths, [f"c{index}" for index in range(self.width)], self.separator, self.options)
        numbered = f"row_number() over () as _row from {scan} where {self.where}"
        if isinstance(paths, Path):
            return f"(select *, {numbered})"
        own = "_row - min(_row) over (partition by _index) + 1"
        return f"(select * replace ({own} as _row) from (select file_index::bigint as _index, *, {numbered}))"


@dataclass
class RawFile:
    relation: str
    """Has `_row`, and what the columns, `raw` and `problem` read."""
    columns: list[Column]
    raw: str
    problem: str | None = None
    """SQL for why a row is malformed, NULL for a valid one. None where no row is."""
    separator: str | None = None
    notes: list[Note] = field(default_factory=list)
    names_have_case: bool = False
    """The format itself tells `id` from `Id`."""
    search_for_totals: str | None = None
    """The rows in which to look for a word such as Total, where that is not all. Empty if the file has none."""
    ends: Ends | None = None
    """None once a total has been found by its label."""
    most_rows: int | None = None
    """An upper bound on its rows, where one is known."""
    csv: tuple[Path, CsvScan] | None = None
    """What `relation` is, if DuckDB reads a CSV file in place."""
    has_rows: Callable[[int], bool] | None = None
    """Confirms, apart from DuckDB, the number of rows that DuckDB read."""
    fallback: Callable[[], "RawFile"] | None = None
    """A slower reading, for when the native reader refuses the file."""


class SettingNeeded(WeirError):
    """The file could be read in more than one way, and a setting would say which."""

    def __init__(self, cause: str, choices: dict[str, str]) -> None:
        super().__init__(cause)
        self.choices = choices

    def fix_with(self, hint: str) -> str:
        """Say what to set. `hint` says how, which differs between commands."""
        return " ".join(hint.format(name=name, value=value) for name, value in self.choices.items())


def truncated(why: str) -> WeirError:
    return WeirError(f"This file is truncated or damaged: {why}.", fix="Have it delivered again.")


def read_csv(paths: Path | Sequence[Path], names: Iterable[str], separator: str, options: str) -> str:
    """DuckDB's CSV reader with nothing left to its sniffer, which can drop rows."""
    columns = ", ".join(f"{name}: 'VARCHAR'" for name in names)
    files = path_literal(paths) if isinstance(paths, Path) else f"[{', '.join(map(path_literal, paths))}]"
    return (
        f"read_csv({files}, columns={{{columns}}}, delim={literal(separator)}, quote='\"', "
        f"escape='\"', header=false, auto_detect=false, strict_mode=true, hive_partitioning=false, "
        f"max_line_size={2 * limits.LINE_BYTES}, buffer_size={4 * limits.LINE_BYTES}, {options})"
    )


def tidied(sql: str, spec: TableSpec, *, spaces: bool = True, accents: bool = True) -> str:
    """A cell's text without padding, and with accents in one form. Empty is NULL."""
    if accents:
        sql = f"nfc_normalize({sql})"
    if spec.trim and (spaces or accents):
        sql = f"nullif(trim({sql}, '{PADDING}'), '')"
    return sql


def joined(count: int, separator: str) -> str:
    """The text of a row whose cells are `c0`, `c1` and so on, quoted where CSV needs it."""
    cells = ", ".join(f"c{index}" for index in range(count))
    plain = f"not (contains(v, {literal(separator)}) or regexp_matches(v, '[\"\\r\\n]'))"
    cell = (
        f"case when v is null then '' when {plain} then v else '\"' || replace(v, '\"', '\"\"') || '\"' end"
    )
    return f"array_to_string(list_transform([{cells}], lambda v: {cell}), {literal(separator)})"


Record = tuple[Sequence[str], str, str]
"""A row's cells, its raw text, and why it is malformed (empty for a valid row)."""


def spool(
    header: list[str], records: Iterable[Record], target: Path, spec: TableSpec, separator: str
) -> RawFile:
    """Write rows that Python read to a regular file, one at a time, for DuckDB to take from there."""
    width, malformed = len(header), False
    first: Ends = []
    number = 0
    last: deque[Sequence[str]] = deque(maxlen=LAST_ROWS)
    with target.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)
        for number, (cells, raw, problem) in enumerate(records, 1):
            malformed = malformed or bool(problem)
            padded = [""] * width if problem else [*cells[:width], *[""] * (width - len(cells))]
            writer.writerow([number, raw, problem, *padded])
            if not problem:
                (first if number <= 100 else last).append(padded)
    names = ["n", "raw", "problem", *(f"c{index}" for index in range(width))]
    scan = read_csv(target, names, ",", "new_line='\\n', compression='none'")
    return RawFile(
        f"(select *, cast(n as bigint) as _row from {scan})",
        [Column(name, tidied(f"c{index}", spec)) for index, name in enumerate(header)],
        raw=f"coalesce(raw, {joined(width, separator)})",
        problem="problem" if malformed else None,
        ends=[*first, *last],
        most_rows=number,
    )
