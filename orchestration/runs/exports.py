"""Writes the files of dbt-duckdb's `external` models, once their rows are published."""

import contextlib
from pathlib import Path

from orchestration.project.model import Node
from orchestration.runs.session import Session
from orchestration.sql import ident, literal
from orchestration.warehouse.database import DatabaseError


def write_exports(session: Session, nodes: list[Node]) -> list[str]:
    """Returns a notice for each file that could not be written."""
    notices = []
    with (
        session.warehouse.require_published().read() as database,
        contextlib.chdir(session.workspace.project_dir),
    ):
        for node in nodes:
            assert node.export is not None
            location, options = node.export["location"], dict(node.export["options"])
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
                database.execute(f"copy {node.relation} to {literal(location)} ({', '.join(clauses)})")
            except (DatabaseError, OSError) as error:
                notices.append(
                    f"{node.name} is published, but {location} was not written: {error} "
                    f"`weir run --full --select {node.name}` tries again."
                )
    return notices
