"""Running one Python step of a plan."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import duckdb

from orchestration.core.locks import locked
from orchestration.errors import BuildError
from orchestration.runners import tables
from orchestration.runners.job import Job
from orchestration.runners.launch import Launch, launch_here
from orchestration.sql.binding import first_line, schema_of
from orchestration.transforms.compiler.plan import PythonCall

DEFAULT_TIMEOUT_SECONDS = 3600


@dataclass(frozen=True)
class LaunchContext:
    """How a step's process is started, its name in messages, and where its job's folder is made."""

    launch: Launch = launch_here
    name: str | None = None
    scratch: Path | None = None


def run_step(
    connection: duckdb.DuckDBPyConnection,
    call: PythonCall,
    inputs: Mapping[str, duckdb.DuckDBPyRelation],
    context: LaunchContext | None = None,
) -> duckdb.DuckDBPyRelation:
    """Run a step in a process of its own, and give its rows, with exactly `call.columns`."""
    with finished_job(call, inputs, context or LaunchContext()) as job:
        return _target(connection, job)


def _target(connection: duckdb.DuckDBPyConnection, job: Job) -> duckdb.DuckDBPyRelation:
    if not job.written:
        raise BuildError(
            f"{job.name} ended without writing its target.",
            place=job.file,
            fix="Call `runner.target.write(rows)`, with `[]` for no rows; or set `creates_table: false`.",
        )
    try:
        return tables.load_target(connection, job)
    except duckdb.Error as error:
        cause = f"What {job.name} wrote can't be read: {first_line(error)}"
        raise BuildError(cause, place=job.file, fix="Write the declared types.") from None


@contextlib.contextmanager
def finished_job(
    call: PythonCall, inputs: Mapping[str, duckdb.DuckDBPyRelation], context: LaunchContext
) -> Iterator[Job]:
    """Run the call, and keep its folder for the length of the block. One with no columns is log-only."""
    with tempfile.TemporaryDirectory(prefix="weir-runner-", dir=context.scratch) as folder:
        job = Job(
            Path(folder).resolve(),
            context.name or (Path(call.file).name if call.pattern == "python" else call.pattern),
            call.file,
            call.source,
            call.function,
            call.params,
            {alias: schema_of(rows) for alias, rows in inputs.items()},
            call.columns or None,
            call.timeout_seconds or DEFAULT_TIMEOUT_SECONDS,
            call.files,
        )
        job.save()
        for alias, rows in inputs.items():
            tables.export(rows, job.input(alias))
        with locked(job.lock):
            error = context.launch(job).error
        if error:
            raise BuildError(f"{job.name} failed. {error['cause']}", place=error["place"], fix=error["fix"])
        yield job
