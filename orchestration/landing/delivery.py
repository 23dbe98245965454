"""One delivered file: opened, understood, and turned into SQL for its good rows and its bad ones.

A file is first judged by its first rows. If they are plain, `select` reads it in one pass and raises at the
first value that is not. `examine` then judges it by all its rows, so the outcome never depends on the sample.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import duckdb

from orchestration.errors import WeirError
from orchestration.landing import moments, naming
from orchestration.landing.convert import converted, misleads, plain_pattern
from orchestration.landing.digits import survives
from orchestration.landing.files import kind_of
from orchestration.landing.formats.delimited import open_delimited
from orchestration.landing.formats.fixed_width import open_fixed_width
from orchestration.landing.formats.jsons import open_json
from orchestration.landing.formats.parquet import open_parquet
from orchestration.landing.formats.xml_rows import open_xml
from orchestration.landing.infer import Values, settle
from orchestration.landing.last_row import unlabelled_total
from orchestration.landing.notes import SOURCE_HINT, UNCERTAIN_READING, Note
from orchestration.landing.reading import Reading
from orchestration.landing.shapes import matches, stray
from orchestration.landing.source import RawFile, SettingNeeded
from orchestration.landing.spec import TableSpec, fold
from orchestration.landing.totals import has_labels, set_aside_totals
from orchestration.sql import ident, literal
from orchestration.sql.type_names import ZONED, family, is_integer

SAMPLE_ROWS = 1000
REFUSED = (duckdb.InvalidInputException, duckdb.ConversionException)
"""What DuckDB raises for a row or a value that it cannot take."""
FATAL = (duckdb.OutOfMemoryException, duckdb.FatalException, duckdb.InterruptException)
"""What is no fault of a file."""


@contextmanager
def reading_errors(path: Path, hint: str = SOURCE_HINT) -> Iterator[None]:
    """Make whatever goes wrong with a file an error that names it."""
    try:
        yield
    except SettingNeeded as error:
        raise WeirError(error.cause, place=path, fix=error.fix_with(hint)) from None
    except WeirError as error:
        error.place = error.place or str(path)
        raise
    except FATAL:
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
    """`folders` are the names of those that the file is in. With `is_landed`, Parquet's give columns undeclared."""

    def __init__(
        self,
        con: duckdb.DuckDBPyConnection,
        path: Path | RawFile,
        spec: TableSpec,
        scratch: Path,
        folders: Sequence[str] = (),
        *,
        is_landed: bool = True,
    ) -> None:
        self.con, self.spec = con, spec
        self.source = path if isinstance(path, RawFile) else open_file(con, path, spec, scratch)
        self.readings: list[Reading] = []
        self.examined = False
        self._is_parquet = isinstance(path, Path) and not spec.positions and kind_of(path) == "parquet"
        self._from_path, self._path_notes = naming.columns_in_path(
            folders,
            self.source,
            spec,
            undeclared=is_landed and isinstance(path, Path) and kind_of(path) == "parquet",
        )
        self._guesses: list[Note] = []

    def skim(self) -> None:
        """Judge the file by its first rows if they are plain, and otherwise by all."""
        try:
            if self.source.problem is None and not has_labels(self.con, self.source, self.spec):
                self._judge(Values(self.con, f"(select * from {self.source.relation} limit {SAMPLE_ROWS})"))
                if all(self._is_plain(reading) for reading in self.readings):
                    return
        except (SettingNeeded, duckdb.NotImplementedException, *REFUSED):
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
        if has_labels(self.con, self.source, self.spec):
            set_aside_totals(self.con, self.source, self.spec)
        self._judge(Values(self.con, self._well_formed))
        self.examined = True

    @property
    def layout(self) -> str:
        """Equal for files whose relations have the same columns, and are read by the same expressions."""
        return repr((self.source.columns, self.source.raw, [column.header for column in self._from_path]))

    @property
    def path_values(self) -> dict[str, str]:
        """The values in its folders' names, as SQL, by the column that has each in a copy of its rows."""
        return {f"_path{n}": column.sql for n, column in enumerate(self._from_path)}

    def examine_copy(self, rows: Values) -> None:
        """Judge a regular file with no totals by a copy of its rows and `path_values`, and read that from now on."""
        self.source.relation = rows.relation
        self._from_path = [
            replace(c, sql=name) for c, name in zip(self._from_path, self.path_values, strict=True)
        ]
        self._judge(rows)
        self.examined = True

    def confirms(self, rows: int) -> bool:
        return self.source.has_rows is None or self.source.has_rows(rows)

    @property
    def present(self) -> list[Reading]:
        return [reading for reading in self.readings if reading.is_present]

    @property
    def _well_formed(self) -> str:
        relation, problem = self.source.relation, self.source.problem
        return f"(select * from {relation} where {problem} is null)" if problem else relation

    def notes(self) -> list[Note]:
        """Say what reading the file guessed or left out. It is complete once the file's rows have been read."""
        moved = [note for reading in self.present if reading.is_period for note in self._moved(reading)]
        notes = [*self.source.notes, *self._path_notes, *self._guesses, *moved]
        if self.source.ends and self.spec.totals_rows != "keep":
            notes += unlabelled_total(self.con, self._well_formed, self.source.ends, self.readings)
        return notes

    def _moved(self, reading: Reading) -> Iterator[Note]:
        """Note a time that its offset puts in another period, as it does in a column that is stored in UTC."""
        spec, kind = self.spec, reading.own_type or ""
        offsets = {shape for shape in reading.shapes if shape.endswith("+zone")}
        offsets -= set() if spec.zone else {"utc+zone"}
        if (
            not (offsets or reading.column.zone)
            or family(kind) != "date"
            or kind == "DATE"
            or (kind == ZONED and spec.zone)
        ):
            return
        stored, local = (
            moments.period(moments.moment(reading, zone, spec), spec) for zone in ("UTC", spec.zone)
        )
        query = f"select {reading.text}, {stored} from {self._well_formed} where {stored} <> {local} limit 1"
        for value, period in self.con.execute(query).fetchall():
            yield Note(
                f"{spec.shown(value, reading.name)} is in the period {period}, because '{reading.name}' is stored in "
                "UTC. For the local day, declare it as a date or varchar, or as timestamptz with a time zone "
                "in the profile",
                check=UNCERTAIN_READING,
            )

    def _judge(self, rows: Values) -> None:
        source = self.source
        self.readings, notes = naming.name_columns(
            [*source.columns, *self._from_path], self.spec, names_have_case=source.names_have_case
        )
        self._guesses = notes + settle(rows, self.readings, source.separator, self.spec)

    def _is_plain(self, reading: Reading) -> bool:
        """Whether later rows can only agree with the first ones, or else fail `_guard`."""
        if not reading.is_parsed or reading.own_type is None:
            return True
        if reading.digits and not (reading.digits.is_plain and family(reading.own_type) == "number"):
            return False
        # More rows could show these to be numbers after all.
        seen = set(reading.shapes)
        may_change = stray(reading.shapes) or seen <= {"integer", "spaced", "bare_power"}
        is_text = reading.own_type == "VARCHAR" and not reading.is_period and not may_change
        return is_text or plain_pattern(reading, self.spec.grain) is not None

    def _guard(self, reading: Reading) -> str | None:
        if not reading.is_parsed:
            return None
        if reading.own_type is None:
            return "false"
        if not (pattern := plain_pattern(reading, self.spec.grain)):
            return None
        text, digits = reading.text, reading.digits
        if reading.is_period and (seen := reading.shapes.get("iso_month")) and not seen.varies:
            return f"case when {text} = {literal(seen.example)} then true else {matches(text, pattern)} end"
        if reading.declared or family(reading.own_type) != "number":
            return matches(text, pattern)
        if digits and not is_integer(reading.own_type) and not reading.column.has_fractions:
            pattern = digits.pattern
        return f"({matches(text, pattern)} and {'true' if digits and not digits.fits_double else survives(text)})"

    def _values(self, columns: dict[str, str]) -> Iterator[tuple[str, Reading | None, str]]:
        by_name = {fold(reading.name): reading for reading in self.present}
        for name, kind in columns.items():
            reading = by_name.get(fold(name))
            yield (
                name,
                reading,
                converted(reading, kind, self.spec) if reading else f"cast(null as {kind})",
            )

    def stored_positions(self, columns: dict[str, str]) -> dict[str, int] | None:
        """Say which column of a Parquet file each of these is, or None if reading changes any.

        Those that have one value for the whole file are left out.
        """
        stored = self.source.columns
        if not self._is_parquet or self.source.problem or any(c.type != c.stored for c in stored):
            return None
        positions = {}
        for name, reading, value in self._values(columns):
            if reading and reading.column not in self._from_path:
                positions[name] = stored.index(reading.column)
                cell = f"c{positions[name]}"
                changed = (
                    f"select 1 from {self.source.relation} where {value} is distinct from {cell} limit 1"
                )
                is_same_type = columns[name] == reading.column.stored
                if not is_same_type or (value != cell and self.con.execute(changed).fetchall()):
                    return None
        return positions

    def _faults(self, columns: dict[str, str]) -> list[tuple[str, str]]:
        """Each condition under which a row is quarantined, with SQL for the reason."""
        problem = self.source.problem
        faults = [(f"{problem} is not null", problem)] if problem else []
        for name, reading, value in self._values(columns):
            if reading is None or value in (reading.column.sql, reading.text):
                continue
            fault: str | None = f"({reading.column.sql} is not null and ({value}) is null)"
            kind = columns[name]
            if reading.is_respelled and reading.expected:
                fault, kind = misleads(reading, self.spec), reading.expected.type or kind
            wanted = f"a {self.spec.grain}" if reading.is_period else f"a valid {kind}"
            before, after = literal(f"{name}: '"), literal(f"' is not {wanted}")
            faults += [(fault, f"{before} || left({reading.text}, 60) || {after}")] if fault else []
        return faults

    def select(self, columns: dict[str, str], *, sift: bool = True, relation: str | None = None) -> str:
        """Write a query of the good rows, as `columns` and then `_row`. Without `sift`, no row is bad.

        `relation` stands in for the file's own.
        """
        values, guards = [], [f"{r.column.sql} is null" for r in self.readings if not r.is_present]
        for _, reading, value in self._values(columns):
            values.append(value)
            if reading and not self.examined and (guard := self._guard(reading)):
                guards.append(f"coalesce({guard} or {reading.column.sql} is null, true)")
        valid = [f"not ({fault})" for fault, _ in self._faults(columns)] if sift else []
        number, where = "_row", ""
        if not self.examined and guards + valid:
            number = f"case when {' and '.join(guards + valid)} then _row else error('not plain') end"
        elif valid:
            where = f" where {' and '.join(valid)}"
        # Named from outside, so that no column's name can shadow one that the expressions read.
        names = ", ".join(map(ident, [*columns, "_row"]))
        rows = f"select {', '.join([*values, number])} from {relation or self.source.relation}{where}"
        return f"select * from ({rows}) as delivered({names})"

    def rejects(self, columns: dict[str, str], *, relation: str | None = None) -> str | None:
        """Write a query of the other rows, as `_row, raw, reason, period`. None where there can be none."""
        faults = self._faults(columns) if self.examined else []
        if not faults:
            return None
        reasons = ", ".join(f"case when {fault} then {reason} end" for fault, reason in faults)
        period = next((self._period(reading) for reading in self.present if reading.is_period), "null")
        problem = f"cast({self.source.problem or 'null'} as varchar)"
        return (
            f"select _row, {self.source.raw} as raw, coalesce({problem}, concat_ws('; ', {reasons})) as reason, "
            f"case when {problem} is null then cast({period} as varchar) end as period "
            f"from {relation or self.source.relation} where {' or '.join(fault for fault, _ in faults)}"
        )

    def _period(self, reading: Reading) -> str:
        """Write the period that a row would have landed in."""
        kind = reading.own_type or "VARCHAR"
        value = converted(reading, kind, self.spec)
        return moments.period(value, self.spec) if family(kind) == "date" else value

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
            if reading.digits and not reading.digits.fits_double:
                described[-1]["exact"] = True
        return described


def open_file(con: duckdb.DuckDBPyConnection, path: Path, spec: TableSpec, scratch: Path) -> RawFile:
    kind = kind_of(path, has_positions=bool(spec.positions))
    if kind == "fixed_width":
        return open_fixed_width(path, spec, scratch)
    if kind == "xml":
        return open_xml(path, spec, scratch)
    if kind == "parquet":
        return open_parquet(con, path, spec, scratch)
    if kind == "xlsx":
        from orchestration.landing.formats.xlsx import open_xlsx  # openpyxl is slow to import

        return open_xlsx(path, spec, scratch)
    if kind == "delimited":
        return open_delimited(path, spec, scratch)
    return open_json(con, path, spec, scratch, lines=kind == "jsonl")
