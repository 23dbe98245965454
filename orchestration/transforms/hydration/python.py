"""What the dbt model of a Python step calls."""

import json
from pathlib import Path
from typing import Any

import duckdb

from orchestration.transforms.compiler.plan import PythonCall
from orchestration.transforms.hydration.store import located
from orchestration.workspace import Workspace


def restored_call(workspace: Workspace, stored: dict[str, Any]) -> PythonCall:
    file, *files = (str(located(workspace, path)) for path in (stored["file"], *stored["files"]))
    return PythonCall(**(stored | {"file": file, "files": files}))


def run_in_dbt(
    connection: duckdb.DuckDBPyConnection, call: str, inputs: dict[str, duckdb.DuckDBPyRelation]
) -> duckdb.DuckDBPyRelation:
    from orchestration.runners.steps import run_step

    # The candidate is a file somewhere under <workspace>/.weir/.
    [(database,)] = connection.execute(
        "select path from duckdb_databases() where database_name = current_database()"
    ).fetchall()
    root = next(folder.parent for folder in Path(database).parents if folder.name == ".weir")
    return run_step(connection, restored_call(Workspace.open(root), json.loads(call)), inputs)
