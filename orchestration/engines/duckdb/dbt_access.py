"""Has dbt open a generation's file read-only."""

import contextlib
from collections.abc import Iterator

import duckdb

from orchestration.engines.duckdb.database import DuckDatabase
from orchestration.engines.warehouse import Generation
from orchestration.project.read_access import Output, ReadAccess

_WRITE_FILES = (duckdb.StatementType.COPY, duckdb.StatementType.COPY_DATABASE, duckdb.StatementType.EXPORT)
"""A read-only database allows these."""


@contextlib.contextmanager
def read_access(generation: Generation) -> Iterator[ReadAccess]:
    with generation.read() as database:
        assert isinstance(database, DuckDatabase)
        # DuckDB refuses a second connection to a file in one process if its options differ, and dbt's may.
        database.close()
        yield ReadAccess(_writes_files, database.path, _read_only)


def _read_only(output: Output) -> Output:
    options, settings = output.get("config_options") or {}, output.get("settings") or {}
    has_zone = any(name.lower() == "timezone" for name in (*options, *settings))
    return output | {
        "config_options": options | {"access_mode": "READ_ONLY"},
        "settings": settings if has_zone else settings | {"TimeZone": "UTC"},
    }


def _writes_files(sql: str) -> bool:
    if "copy" not in sql.lower() and "export" not in sql.lower():
        return False
    try:
        with duckdb.connect() as connection:
            return any(statement.type in _WRITE_FILES for statement in connection.extract_statements(sql))
    except duckdb.Error:
        # It does not parse, which dbt is about to report.
        return False
