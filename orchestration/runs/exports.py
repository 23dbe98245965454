"""Keeps the files of dbt-duckdb's `external` models in line with the published generation."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestration.runs.session import Session
from orchestration.sql import ident, literal
from orchestration.storage import digest, read_cache, write_cache
from orchestration.warehouse.ledger import Table

if TYPE_CHECKING:
    from orchestration.warehouse.database import Database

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
    from orchestration.warehouse.database import DatabaseError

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


def _write(database: "Database", table: Table, location: str, options: dict[str, Any]) -> None:
    clauses = []
    if partitions := options.pop("partition_by", None):
        names = partitions.strip("()").split(",") if isinstance(partitions, str) else partitions
        clauses.append(f"partition_by ({', '.join(ident(name.strip()) for name in names)})")
        options = {k: v for k, v in options.items() if not k.startswith("overwrite")} | {"overwrite": True}
    clauses += [f"{ident(name)} {literal(value)}" for name, value in options.items()]
    if "://" not in location:
        Path(location).parent.mkdir(parents=True, exist_ok=True)
    database.execute(f"copy {table.relation} to {literal(location)} ({', '.join(clauses)})")
