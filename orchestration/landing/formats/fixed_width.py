"""Text in which each column has fixed positions, which the setting `positions` gives."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from orchestration.landing.header import body
from orchestration.landing.source import RawFile, Record, spool, truncated
from orchestration.landing.spec import TableSpec
from orchestration.landing.text import survey


def open_fixed_width(path: Path, spec: TableSpec, scratch: Path) -> RawFile:
    text = survey(path, spec, scratch)
    if not text.lines:
        raise truncated("it is empty")
    with text.open() as stream:
        rows = _records(islice(enumerate(stream, 1), spec.header_row, None), list(spec.positions.values()))
        source = spool(list(spec.positions), body(rows, spec), scratch / "rows.csv", spec, ",")
    source.notes = text.notes
    return source


def _records(lines: Iterable[tuple[int, str]], positions: list[list[int]]) -> Iterator[Record]:
    """Cut each line. It may lack its trailing padding, unless it is the only one to and has no line end."""
    last_start, width = max(positions)[0], max(end for _, end in positions)
    shortest: int | None = None
    for number, line in lines:
        raw, problem = line.rstrip("\r\n"), ""
        if not raw.strip(" \t\x1a"):
            continue
        if "\t" in raw[:last_start]:
            problem = "has a tab, which leaves its positions uncertain"
        elif raw == line and shortest and len(raw) < width <= shortest:
            problem = "is shorter than the others and has no line end, so it may be truncated"
        elif shortest and shortest <= width < len(raw.rstrip()):
            problem = f"has text after position {width}, where the lines above it end"
        shortest = shortest if problem else min(shortest or len(raw), len(raw))
        yield [raw[start:end] for start, end in positions], raw, problem and f"line {number} {problem}"
