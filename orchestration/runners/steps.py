"""Running one Python step of a plan."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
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
    """Where a step runs."""

    launch: Launch = launch_here
    name: str | None = None
    scratch: Path | None = None
    on_failure: Callable[[BuildError], None] = lambda _: None


LAUNCH_CONTEXT: ContextVar[LaunchContext | None] = ContextVar("site", default=None)
"""Set by a run, on the thread on which dbt is about to build a Python model."""


def run_step(
    connection: duckdb.DuckDBPyConnection, call: PythonCall, inputs: Mapping[str, duckdb.DuckDBPyRelation]
) -> duckdb.DuckDBPyRelation:
    """The step's rows, with exactly `call.columns`."""
    site = LAUNCH_CONTEXT.get() or LaunchContext()
    try:
        with finished_job(call, inputs, site) as job:
            return _target(connection, job)
    except BuildError as error:
        site.on_failure(error)
        raise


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
    call: PythonCall, inputs: Mapping[str, duckdb.DuckDBPyRelation], site: LaunchContext
) -> Iterator[Job]:
    """Run the call, and keep its folder for the length of the block. One with no columns is log-only."""
    with tempfile.TemporaryDirectory(prefix="weir-runner-", dir=site.scratch) as folder:
        job = Job(
            Path(folder).resolve(),
            site.name or (Path(call.file).name if call.pattern == "python" else call.pattern),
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
            error = site.launch(job).error
        if error:
            raise BuildError(f"{job.name} failed. {error['cause']}", place=error["place"], fix=error["fix"])
        yield job
