"""What the dbt model of a Python step calls."""

import json
from pathlib import Path
from typing import Any

import duckdb

from orchestration.core.folder import WorkspaceFolder
from orchestration.sql import ident
from orchestration.transforms.compiler.plan import PythonCall
from orchestration.transforms.hydration.store import located


def restored_call(workspace: WorkspaceFolder, stored: dict[str, Any]) -> PythonCall:
    file, *files = (str(located(workspace, path)) for path in (stored["file"], *stored["files"]))
    return PythonCall(**(stored | {"file": file, "files": files}))


def run_in_dbt(
    connection: duckdb.DuckDBPyConnection,
    call: str,
    inputs: dict[str, duckdb.DuckDBPyRelation],
    schemas: str = "{}",
) -> duckdb.DuckDBPyRelation:
    """`schemas` gives inputs that came from Trino the names and types that the step was compiled for."""
    from orchestration.runners.steps import run_step

    for alias, columns in json.loads(schemas).items():
        values = (f"cast({ident(name)} as {type_}) as {ident(name)}" for name, type_ in columns.items())
        inputs[alias] = inputs[alias].project(", ".join(values))
    # The candidate is a file somewhere under <workspace>/.weir/.
    [(database,)] = connection.execute(
        "select path from duckdb_databases() where database_name = current_database()"
    ).fetchall()
    root = next(folder.parent for folder in Path(database).parents if folder.name == ".weir")
    return run_step(connection, restored_call(WorkspaceFolder.open(root), json.loads(call)), inputs)
