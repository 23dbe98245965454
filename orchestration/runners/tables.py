"""Tables on their way to a runner and back, as Parquet files."""

import uuid
from pathlib import Path

import duckdb

from orchestration.errors import BuildError
from orchestration.runners.job import Job
from orchestration.sql import ident, types
from orchestration.sql.binding import empty_query
from orchestration.sql.trees import Schema, column, render
from orchestration.transforms.execution import columns_of, scan_parquet

_CARRIED_AS = {
    "HUGEINT": "DECIMAL(38,0)",
    **dict.fromkeys(["UHUGEINT", "BIGNUM", "INTERVAL", "BIT", "TIME WITH TIME ZONE", "GEOMETRY"], types.TEXT),
}
"""Types that Parquet or Arrow would change."""


def export(relation: duckdb.DuckDBPyRelation, path: Path) -> None:
    values = [
        f"cast({ident(name)} as {_CARRIED_AS[str(type_)]}) as {ident(name)}"
        if str(type_) in _CARRIED_AS
        else ident(name)
        for name, type_ in zip(relation.columns, relation.types, strict=True)
    ]
    relation.project(", ".join(values)).to_parquet(str(path))


def load_target(connection: duckdb.DuckDBPyConnection, job: Job) -> duckdb.DuckDBPyRelation:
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
