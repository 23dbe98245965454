"""One transform on files, on DuckDB or on a cluster: no workspace, Dagster or dbt."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from orchestration.engines.choose import cluster_engine
from orchestration.errors import BuildError, WeirError
from orchestration.runs.applying.folder import MASKS, OutFolder, out_folder
from orchestration.runs.applying.on_duckdb import DuckRun, compile_for, connect
from orchestration.runs.applying.plan_run import FAILED_FIX, Earlier
from orchestration.runs.applying.result import Applied as Applied
from orchestration.runs.applying.result import Verdict as Verdict
from orchestration.runs.transforms.permission import refuse_external_logic
from orchestration.sql import literal
from orchestration.sql.binding import first_line
from orchestration.transforms.compiler.plan import Plan, PythonCall
from orchestration.transforms.execution import scan_parquet
from orchestration.transforms.files import OpenFiles, open_files
from orchestration.transforms.spec.load import Transform

if TYPE_CHECKING:
    from orchestration.runs.applying.cluster_files import ClusterFileRun


def queries_for_files(
    transform: Transform, inputs: Sequence[str], read: Sequence[str], engine: str, master: str | None
) -> dict[str, str]:
    """Write the query of each table, in the engine's SQL."""
    with ExitStack() as stack:
        return _prepared(stack, transform, inputs, read, None, engine, master).as_text()


def apply(
    transform: Transform,
    inputs: Sequence[str],
    out: Path,
    read: Sequence[str] = (),
    *,
    allow_external_logic: bool = False,
    engine: str = "duckdb",
    master: str | None = None,
) -> Applied:
    """Write `accepted.parquet` and `quarantined.parquet` into `out`: all of the files, or none."""
    if out.exists() and not out.is_dir():
        raise WeirError("--out is a file.", place=out, fix="Name a folder.")
    with ExitStack() as stack:
        run = _prepared(stack, transform, inputs, read, out, engine, master)
        for step in run.plan.steps.values():
            if isinstance(step.body, PythonCall) and not allow_external_logic:
                refuse_external_logic(step.body, "pass --allow-external-logic")
        folder = stack.enter_context(out_folder(out))
        try:
            result = run.write(folder)
        except duckdb.Error as error:
            raise BuildError(first_line(error), place=transform.place.file, fix=FAILED_FIX) from None
        if result.outcome == "written":
            result.files = folder.publish()
        return result


def _prepared(
    stack: ExitStack,
    transform: Transform,
    inputs: Sequence[str],
    read: Sequence[str],
    out: Path | None,
    engine: str,
    master: str | None,
) -> "_FileRun | ClusterFileRun":
    """Open the files until `stack` closes, and compile the transform for their columns and for the engine."""
    chosen, connection = cluster_engine(engine, master), connect(stack)
    if chosen is None:
        opened = open_files(stack, connection, transform, inputs, read, out)
        return _FileRun(connection, transform, compile_for(connection, transform, opened), opened)
    from orchestration.runs.applying.cluster_files import ClusterFileRun
    from orchestration.runs.applying.exporting import refuse_infinite_times, use_microseconds
    from orchestration.runs.applying.on_cluster import native_reader, reporting

    cluster = stack.enter_context(reporting(chosen.connect(master), chosen, transform))
    opened = open_files(stack, connection, transform, inputs, read, out, may_stay=True)
    use_microseconds(connection, opened)
    refuse_infinite_times(connection, opened)
    plan = compile_for(connection, transform, opened, native_reader(chosen, cluster))
    return ClusterFileRun(chosen, cluster, transform, plan, connection, opened)


class _FileRun(DuckRun):
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, transform: Transform, plan: Plan, opened: OpenFiles
    ) -> None:
        super().__init__(connection, transform, plan, opened.unreadable)
        self._notes = opened.notes

    def as_text(self) -> dict[str, str]:
        return self.plan.as_text()

    def write(self, folder: OutFolder) -> Applied:
        """Stage each table in the folder."""
        self._folder = folder
        return self.run(self._notes)

    def store(self, name: str, query: str) -> tuple[int, str]:
        path, masks = self._folder.staged(name), self.transform.masks
        metadata = f", kv_metadata {{{MASKS}: {literal(json.dumps(masks))}}}" if masks else ""
        [(rows,)] = self.fetch(f"copy ({self.storable(query)}) to {literal(path)} (format parquet{metadata})")
        return rows, scan_parquet(path)

    def earlier(self) -> Earlier | None:
        return self._folder.earlier(self.connection, scan_parquet)
