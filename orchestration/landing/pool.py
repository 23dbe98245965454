"""Small files, read together. For such a file, preparing its queries costs far more than running them.

Files of one layout are copied as they stand into a temporary table. Each is still judged by its own rows alone,
but one query answers a question for all of them. A file that is in any way irregular is left to be read by itself.
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from orchestration.landing.delivery import FATAL, Delivery, reading_errors
from orchestration.landing.infer import Values
from orchestration.landing.shapes import cells_of
from orchestration.landing.source import CsvScan
from orchestration.landing.totals import label_of
from orchestration.sql import literal

SMALL_ROWS = 4000
_SMALL_BYTES = 8 << 20
_MOST_CELLS = 20_000_000
_MOST_BYTES = 256 << 20
"""With `_MOST_CELLS`, this bounds the temporary tables. Further files are read one by one."""
_FILES_A_STATEMENT = 128
_PART = 1 << 32
"""A row of a pool is numbered `part * _PART + _row`."""
_numbers = count()


@dataclass(frozen=True)
class _Member:
    file: str
    delivery: Delivery
    part: int
    """Its place among the pool's files, which are in order of name."""

    @property
    def values(self) -> dict[str, str]:
        """What the copy of its rows has besides its own columns, as SQL."""
        return {"_part": f"{self.part}::bigint", **self.delivery.path_values}


class Pool:
    """Examines those of the deliveries that it can. `stack` drops its tables."""

    def __init__(
        self,
        con: duckdb.DuckDBPyConnection,
        folder: Path,
        deliveries: Mapping[str, Delivery],
        stack: contextlib.ExitStack,
    ) -> None:
        self._con, self._folder = con, folder
        self._files = sorted(deliveries)
        self.members: dict[str, tuple[_Member, str]] = {}
        """The files that it has examined, each with its table."""
        layouts: dict[str, list[_Member]] = {}
        for member in self._small(deliveries):
            layouts.setdefault(member.delivery.layout, []).append(member)
        for members in layouts.values():
            if len(members) > 1:
                table = f"temp.weir_pool_{next(_numbers)}"
                stack.callback(_drop, con, table)
                self._examine(table, members)

    def _small(self, deliveries: Mapping[str, Delivery]) -> Iterator[_Member]:
        cells = size = 0
        for part, file in enumerate(self._files):
            source = deliveries[file].source
            if (
                source.problem
                or not source.columns
                or source.most_rows is None
                or source.most_rows > SMALL_ROWS
            ):
                continue
            with reading_errors(self._folder / file):
                own_size = (self._folder / file).stat().st_size
            if own_size <= _SMALL_BYTES:
                cells, size = cells + source.most_rows * len(source.columns), size + own_size
                if cells > _MOST_CELLS or size > _MOST_BYTES:
                    return
                yield _Member(file, deliveries[file], part)

    def _examine(self, table: str, members: list[_Member]) -> None:
        if not self._succeeds(f"create temp table {table} as {_rows(members[:1])} limit 0"):
            return
        starts = range(0, len(members), _FILES_A_STATEMENT)
        copied = [m for at in starts for m in self._copy(table, members[at : at + _FILES_A_STATEMENT])]
        sizes = dict(self._con.execute(f"select _part, count(*) from {table} group by 1").fetchall())
        labelled = self._labelled(table, copied)
        answers = _Answers(self._con, table)
        for member in copied:
            with reading_errors(self._folder / member.file):
                if member.part not in labelled and member.delivery.confirms(sizes.get(member.part, 0)):
                    member.delivery.examine_copy(_PooledValues(answers, member.part))
                    self.members[member.file] = member, table

    def _copy(self, table: str, members: list[_Member]) -> list[_Member]:
        """Copy the files that DuckDB can read, and return those."""
        if self._succeeds(f"insert into {table} {_rows(members)}"):
            return members
        half = len(members) // 2
        return self._copy(table, members[:half]) + self._copy(table, members[half:]) if half else []

    def _succeeds(self, statement: str) -> bool:
        try:
            self._con.execute(statement).fetchall()
        except FATAL:
            raise
        except duckdb.Error:
            return False
        return True

    def _labelled(self, table: str, members: list[_Member]) -> set[int]:
        """Find the files that may have a row of totals."""
        searched = [m for m in members if m.delivery.source.search_for_totals != ""]
        if not searched or searched[0].delivery.spec.totals_rows == "keep":
            return set()
        label = label_of(searched[0].delivery.source) or "null"
        query = f"select distinct _part from {table} where {_among(searched)} and {label} is not null"
        return {part for (part,) in self._con.execute(query).fetchall()}

    def select(self, files: Sequence[str], columns: dict[str, str], *, sift: bool) -> str:
        """Write a query of these files' good rows in order, as `columns`, `_row` and `_file`."""
        query = self._together(files, lambda each, rows: each.select(columns, sift=sift, relation=rows))
        assert query is not None
        return query

    def rejects(self, files: Sequence[str], columns: dict[str, str]) -> str | None:
        """Write a query of their other rows, with the quarantine's columns. None where there can be none."""
        return self._together(files, lambda each, rows: each.rejects(columns, relation=rows))

    def _together(self, files: Sequence[str], write: Callable[[Delivery, str], str | None]) -> str | None:
        """Join the files' own queries. Files whose queries are the same share one."""
        alike: dict[tuple[str, str], list[_Member]] = {}
        for member, table in map(self.members.__getitem__, files):
            if query := write(member.delivery, table):
                alike.setdefault((table, query), []).append(member)
        queries = []
        for (table, _), members in alike.items():
            rows = f"select * replace (_part * {_PART} + _row as _row) from {table} where {_among(members)}"
            queries.append(f"({write(members[0].delivery, f'({rows})')})")
        if not queries:
            return None
        first, last = (self.members[files[end]][0].part for end in (0, -1))
        names = ", ".join(map(literal, self._files[first : last + 1]))
        ordered = f"select * from ({' union all '.join(queries)}) order by _row asc"
        return (
            f"select * replace (_row % {_PART} as _row), [{names}][_row // {_PART} - {first} + 1] as _file "
            f"from ({ordered})"
        )


def _rows(members: list[_Member]) -> str:
    """Write a query of the files' rows as they stand, each with its file's part and the values in its path."""
    queries = []
    scans: dict[CsvScan, list[tuple[Path, _Member]]] = {}
    for member in members:
        if csv := member.delivery.source.csv:
            scans.setdefault(csv[1], []).append((csv[0], member))
        else:
            own = ", ".join(f"{value} as {name}" for name, value in member.values.items())
            queries.append(f"select {own}, * from {member.delivery.source.relation}")
    for scan, files in scans.items():
        values = [member.values for _, member in files]
        own = ", ".join(
            f"[{', '.join(each[name] for each in values)}][_index + 1] as {name}" for name in values[0]
        )
        queries.append(f"select {own}, * exclude (_index) from {scan.rows([path for path, _ in files])}")
    return " union all ".join(queries)


def _among(members: list[_Member]) -> str:
    return f"_part in ({', '.join(str(member.part) for member in members)})"


def _drop(con: duckdb.DuckDBPyConnection, table: str) -> None:
    # If the connection is past using, the error that did that is the one to report.
    with contextlib.suppress(duckdb.Error):
        con.execute(f"drop table if exists {table}")


class _Answers:
    """What each question about an expression gave, for every file of a table."""

    def __init__(self, con: duckdb.DuckDBPyConnection, table: str) -> None:
        self.con, self.table = con, table
        self._known: dict[tuple[Callable[..., Any], str], dict[int, Any]] = {}

    def of(self, part: int, question: Callable[..., dict[int, Any]], values: list[str]) -> dict[int, Any]:
        if new := [value for value in dict.fromkeys(values) if (question, value) not in self._known]:
            self._known |= {(question, value): {} for value in new}
            cells = cells_of(self.table, new, first=f"_part * {len(new)}")
            for index, answer in question(self.con, cells).items():
                self._known[question, new[index % len(new)]][index // len(new)] = answer
        found = (self._known[question, value] for value in values)
        return {index: answers[part] for index, answers in enumerate(found) if part in answers}


class _PooledValues(Values):
    def __init__(self, answers: _Answers, part: int) -> None:
        super().__init__(answers.con, f"(select * from {answers.table} where _part = {part})")
        self._answers, self._part = answers, part

    def ask(self, question: Callable[..., dict[int, Any]], values: list[str]) -> dict[int, Any]:
        return self._answers.of(self._part, question, values)
