"""Writes the files of dbt-duckdb's `external` models, once their rows are published."""

import contextlib
from collections.abc import Collection
from pathlib import Path

from orchestration.runs.session import Session
from orchestration.sql import ident, literal


def write_exports(session: Session, models: Collection[str]) -> list[str]:
    """Returns a notice for each file that could not be written."""
    published = session.warehouse.require_published()
    exported = {
        name: (t, t.export) for name, t in published.ledger.tables.items() if t.export and name in models
    }
    if not exported:
        return []
    from orchestration.warehouse.database import DatabaseError

    notices = []
    with (
        published.read() as database,
        contextlib.chdir(session.workspace.project_dir),
    ):
        for model, (table, export) in exported.items():
            location, options = export["location"], dict(export["options"])
            clauses = []
            if partitions := options.pop("partition_by", None):
                names = partitions.strip("()").split(",") if isinstance(partitions, str) else partitions
                clauses.append(f"partition_by ({', '.join(ident(name.strip()) for name in names)})")
                options = {k: v for k, v in options.items() if not k.startswith("overwrite")} | {
                    "overwrite": True
                }
            clauses += [f"{ident(name)} {literal(value)}" for name, value in options.items()]
            try:
                if "://" not in location:
                    Path(location).parent.mkdir(parents=True, exist_ok=True)
                database.execute(f"copy {table.relation} to {literal(location)} ({', '.join(clauses)})")
            except (DatabaseError, OSError) as error:
                notices.append(
                    f"{model} is published, but {location} was not written: {error} "
                    f"`weir run --full --select {model}` tries again."
                )
    return notices
