"""Bring a landing table and its quarantine in line with a folder, reading only the files that changed."""

import contextlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path, PurePosixPath

import duckdb

from orchestration.core.periods import WHOLE
from orchestration.landing.delivery import FATAL, REFUSED, Delivery, reading_errors, with_exact_types
from orchestration.landing.naming import agreed_spellings, twins
from orchestration.landing.pool import Pool
from orchestration.landing.records import Records, file_filter, layout, period_sql
from orchestration.landing.spec import BOOKKEEPING, QUARANTINE_SCHEMA, TableSpec
from orchestration.sql import ident, literal

_QUARANTINE_COLUMNS = BOOKKEEPING | {"raw": "VARCHAR", "reason": "VARCHAR", "period": "VARCHAR"}


@dataclass(frozen=True)
class Synced:
    records: Records
    touched: set[str] | None
    """The periods whose rows may have changed. None means all, as in a changed table without periods."""
    replaced: list[str] | None = None
    """The files whose earlier rows were deleted. None if the table was made anew."""


def sync_table(
    con: duckdb.DuckDBPyConnection,
    spec: TableSpec,
    folder: Path,
    files: dict[str, str],
    previous: Records,
    *,
    schema: str,
    table: str,
    progress: Callable[[str], None],
) -> Synced:
    """`files` is what `files.scan` found, and `previous` the records of what the table holds now.

    `con` must not be in a transaction, because an insert that meets an irregular row is tried again.
    """
    with tempfile.TemporaryDirectory(prefix="weir-") as scratch, contextlib.ExitStack() as stack:
        return _Sync(con, spec, folder, files, schema, table, Path(scratch), stack).run(previous, progress)


def create_tables(
    con: duckdb.DuckDBPyConnection, spec: TableSpec, columns: dict[str, str], schema: str, table: str
) -> None:
    """An empty landing table with these data columns, and its quarantine."""
    for name, kinds in (
        ((schema, table), columns | BOOKKEEPING),
        ((QUARANTINE_SCHEMA, spec.name), _QUARANTINE_COLUMNS),
    ):
        listed = ", ".join(f"{ident(column)} {kind}" for column, kind in kinds.items())
        con.execute(f"create schema if not exists {ident(name[0])}")
        con.execute(f"create or replace table {ident(*name)} ({listed})")


class _Sync:
    def __init__(
        self,
        con: duckdb.DuckDBPyConnection,
        spec: TableSpec,
        folder: Path,
        files: dict[str, str],
        schema: str,
        table: str,
        scratch: Path,
        stack: contextlib.ExitStack,
    ) -> None:
        self.con, self.folder, self.files, self.scratch = con, folder, files, scratch
        self.name = schema, table
        self.version, self.spec = spec.version, with_exact_types(con, spec)
        self.table, self.quarantine = ident(schema, table), ident(QUARANTINE_SCHEMA, spec.name)
        self.records: Records = {}
        self.deliveries: dict[str, Delivery] = {}
        self.stack = stack
        self.pools: dict[str, Pool | None] = {}

    def run(self, previous: Records, progress: Callable[[str], None]) -> Synced:
        held = self._columns_of(self.table) if self._columns_of(self.quarantine) else None
        reusable = held is not None and all(
            record.get("spec") == self.version for record in previous.values()
        )
        if reusable:
            self.records = {
                f: record for f, record in previous.items() if record["hash"] == self.files.get(f)
            }
        outdated = sorted(set(previous) - set(self.records))
        pending = sorted(set(self.files) - set(self.records))
        self._open(pending)
        spellings = self._spellings(self.records)
        reusable = reusable and spellings == self._spellings(previous)
        if spellings:
            self.spec = replace(self.spec, spellings=spellings)
            self._open(pending)

        columns = layout(self.spec, self.records)
        rebuilt = not reusable or held != list((columns | BOOKKEEPING).items())
        if not rebuilt:
            for relation in (self.table, self.quarantine):
                self.con.execute(
                    f"delete from {relation} where {file_filter(outdated) if previous else 'true'}"
                )
            rebuilt = not self._land_all(pending, columns)
        if rebuilt:
            self._rebuild()
            pending = sorted(self.files)
        self._count(pending)
        self._report(pending, progress)

        records = dict(sorted(self.records.items()))
        if rebuilt or (self.spec.period is None and (pending or outdated)):
            return Synced(records, None, None if rebuilt else outdated)
        changed = [*(previous[file] for file in outdated), *(records[file] for file in pending)]
        return Synced(records, {period for record in changed for period in record["periods"]}, outdated)

    def _spellings(self, records: Records) -> dict[str, str]:
        headers = (header for file in sorted(records) for header in records[file].get("twins", ()))
        return agreed_spellings(headers, self.spec)

    def _columns_of(self, relation: str) -> list[tuple[str, str]] | None:
        try:
            return [(row[0], row[1]) for row in self.con.execute(f"describe {relation}").fetchall()]
        except duckdb.CatalogException:
            return None

    def _open(self, files: list[str]) -> None:
        opened = {}
        for file in files:
            path, folders = self.folder / file, PurePosixPath(file).parent.parts
            with reading_errors(path):
                scratch = Path(tempfile.mkdtemp(dir=self.scratch))
                opened[file] = Delivery(self.con, path, self.spec, scratch, folders)
        pool = Pool(self.con, self.folder, opened, self.stack)
        for file, delivery in opened.items():
            if not delivery.examined:
                with reading_errors(self.folder / file):
                    delivery.skim()
            self.deliveries[file], self.pools[file] = delivery, pool if file in pool.members else None
            self.records[file] = {
                "hash": self.files[file],
                "spec": self.version,
                "columns": delivery.describe_columns(),
                "twins": self.records.get(file, {}).get("twins", twins(delivery.source.columns, self.spec)),
            }

    def _rebuild(self) -> None:
        """Land every file in new tables, and start over if a file turns out to need wider types."""
        self._open(sorted(set(self.files) - set(self.deliveries)))
        while True:
            columns = layout(self.spec, self.records)
            create_tables(self.con, self.spec, columns, *self.name)
            if self._land_all(sorted(self.files), columns):
                return

    def _land_all(self, files: list[str], columns: dict[str, str]) -> bool:
        """Insert the files' rows in order. False if the table's columns cannot hold them."""
        for pool, neighbours in groupby(files, self.pools.get):
            run = list(neighbours)
            is_landed = pool and self._land_pooled(pool, run, columns)
            if not is_landed and not all(self._land(file, columns) for file in run):
                return False
        return True

    def _land_pooled(self, pool: Pool, files: list[str], columns: dict[str, str]) -> bool:
        """False, with nothing inserted, if DuckDB refuses. Landing them one by one then shows which is at fault."""
        try:
            rejected = 0
            if rejects := pool.rejects(files, columns):
                rejected = self.con.execute(f"insert into {self.quarantine} by name {rejects}").fetchall()[0][
                    0
                ]
            rows = pool.select(files, columns, sift=rejected > 0)
            self.con.execute(f"insert into {self.table} by name {rows}").fetchall()
        except FATAL:
            raise
        except duckdb.Error:
            self.con.execute(f"delete from {self.quarantine} where {file_filter(files)}")
            return False
        return True

    def _land(self, file: str, columns: dict[str, str]) -> bool:
        """Insert a file's rows. False, with none inserted, if the table's columns cannot hold them."""
        delivery, record = self.deliveries[file], self.records[file]
        with reading_errors(self.folder / file):
            if not delivery.examined:
                try:
                    if delivery.confirms(self._insert(file, delivery.select(columns))):
                        return True
                    self.con.execute(f"delete from {self.table} where {file_filter([file])}")
                except (*REFUSED, duckdb.NotImplementedException):
                    pass
                delivery.examine()
                record["columns"] = delivery.describe_columns()
                if list(layout(self.spec, self.records).items()) != list(columns.items()):
                    return False
            rejected = 0
            if rejects := delivery.rejects(columns):
                insert = f"insert into {self.quarantine} select {literal(file)}, * from ({rejects})"
                rejected = self.con.execute(insert).fetchall()[0][0]
            self._insert(file, delivery.select(columns, sift=rejected > 0))
        return True

    def _insert(self, file: str, select: str) -> int:
        statement = f"insert into {self.table} by name select *, {literal(file)} as _file from ({select})"
        return int(self.con.execute(statement).fetchall()[0][0])

    def _count(self, files: list[str]) -> None:
        """Complete the records of files just read, from what the two tables now hold."""
        for file in files:
            self.records[file] |= {"rows": {}, "rejects": {}, "reason": None}
        where = f"where {file_filter(files)} group by all"
        # Grouping by the period column first is quicker than working out each row's period.
        column = f"{ident(self.spec.period)}, " if self.spec.period else ""
        values = f"select _file, {column}count(*) as _row from {self.table} {where}"
        landed = f"select _file, {period_sql(self.spec)}, sum(_row) from ({values}) group by all order by all"
        for file, period, rows in self.con.execute(landed).fetchall():
            self.records[file]["rows"][period] = rows
        rejected = (
            f"select _file, period, count(*), arg_min(reason, _row), min(_row) from {self.quarantine} {where}"
        )
        for file, period, rows, reason, row in self.con.execute(f"{rejected} order by min(_row)").fetchall():
            record = self.records[file]
            # A row too malformed to show its period belongs to its file's, if the file has only one.
            period = period or (next(iter(record["rows"])) if len(record["rows"]) == 1 else WHOLE)
            record["rejects"][period] = record["rejects"].get(period, 0) + rows
            record["reason"] = record["reason"] or f"row {row}: {reason}"
        for file in files:
            record = self.records[file]
            record["landed"], record["quarantined"] = (
                sum(record["rows"].values()),
                sum(record["rejects"].values()),
            )
            record["read"] = record["landed"] + record["quarantined"]
            record["periods"] = sorted({*record["rows"], *record["rejects"]} - {WHOLE})
            with reading_errors(self.folder / file):
                notes = self.deliveries[file].notes()
            record["notes"] = [note.say() for note in notes]
            record["doubts"] = [[note.check, note.say()] for note in notes if note.check]

    def _report(self, files: list[str], progress: Callable[[str], None]) -> None:
        if not files:
            return
        landed, quarantined = (
            sum(self.records[file][count] for file in files) for count in ("landed", "quarantined")
        )
        read = files[0] if len(files) == 1 else f"{len(files)} files"
        held_back = f", {quarantined:,} quarantined" if quarantined else ""
        progress(f"landing.{self.spec.name}: {landed:,} rows from {read}{held_back}")
        for file in files:
            for note in self.records[file]["notes"]:
                progress(f"landing.{self.spec.name}: {file}: {note}")
