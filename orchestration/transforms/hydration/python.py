"""What the dbt model of a Python step calls. Stored artifacts import `run_in_dbt` from here."""

import json
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from orchestration.core.folder import WorkspaceFolder
from orchestration.errors import BuildError
from orchestration.sql import ident
from orchestration.transforms.compiler.plan import PythonCall
from orchestration.transforms.hydration.store import located

StoredCallRunner = Callable[
    [DuckDBPyConnection, dict[str, Any], dict[str, DuckDBPyRelation]], DuckDBPyRelation
]
CALL_RUNNER: ContextVar[StoredCallRunner] = ContextVar("call_runner")
"""Runs the step. A run sets it, on the thread on which dbt is about to build the model."""


def restored_call(workspace: WorkspaceFolder, stored: dict[str, Any]) -> PythonCall:
    """Read a call as an artifact stores it, with its paths made absolute."""
    file, *files = (str(located(workspace, path)) for path in (stored["file"], *stored["files"]))
    return PythonCall(**(stored | {"file": file, "files": files}))


def run_in_dbt(
    connection: DuckDBPyConnection, call: str, inputs: dict[str, DuckDBPyRelation], schemas: str = "{}"
) -> DuckDBPyRelation:
    """Run a stored call. `schemas` casts inputs from another engine to the columns that it was compiled for."""
    if (run := CALL_RUNNER.get(None)) is None:
        raise BuildError("A transform's Python step can't run in plain dbt.", fix="Build it with `weir run`.")
    for alias, columns in json.loads(schemas).items():
        values = (f"cast({ident(name)} as {type_}) as {ident(name)}" for name, type_ in columns.items())
        inputs[alias] = inputs[alias].project(", ".join(values))
    return run(connection, json.loads(call), inputs)
