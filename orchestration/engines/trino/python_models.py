"""Python models on Trino, which cannot run them: the model runs in this process, as it would on DuckDB."""

import contextlib
import traceback
from pathlib import Path
from typing import Any

import duckdb

from orchestration.core.project import Node
from orchestration.engines.trino.candidate import TrinoCandidate
from orchestration.engines.trino.staging import fetched, scratch_duckdb, staged
from orchestration.errors import BuildError, WeirError


def run_python_model(database: TrinoCandidate, project_dir: Path, node: Node, code: str) -> str:
    """Load what the model returns into Trino, and give a query of it, which dbt materializes like any other."""
    with scratch_duckdb(database) as local:
        namespace: dict[str, Any] = {"__name__": node.identifier}
        try:
            with contextlib.chdir(project_dir):
                exec(compile(code, node.path, "exec"), namespace)
                dbt = namespace["dbtObj"](lambda relation: fetched(database, local, relation))
                result = namespace["model"](dbt, local)
                if isinstance(result, duckdb.DuckDBPyRelation):
                    result.create("weir_result")
                else:
                    local.register("weir_result", result)
        except WeirError:
            raise
        except Exception as error:
            frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == node.path]
            line = f"line {frames[0].lineno}: " if frames else ""
            raise BuildError(
                f"{node.name} could not be built: {line}{type(error).__name__}: {error}",
                place=node.path,
                fix="Correct the model and run again. Nothing was published.",
            ) from None
        with staged(database, local, "select * from weir_result") as rows:
            return f"select * from {database.scratch(f'python_{node.identifier}', rows)}"
