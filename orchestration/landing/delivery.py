"""One delivered file: opened, understood, and turned into SQL for its good rows and its bad ones.

A file is first judged by its first rows. If they are plain, `select` reads it in one pass and raises at the
first value that is not. `examine` then judges it by all its rows, so the outcome never depends on the sample.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import duckdb

from orchestration.errors import WeirError
from orchestration.landing.convert import converted, plain_pattern
from orchestration.landing.files import kind_of
from orchestration.landing.formats.delimited import open_delimited
from orchestration.landing.formats.jsons import open_json
from orchestration.landing.formats.parquet import open_parquet
from orchestration.landing.infer import Reading, settle
from orchestration.landing.shapes import find_shapes, matches
from orchestration.landing.source import RawFile, SettingNeeded
from orchestration.landing.spec import BOOKKEEPING, TableSpec, fold
from orchestration.sql import ident, literal
from orchestration.sql.type_names import family

SAMPLE_ROWS = 1000
SOURCE_HINT = "Under the source table's meta.weir, set {name} to {value}."
REFUSED = (duckdb.InvalidInputException, duckdb.ConversionException)
"""What DuckDB raises for a row or a value that it cannot take."""


@contextmanager
def reading_errors(path: Path, hint: str = SOURCE_HINT) -> Iterator[None]:
    """Make whatever goes wrong with a file an error that names it."""
    try:
        yield
    except SettingNeeded as error:
        fix = " ".join(hint.format(name=name, value=value) for name, value in error.choices.items())
        raise WeirError(error.cause, place=path, fix=fix) from None
    except WeirError as error:
        error.place = error.place or str(path)
        raise
    except (duckdb.OutOfMemoryException, duckdb.FatalException, duckdb.InterruptException):
        raise
    except (duckdb.Error, OSError) as error:
        why = str(error).partition("\n")[0][:300]
        full = "No space left" in why
        raise WeirError(
            f"{'The disk is full' if full else 'This file is truncated or unreadable'}: {why}",
            place=path,
            fix="Free some space." if full else "Have it delivered again, or move it out of the folder.",
        ) from None


def with_exact_types(con: duckdb.DuckDBPyConnection, spec: TableSpec) -> TableSpec:
    """The spec with its types as DuckDB names them: `int` becomes `INTEGER`."""
    exact: dict[str, str | None] = {}
    for name, kind in spec.columns.items():
        try:
            exact[name] = kind and con.execute(f"select typeof(cast(null as {kind}))").fetchall()[0][0]
        except duckdb.Error:
            raise WeirError(
                f"Column '{name}' of {spec.name} is declared as '{kind}', which is not a DuckDB type.",
                fix="Use a type such as varchar, bigint, double, decimal(18,2), boolean, date or timestamp.",
            ) from None
    return replace(spec, columns=exact)


class Delivery:
    def __init__(self, con: duckdb.DuckDBPyConnection, path: Path, spec: TableSpec, scratch: Path) -> None:
        self.con, self.spec = con, spec
        self.source = _open(con, path, spec, scratch)
        self.readings: list[Reading] = []
        self.examined = False

    def skim(self) -> None:
        """Judge the file by its first rows if they are plain, and otherwise by all."""
        try:
            if self.source.problem is None:
                self._judge(f"(select * from {self.source.relation} limit {SAMPLE_ROWS})")
                if all(self._is_plain(reading) for reading in self.readings):
                    return
        except (SettingNeeded, *REFUSED):
            pass
        self.examine()

    def examine(self) -> None:
        """Judge the file by all its rows."""
        if self.source.fallback:
            try:
                count = f"select count(*), max(_row) from {self.source.relation}"
                regular = self.confirms(self.con.execute(count).fetchall()[0][0])
            except (*REFUSED, duckdb.NotImplementedException):
                regular = False
            if not regular:
                self.source = self.source.fallback()
        self._judge(self.source.relation)
        self.examined = True

    def confirms(self, rows: int) -> bool:
        return self.source.has_rows is None or self.source.has_rows(rows)

    @property
    def present(self) -> list[Reading]:
        return [reading for reading in self.readings if reading.is_present]

    @property
    def notes(self) -> list[str]:
        """The choices that reading the file took, to tell the user."""
        return self.source.notes + [
            f"column '{r.name}' is read as text because of '{r.shapes['stray']}'; declare its type to be sure"
            for r in self.present
            if "stray" in r.shapes and r.declared is None and not r.is_period
        ]

    def _judge(self, relation: str) -> None:
        self.readings = _name_columns(self.source, self.spec)
        parsed = [reading for reading in self.readings if reading.is_parsed]
        for reading, found in zip(
            parsed, find_shapes(self.con, relation, [r.text for r in parsed]), strict=True
        ):
            reading.shapes = found
        settle(self.readings, self.source, self.spec)

    def _is_plain(self, reading: Reading) -> bool:
        """Whether later rows can only agree with the first ones, or else fail `_guard`."""
        if not reading.is_parsed or reading.own_type is None or plain_pattern(reading, self.spec.grain):
            return True
        is_text = reading.own_type == "VARCHAR" and not reading.is_period
        return is_text and set(reading.shapes) != {"spaced"}

    def _guard(self, reading: Reading) -> str | None:
        if not reading.is_parsed:
            return None
        if reading.own_type is None:
            return "false"
        pattern = plain_pattern(reading, self.spec.grain)
        return pattern and matches(reading.text, pattern)

    def _values(self, columns: dict[str, str]) -> Iterator[tuple[str, Reading | None, str]]:
        by_name = {fold(reading.name): reading for reading in self.present}
        for name, kind in columns.items():
            reading = by_name.get(fold(name))
            yield (
                name,
                reading,
                converted(reading, kind, self.spec.grain) if reading else f"cast(null as {kind})",
            )

    def _faults(self, columns: dict[str, str]) -> list[tuple[str, str]]:
        """Each condition under which a row is quarantined, with SQL for the reason."""
        problem = self.source.problem
        faults = [(f"{problem} is not null", problem)] if problem else []
        for name, reading, value in self._values(columns):
            if reading and value not in (reading.column.sql, reading.text):
                wanted = f"a {self.spec.grain}" if reading.is_period else f"a valid {columns[name]}"
                before, after = literal(f"{name}: '"), literal(f"' is not {wanted}")
                reason = f"{before} || left({reading.text}, 60) || {after}"
                faults.append((f"({reading.column.sql} is not null and ({value}) is null)", reason))
        return faults

    def select(self, columns: dict[str, str], *, sift: bool = True) -> str:
        """Write a query of the good rows, as `columns` and then `_row`. Without `sift`, no row is bad."""
        values, guards = [], [f"{r.column.sql} is null" for r in self.readings if not r.is_present]
        for _, reading, value in self._values(columns):
            values.append(value)
            if reading and (guard := self._guard(reading)):
                guards.append(f"coalesce({guard} or {reading.column.sql} is null, true)")
        valid = [f"not ({fault})" for fault, _ in self._faults(columns)] if sift else []
        number, where = "_row", ""
        if not self.examined and guards + valid:
            number = f"case when {' and '.join(guards + valid)} then _row else error('not plain') end"
        elif valid:
            where = f" where {' and '.join(valid)}"
        # Named from outside, so that no column's name can shadow one that the expressions read.
        names = ", ".join(map(ident, [*columns, "_row"]))
        rows = f"select {', '.join([*values, number])} from {self.source.relation}{where}"
        return f"select * from ({rows}) as delivered({names})"

    def rejects(self, columns: dict[str, str]) -> str | None:
        """Write a query of the other rows, as `_row, raw, reason, period`. None where there can be none."""
        faults = self._faults(columns) if self.examined else []
        if not faults:
            return None
        reasons = ", ".join(f"case when {fault} then {reason} end" for fault, reason in faults)
        period = next((converted(r, "VARCHAR", self.spec.grain) for r in self.present if r.is_period), "null")
        return (
            f"select _row, {self.source.raw} as raw, concat_ws('; ', {reasons}) as reason, "
            f"cast({period} as varchar) as period from {self.source.relation} "
            f"where {' or '.join(fault for fault, _ in faults)}"
        )

    def describe_columns(self) -> list[dict[str, str | bool | None]]:
        """What the ledger keeps of the file's columns, for the table's layout and the input checks."""
        described: list[dict[str, str | bool | None]] = []
        for reading in self.present:
            stored, kind = reading.column.stored, reading.own_type
            is_date_in_text = reading.column.dates_are_text and family(kind or "") in ("date", "time")
            typed = stored is not None and not is_date_in_text
            inferred = None if reading.declared else kind
            arrived = stored if typed else inferred
            holds = family(arrived) if arrived and not reading.is_period else None
            described.append({"name": reading.name, "type": kind, "holds": holds, "typed": typed})
        return described


def _open(con: duckdb.DuckDBPyConnection, path: Path, spec: TableSpec, scratch: Path) -> RawFile:
    kind = kind_of(path)
    if kind == "parquet":
        return open_parquet(con, path, scratch)
    if kind == "xlsx":
        from orchestration.landing.formats.xlsx import open_xlsx  # openpyxl is slow to import

        return open_xlsx(path, spec, scratch)
    if kind == "delimited":
        return open_delimited(path, spec, scratch)
    return open_json(con, path, spec, scratch, lines=kind == "jsonl")


def _name_columns(source: RawFile, spec: TableSpec) -> list[Reading]:
    readings, taken = [], set(BOOKKEEPING)
    required = {fold(name) for name in spec.required}
    nulls = ", ".join(map(literal, spec.null_values))
    for number, column in enumerate(source.columns, 1):
        name = base = spec.column_for(column.header) or f"column_{number}"
        if fold(name) in taken & required:
            raise WeirError(f"This file has two columns named '{name}'.", fix="Rename or remove one of them.")
        copy = 1
        while fold(name) in taken:
            copy += 1
            name = f"{base}_{copy}"
        taken.add(fold(name))
        declared = spec.declared_type(name)
        if column.type == "VARCHAR" and nulls:
            column = replace(column, sql=f"case when {column.sql} not in ({nulls}) then {column.sql} end")
        if column.stored == "VARCHAR" and (family(declared or "VARCHAR") != "text" or spec.is_period(name)):
            column = replace(column, sql=f"nullif({column.sql}, '')")
        readings.append(Reading(name, column, declared, spec.is_period(name)))
    return readings
