"""Tables on their way to a runner and back, as Parquet files."""

import glob
import uuid
from pathlib import Path

import duckdb

from orchestration.errors import BuildError
from orchestration.runners.job import Job
from orchestration.sql import ident, literal
from orchestration.transforms.compiler import types
from orchestration.transforms.compiler.trees import column, render

_CARRIED_AS = {
    "HUGEINT": "DECIMAL(38,0)",
    **dict.fromkeys(["UHUGEINT", "BIGNUM", "INTERVAL", "BIT", "TIME WITH TIME ZONE", "GEOMETRY"], types.TEXT),
}
"""Types that Parquet or Arrow would change."""


def export(relation: duckdb.DuckDBPyRelation, path: Path) -> None:
    values = [
        f"cast({ident(name)} as {_CARRIED_AS.get(str(type_), type_)}) as {ident(name)}"
        if str(type_) in _CARRIED_AS
        else ident(name)
        for name, type_ in zip(relation.columns, relation.types, strict=True)
    ]
    relation.project(", ".join(values)).to_parquet(str(path))


def load_target(connection: duckdb.DuckDBPyConnection, job: Job) -> duckdb.DuckDBPyRelation:
    """What the runner wrote, as a temporary table of the declared types. A value that does not fit fails."""
    files = ", ".join(literal(glob.escape(str(path))) for path in job.written)
    written = f"read_parquet([{files}], union_by_name = true, hive_partitioning = false)"
    relation = connection.sql(f"from {written}")
    found = dict(zip(relation.columns, map(str, relation.types), strict=True))
    values = []
    for name, type_ in (job.columns or {}).items():
        value = render(types.convert(column(name), found[name], type_), pretty=False)
        values.append(f"{value} as {ident(name)}")
        if not types.can_fail(found[name], type_):
            continue
        misfits = f"select {ident(name)}::varchar from {written} where {ident(name)} is not null and ({value}) is null"
        if misfit := connection.execute(f"{misfits} limit 1").fetchall():
            raise BuildError(
                f"{job.name} wrote '{misfit[0][0][:80]}' in the column '{name}', which is {type_}.",
                place=job.file,
                fix="Correct the value, or the column's declared type.",
            )
    table = f"weir_runner_{uuid.uuid4().hex}"
    connection.execute(f"create temporary table {table} as select {', '.join(values)} from {written}")
    return connection.sql(f"from {table}")
