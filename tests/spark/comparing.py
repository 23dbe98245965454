"""Applies a spec to the same files on DuckDB and on Spark, and compares all that the two give."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import duckdb

from orchestration.runs.apply import apply
from orchestration.sql import literal
from orchestration.sql.binding import schema_of
from orchestration.sql.nested_types import rebuilt
from orchestration.sql.type_names import for_parquet
from orchestration.transforms.compiler.plan import given_input
from orchestration.transforms.library.examples import load_inputs
from tests.transforms.edge_values import plain
from tests.transforms.support import transform_of

ENGINES = ("duckdb", "spark")
AS_SPARK_WRITES = {"JSON": "VARCHAR", "UTINYINT": "SMALLINT", '"NULL"': "INTEGER"}


def as_files(transform, batch, types, folder):
    """Write each input's rows as Parquet. Returns them as `--input` takes them."""
    with duckdb.connect() as connection:
        connection.execute("set TimeZone = 'UTC'")
        for alias, columns in load_inputs(connection, transform, batch, types or {}).items():
            rows = f"select {for_parquet(columns)} from {given_input(alias)}"
            connection.execute(f"copy ({rows}) to {literal(folder / f'{alias}.parquet')}")
    return [f"{alias}={folder / alias}.parquet" for alias in batch]


def of_any_run(value):
    """Hide a run's id and its time."""
    if isinstance(value, datetime) and abs(value.replace(tzinfo=UTC) - datetime.now(UTC)) < timedelta(
        minutes=10
    ):
        return "now"
    return "run" if isinstance(value, str) and re.fullmatch(r"[0-9a-f]{8}-[-0-9a-f]{27}", value) else value


def table(path):
    with duckdb.connect() as connection:
        connection.execute("set TimeZone = 'UTC'")
        rows = connection.read_parquet(str(path))
        types = [
            (n, rebuilt(t, lambda leaf: AS_SPARK_WRITES.get(leaf, leaf))) for n, t in schema_of(rows).items()
        ]
        return types, sorted((plain([*map(of_any_run, row)]) for row in rows.fetchall()), key=repr)


def assert_same_on_files(transform, inputs, folder, **options):
    """Returns Spark's result."""
    ours, theirs = (
        apply(transform, inputs, folder / engine, engine=engine, allow_external_logic=True, **options)
        for engine in ENGINES
    )
    assert list(theirs.files) == list(ours.files)
    for name in ours.files:
        (columns, rows), (other_columns, other_rows) = table(ours.files[name]), table(theirs.files[name])
        assert other_columns == columns
        assert len(other_rows) == len(rows), (name, rows, other_rows)
        found = [
            f"{name}, {column}, row {one[0]!r}: {a!r} on DuckDB, {b!r} on Spark"
            for one, other in zip(rows, other_rows, strict=True)
            for (column, _), a, b in zip(columns, one, other, strict=True)
            if repr(a) != repr(b)
        ]
        assert not found, "\n".join(found[:40])
    assert replace(theirs, files={}, notes=[]) == replace(ours, files={}, notes=[])
    assert set(ours.notes) <= set(theirs.notes)
    return theirs


def assert_same(folder, spec, *batches, types=None, **links):
    """Each batch of rows is a run. Returns Spark's last result."""
    transform = transform_of(spec | {"links": [{"name": name, "table": name} for name in links]}, folder)
    for rows in batches:
        result = assert_same_on_files(
            transform, as_files(transform, {"source": rows, **links}, types, folder), folder
        )
    assert result.rows_input == len(rows)
    return result
