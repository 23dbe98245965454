"""Keeps the files of dbt-duckdb's `external` models in line with the published generation."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestration.core.ledger import Table
from orchestration.core.storage import digest, read_cache, write_cache
from orchestration.runs.session import Session
from orchestration.sql import ident, literal

if TYPE_CHECKING:
    from orchestration.engines.database import Database

_CACHE_VERSION = 1


def stale_exports(session: Session) -> dict[str, Table]:
    """The models whose files are not known to hold the published rows: never written, cut short, or changed."""
    published = session.warehouse.published()
    tables = published.ledger.tables if published else {}
    return {
        name: table
        for name, table in tables.items()
        if table.export
        and read_cache(_record_path(session, table.export), _CACHE_VERSION) != _version(session, table)
    }


def write_exports(session: Session) -> list[str]:
    """Returns a notice for each file that could not be written."""
    if not (stale := stale_exports(session)):
        return []
    from orchestration.engines.database import DatabaseError

    notices = []
    with (
        session.warehouse.require_published().read() as database,
        contextlib.chdir(session.workspace.project_dir),
    ):
        for model, table in stale.items():
            export = table.export or {}
            try:
                _record_path(session, export).unlink(missing_ok=True)
                _write(database, table, export["location"], dict(export["options"]))
                write_cache(_record_path(session, export), _CACHE_VERSION, _version(session, table))
                if _other_partitions(table, export, database):
                    notices.append(
                        f"{export['location']} also holds partitions from earlier runs. They are left there, and "
                        f"unlike in dbt they are no part of {model}. An incremental model would keep them."
                    )
            except (DatabaseError, OSError) as error:
                notices.append(
                    f"{model} is published, but {export['location']} was not written: {error} "
                    "The next run tries again."
                )
    return notices


def _record_path(session: Session, export: dict[str, Any]) -> Path:
    return session.workspace.cache_dir / "exports" / f"{digest(export['location'])}.json"


def _version(session: Session, table: Table) -> str:
    location = str((table.export or {})["location"])
    stamps = {} if "://" in location else session.files.stamps(location)
    # By size and time alone, which a copy of the workspace keeps.
    return digest(table.checksum, table.export, {name: stamp[:2] for name, stamp in stamps.items()})


def _option(value: object) -> str:
    """As in dbt-duckdb, a list in parentheses, a struct or a quoted string is SQL already."""
    is_sql = isinstance(value, str) and (
        value == "*" or (len(value) > 1 and value[0] + value[-1] in ("()", "{}", "''"))
    )
    return str(value) if is_sql else literal(value)


def _other_partitions(table: Table, export: dict[str, Any], database: "Database") -> bool:
    """Whether the folder has rows that the table has not, which dbt's view of the folder would show."""
    options, location = export["options"], export["location"]
    if "partition_by" not in options or "://" in location or not table.rows:
        return False
    files = literal(f"{location}/*=*/**/*.{options['format']}")
    return bool(database.fetch(f"select count(*) from {files}")[0][0] > table.rows)


def _write(database: "Database", table: Table, location: str, options: dict[str, Any]) -> None:
    clauses = []
    if partitions := options.pop("partition_by", None):
        names = partitions.strip("()").split(",") if isinstance(partitions, str) else partitions
        clauses.append(f"partition_by ({', '.join(ident(name.strip()) for name in names)})")
        if not any(name.lower().startswith(("overwrite", "append")) for name in options):
            # Emptying the folder takes old partitions away, and would take any other file with them.
            is_all_ours = all("=" in entry.name for entry in Path(location).glob("*"))
            options["overwrite" if is_all_ours else "overwrite_or_ignore"] = True
    clauses += [f"{ident(name)} {_option(value)}" for name, value in options.items()]
    if "://" not in location:
        Path(location).parent.mkdir(parents=True, exist_ok=True)
    database.execute(f"copy {table.relation} to {literal(location)} ({', '.join(clauses)})")
