"""Rows that total other rows, and the notes under them. A word such as Total finds them, and arithmetic confirms it."""

import math
import re
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from duckdb import DuckDBPyConnection

from orchestration.landing.convert import number_text
from orchestration.landing.notes import UNCERTAIN_READING, Note
from orchestration.landing.shapes import matches
from orchestration.landing.source import RawFile
from orchestration.landing.spec import TableSpec
from orchestration.sql import literal

_WORD = (
    r"(?:(?:grand|sub|sous)[- ]?)?(?:tota(?:ls?|le|al|ux|lt))"
    r"|(?:gesamt|zwischen|end)?summe|(?:ins)?gesamt(?:ergebnis|betrag)?|summa|suma?"
    r"|overall|razem|ogółem|(?:genel |ara )?toplam|celkem|spolu|ukupno|skupaj|(?:mind)?összesen|yhteensä|kokku|i alt"
    r"|(?:общий )?итого?|всего|разом|σύνολο|tổng cộng|[合総總小]計|[合总小]计|[합총소]계"
)
_UNIT = r"(?: ?[(\[][^)\]]*[)\]])?:?"
LABEL = rf"(?i)\s*(?:{_WORD}){_UNIT}\s*"
"""A cell that only says that its row is a total."""
_AFTER_A_NAME = "(?:sub)?totals?|totale|totaal|summe|ergebnis|итог|集計|汇总|요약"
"""What follows a group's name in a spreadsheet's subtotals."""
_LOOSE_LABEL = (
    rf"(?i)[\s*]*(?:(?:(?:montant|importe|importo|valor) )?(?:{_WORD})(?:[ :(*_-].{{0,40}})?"
    rf"|.{{1,40}} (?:{_AFTER_A_NAME}):?)\s*"
)
"""One that may also be a name, as are Total north, North Total and Total Energies."""
_LABEL_WORD = re.compile(rf'(?i)\b(?=[^\W\d])(?:{_WORD}|{_AFTER_A_NAME})(?![^\W_]|\w*"\s*:)')
_STEMS = (b"ota", b"OTA", b"Sum", b"SUM", b"esamt", b"ESAMT", b"umme")
_FIGURE = re.compile(r"[-+−(]?[$€£]? ?\d[\d .,'’:/T\u00a0-]*[%$€£)]?")

_MOST_ROWS = 10_000
"""In a file with more labelled rows than this, the word is a category, and no row is set aside."""
_FOOTNOTES = 20
_TOLERANCE = 1e-3
KEEP = ("totals_rows", "keep")
_TOTAL = "looks like a totals row (footer_rows leaves out last rows, and totals_rows: keep lands it)"
_FOOTNOTE = "looks like a note under the totals row (footer_rows leaves out last rows)"


def count_labels(content: bytes) -> int:
    """Count what may be labels in a file's bytes, JSON's keys apart. It spares most files the search by SQL."""
    return sum(
        len(re.findall(stem + rb'(?!\w*"\s*:)', content))
        for stem in _STEMS
        if stem[:1] in content and stem in content
    )


def has_label(ending: bytes) -> bool:
    """Whether the ends of a file may have a label, in any language. `count_labels` knows only the commonest."""
    return bool(_LABEL_WORD.search(ending.decode(errors="ignore")))


def label_of(source: RawFile) -> str | None:
    """Write the first cell of a row that may be a label, which is NULL in most rows."""
    texts = [c.sql for c in source.columns if c.type == "VARCHAR" and c.stored in (None, "VARCHAR")]
    cases = " ".join(f"when {matches(text, _LOOSE_LABEL)} then {text}" for text in texts)
    return f"case {cases} end" if texts else None


def has_labels(con: DuckDBPyConnection, source: RawFile, spec: TableSpec) -> bool:
    rows = source.relation if source.search_for_totals is None else source.search_for_totals
    if spec.totals_rows == "keep" or not rows or not (label := label_of(source)):
        return False
    return bool(con.execute(f"select 1 from {rows} where {label} is not null limit 1").fetchall())


@dataclass
class _Row:
    number: int
    label: str | None
    cells: list[str | None]

    @property
    def others(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell and cell.strip() and cell != self.label]

    @property
    def has_figures(self) -> bool:
        return any(map(_FIGURE.fullmatch, self.others))


def set_aside_totals(con: DuckDBPyConnection, source: RawFile, spec: TableSpec) -> None:
    """Mark as malformed the rows that total others. Note them, and any that only may."""
    label, cells = label_of(source), ", ".join(f"cast({column.sql} as varchar)" for column in source.columns)
    rows = f"select _row, {label} as label, [{cells}] as cells from {source.relation}"
    rows += f" where {source.problem} is null" if source.problem else ""

    def fetch(rest: str) -> list[_Row]:
        return [_Row(*row) for row in con.execute(f"select * from ({rows}) {rest}").fetchall()]

    labelled = fetch(f"where label is not null order by _row limit {_MOST_ROWS + 1}")
    if not labelled:
        return
    totals, footnotes, last, tail = set(), [], set(), []
    if len(labelled) <= _MOST_ROWS:
        sums, figures = _adding_up(con, rows, labelled)
        tail = fetch(f"order by _row desc limit {_FOOTNOTES}")
        ending = _ending(tail, figures)
        last = {row.number for row in ending if row.label}
        totals = sums | {
            row.number
            for row in labelled
            if row.number in last and re.fullmatch(LABEL, row.label or "") and _is_bare(row)
        }
        above = min(totals & last, default=math.inf)
        footnotes = [row.number for row in ending if row.label is None and row.number > above]
    if totals:
        reasons = {_TOTAL: sorted(totals), _FOOTNOTE: footnotes}
        cases = " ".join(
            f"when _row in {found} then {literal(why)}" for why, found in reasons.items() if found
        )
        source.problem = f"coalesce({source.problem or 'null'}, case {cases} end)"
        first = next(row for row in labelled if row.number in totals)
        said = f"quarantined {_describe(first, len(totals), spec)} as a total of other rows"
        source.notes.append(Note(said, "If such rows are data", KEEP))
        source.notes += _rows_under(
            next(row for row in labelled if row.number == max(totals)), tail, footnotes
        )
    kept = [
        row
        for row in labelled
        if row.number not in totals and (row.number in last or re.fullmatch(LABEL, row.label or ""))
    ]
    if kept and any(row.has_figures for row in kept):
        said = f"read {_describe(kept[0], len(kept), spec)} as data, though it may be a total of other rows"
        source.notes.append(Note(said, "If such rows are data", KEEP, UNCERTAIN_READING))
    if totals or any(row.number in last for row in kept):
        source.ends = None


def _rows_under(total: _Row, tail: list[_Row], footnotes: list[int]) -> list[Note]:
    """Warn of a few rows with figures under a table's last total, such as its average or a page number."""
    under = [row.number for row in tail if row.number > total.number and row.number not in footnotes]
    if (
        not 0 < len(under) < _FOOTNOTES
        or total.number == 1
        or re.search("(?i)sub|sous|zwischen", total.label or "")
    ):
        return []
    said = f"read what is under the totals row, from row {min(under)} on, as data"
    setting = ("footer_rows", str(len(under) + 1))
    return [Note(said, "If the table ends above the total", setting, UNCERTAIN_READING)]


def _describe(first: _Row, count: int, spec: TableSpec) -> str:
    more = f" and {count - 1:,} like it" if count > 1 else ""
    return f"row {first.number}, {spec.shown((first.label or '').strip())},{more}"


def _is_bare(row: _Row) -> bool:
    """Whether a row has figures and no words but its label, or leaves empty what a row of data would fill."""
    return row.has_figures and (all(map(_FIGURE.fullmatch, row.others)) or None in row.cells)


def _ending(backwards: list[_Row], figures: set[int]) -> list[_Row]:
    """The rows after the last one of data, which is one that has no label and a figure where totals have one."""
    for count, row in enumerate(backwards):
        if row.label is None and any(_FIGURE.fullmatch((row.cells[i] or "").strip()) for i in figures):
            return backwards[:count]
    return backwards


def _adding_up(con: DuckDBPyConnection, rows: str, labelled: list[_Row]) -> tuple[set[int], set[int]]:
    """Find the labelled rows in which a number is the sum of its column, and the columns in which they have any.

    The sum may be of a run of groups above the row, of the group below it, or of all. Both decimal marks are tried.
    """
    figures = {i for row in labelled for i, cell in enumerate(row.cells) if cell and re.search(r"\d", cell)}
    figures -= {row.cells.index(row.label) for row in labelled}
    texts = [f"trim(cells[{index + 1}], '$€£')" for index in sorted(figures)]
    numbers = [f"try_cast({number_text(text, mark)} as double)" for text in texts for mark in ".,"]
    if not numbers:
        return set(), figures
    groups = f"select *, count(label) over (order by _row) as part from ({rows})"
    sums = ", ".join(f"coalesce(sum({number}), 0)" for number in numbers)
    found: dict[tuple[int, bool], Any] = {
        (part, is_label): about
        for part, is_label, *about in con.execute(
            f"select part, label is not null, count(*), {sums} from ({groups}) group by all"
        ).fetchall()
    }
    # Each measure's running total at the start of each group. The first measure is the count of rows.
    parts = [found.get((part, False), [0] * (len(numbers) + 1)) for part in range(len(labelled) + 1)]
    counts, *running = ([0, *accumulate(measure)] for measure in zip(*parts, strict=True))
    adding, start = set(), 0
    for part, row in enumerate(labelled, 1):
        spans = [(part - 1, part), (start, part), (0, part), (part, part + 1), (0, len(parts))]
        is_bare = bool(re.fullmatch(LABEL, row.label or ""))
        if any(
            _totals(found[part, True][1:], [t[end] - t[begin] for t in running], counts[end] - counts[begin])
            for begin, end in spans
            if counts[end] - counts[begin] >= (1 if is_bare else 2)
        ):
            adding.add(row.number)
            start = part if counts[part] == counts[part - 1] else start
    return adding, figures


def _totals(values: list[float], sums: list[float], count: int) -> bool:
    """Whether a row totals `count` rows. Each cell has two `values` and `sums`, one for each decimal mark.

    Neighbours often share a year or a quantity, so the total of one row has to repeat all of its numbers.
    """
    close = [bool(value) and is_close(value, total) for value, total in zip(values, sums, strict=True)]
    cells = [any(close[at : at + 2]) for at in range(0, len(values), 2) if any(values[at : at + 2])]
    return any(cells) and (count > 1 or all(cells))


def is_close(value: float, total: float) -> bool:
    return math.isclose(value, total, rel_tol=_TOLERANCE)
