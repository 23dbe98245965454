"""Runs one Python step of a plan. Its tables travel to its process and back as Parquet files."""

import contextlib
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from orchestration.core import cancelling
from orchestration.core.locks import locked
from orchestration.errors import BuildError
from orchestration.runners.containers.engine import Images
from orchestration.runners.job import Container, Job
from orchestration.runners.launch import Launch, launch_here
from orchestration.sql import ident, types
from orchestration.sql.binding import empty_query, first_line, schema_of
from orchestration.sql.trees import Schema, column, render
from orchestration.sql.type_names import for_parquet
from orchestration.transforms.compiler.plan import PythonCall
from orchestration.transforms.execution import columns_of, scan_parquet

DEFAULT_TIMEOUT_SECONDS = 3600


@dataclass(frozen=True)
class LaunchContext:
    """How a step's process is started, its name in messages, and where its job's folder is made."""

    launch: Launch = launch_here
    name: str | None = None
    scratch: Path | None = None
    images: Images = field(default_factory=Images)


def run_step(
    connection: duckdb.DuckDBPyConnection,
    call: PythonCall,
    inputs: Mapping[str, duckdb.DuckDBPyRelation],
    context: LaunchContext | None = None,
) -> duckdb.DuckDBPyRelation:
    """Run a step in a process of its own, and give its rows, with exactly `call.columns`."""
    with finished_job(call, inputs, context or LaunchContext()) as job:
        if not job.written:
            fix = "Call `runner.target.write(rows)`, with `[]` for no rows; or set `creates_table: false`."
            raise BuildError(f"{job.name} ended without writing its target.", place=job.file, fix=fix)
        if job.container and any(path.is_symlink() or not path.is_file() for path in job.written):
            # A link would be followed here, to a file that the container was not given.
            cause = f"{job.name} left something other than a file in its target."
            raise BuildError(cause, place=job.file, fix="Write with `runner.target.write(rows)`.")
        try:
            return _load_target(connection, job)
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
            _container(call, context.images),
        )
        job.save()
        cancelling.watch(job)
        for alias, rows in inputs.items():
            rows.project(for_parquet(job.inputs[alias])).to_parquet(str(job.input(alias)))
        with locked(job.lock):
            error = context.launch(job).error
        if error:
            raise BuildError(f"{job.name} failed. {error['cause']}", place=error["place"], fix=error["fix"])
        yield job


def _container(call: PythonCall, images: Images) -> Container | None:
    if call.container is None:
        return None
    try:
        image = images.find(call.container["image"])
    except BuildError as error:
        raise BuildError(error.cause, place=call.file, fix=error.fix) from None
    return Container(**call.container, engine=image.engine.program, digest=image.digest)


def _load_target(connection: duckdb.DuckDBPyConnection, job: Job) -> duckdb.DuckDBPyRelation:
    """What the runner wrote, as a temporary table of the declared types. A value that does not fit fails."""
    table = f"weir_runner_{uuid.uuid4().hex}"
    connection.execute(f"create temporary table {table} as {empty_query(job.columns or {})}")
    # Parts of unlike types are read apart, since a type that holds both may hold neither exactly.
    alike: dict[tuple[tuple[str, str], ...], list[Path]] = {}
    for path in job.written:
        alike.setdefault(tuple(columns_of(connection, scan_parquet(path)).items()), []).append(path)
    for found, paths in alike.items():
        connection.execute(
            f"insert into {table} {_conformed(connection, job, scan_parquet(*paths), dict(found))}"
        )
    return connection.sql(f"from {table}")


def _conformed(connection: duckdb.DuckDBPyConnection, job: Job, scan: str, found: Schema) -> str:
    values = []
    for name, type_ in (job.columns or {}).items():
        own, value = ident(name), render(types.convert(column(name), found[name], type_), pretty=False)
        values.append(value)
        misfits = f"select {own}::varchar {scan} where {own} is not null and ({value}) is null limit 1"
        if types.can_fail(found[name], type_) and (misfit := connection.execute(misfits).fetchall()):
            raise BuildError(
                f"{job.name} wrote '{misfit[0][0][:80]}' in the column '{name}', which is {type_}.",
                place=job.file,
                fix="Correct the value, or the column's declared type.",
            )
    return f"select {', '.join(values)} {scan}"
