"""A fault in a landing table: a scratch landing folder, which the candidate lands as it would the real one."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from orchestration.drills.delivery.interface import Delivery
from orchestration.drills.faults import Fault
from orchestration.drills.results import DrillRequest
from orchestration.drills.target import DrillTarget, choose_columns, choose_period
from orchestration.engines.database import Database
from orchestration.landing.delivery import with_exact_types
from orchestration.landing.records import Records, files_in, layout
from orchestration.landing.sync import create_tables, sync_table
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session
from orchestration.sql import ident, literal


class LandingDelivery(Delivery):
    @contextlib.contextmanager
    def open(self, request: DrillRequest) -> Iterator[DrillTarget]:
        node, table = self.node, self.baseline.ledger.tables[self.node.name]
        period, spec = choose_period(node, table, request.period), self.session.landing_spec(node)
        with self._local_rows(period) as local:
            table = replace(table, columns=local.columns(node.relation))
            target = DrillTarget(node, table, node.relation, local, node.relation, period, spec)
            choose_columns(self.baseline, target, request)
            yield target

    @contextlib.contextmanager
    def _local_rows(self, period: str | None) -> Iterator[Database]:
        """A DuckDB database whose landing table has at least the rows of the period's files.

        No row is fetched from another engine: those files are landed again here.
        """
        session, baseline, node = self.session, self.baseline, self.node
        if baseline.builder.bulk_loader is None:
            yield baseline.database
            return
        records = baseline.ledger.files[node.name]
        spec, drilled = session.landing_spec(node), _drilled_files(records, period)
        with baseline.database.in_duckdb([], baseline.database.folder) as (local, _):
            columns = layout(with_exact_types(local.connection, spec), records)
            create_tables(local.connection, spec, columns, node.schema, node.identifier)
            sync_table(
                local.connection,
                spec,
                session.landing_folder(node),
                session.landing_files(node),
                {file: record for file, record in records.items() if file not in drilled},
                schema=node.schema,
                table=node.identifier,
                progress=lambda _: None,
            )
            yield local

    @contextlib.contextmanager
    def deliver(self, faulty: Candidate, target: DrillTarget, fault: Fault) -> Iterator[Session]:
        """Files without the period are links.

        Each other file becomes two in Parquet: its other periods as they are, and this period with the fault.
        """
        session, database, node = self.session, target.local, self.node
        records = faulty.ledger.files[node.name]
        corrupted = _drilled_files(records, target.period)
        folder, files = faulty.database.folder / "landing", dict(session.landing_files(node))
        database.execute(f"create temp table weir_faulty as from {fault.rows(target, only_drilled=True)}")

        def write(file: str, suffix: str, rows: str, change: Fault) -> None:
            brought = {column["name"].lower() for column in records[file]["columns"]}
            names = [name for name, _ in target.table.columns if name.lower() in brought]
            columns = ", ".join(
                f"{change.cell(target, n)} as {ident(change.renamed.get(n, n))}" for n in names
            )
            query = f"select {columns} from {rows} and _file = {literal(file)} order by _row"
            database.execute(f"copy ({query}) to {literal(folder / (file + suffix))} (format parquet)")
            files[file + suffix] = "drill"

        for file in list(files):
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            if file not in corrupted:
                (folder / file).symlink_to(session.landing_folder(node) / file)
                continue
            del files[file]
            if target.period and len(records[file]["rows"]) > 1:
                others = f"{node.relation} where not coalesce({target.within}, false)"
                write(file, ".0.parquet", others, Fault("none"))
            write(file, ".1.parquet", "weir_faulty where true", fault)
        database.execute("drop table weir_faulty")
        yield session.with_landing(node, folder, files)


def _drilled_files(records: Records, period: str | None) -> list[str]:
    return files_in(records, period) if period else [file for file in records if records[file]["landed"]]
