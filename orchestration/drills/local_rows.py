"""The rows that a drill corrupts, in DuckDB on this machine, where its faults are made into files."""

import contextlib
from collections.abc import Iterator

from orchestration.core.project import Node
from orchestration.engines.database import Database
from orchestration.landing.delivery import with_exact_types
from orchestration.landing.records import Records, files_in, layout
from orchestration.landing.sync import create_tables, sync_table
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session


def drilled_files(records: Records, period: str | None) -> list[str]:
    return files_in(records, period) if period else [file for file in records if records[file]["landed"]]


@contextlib.contextmanager
def local_rows(session: Session, baseline: Candidate, node: Node, period: str | None) -> Iterator[Database]:
    """A database whose landing table has at least the rows of the period's files.

    No row is fetched from another engine: those files are landed again here.
    """
    if baseline.builder.bulk_loader is None:
        yield baseline.database
        return
    records = baseline.ledger.files[node.name]
    spec, drilled = session.landing_spec(node), drilled_files(records, period)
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
