"""Reads sample rows of a file, as `weir apply` would read it."""

import json
import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import duckdb

from orchestration.errors import WeirError
from orchestration.landing.file_sets import files_of, read_files
from orchestration.landing.read import FileRows, read_file
from orchestration.landing.spec import EVERY_COLUMN, TableSpec
from orchestration.sql import ident
from orchestration.sql.type_names import TEXT, ZONED, kind
from orchestration.transforms.files import READ_HINT
from orchestration.transforms.suggest.fields import Field, fields_of, is_nested, members

SAMPLE_ROWS = 5000
_ANY_CONVENTION = {"decimal": ".", "date_order": "dmy"}


@dataclass
class Sample:
    fields: list[Field]
    columns: dict[str, str]
    rows: int
    wrapper: str | None = None
    """The column that has the rows, in a file such as `{"data": [...]}`. The fields are then its members."""
    notes: list[str] = field(default_factory=list)


def connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    return connection.execute("set enable_progress_bar = false; set TimeZone = 'UTC'")


def sample_file(path: Path, settings: Mapping[str, Any], *, restricted: bool = False) -> Sample:
    """A file whose dates or numbers could be read in two ways is sampled as text, with a note."""
    spec = TableSpec.from_source("input", {}, {"short_rows": "pad", **settings}, "--read")
    spec = replace(spec, restricted=(EVERY_COLUMN,) if restricted else ())
    with ExitStack() as stack:
        connection, notes = stack.enter_context(connect()), []
        try:
            rows = _open(stack, connection, path, spec)
        except WeirError as doubt:
            if not re.search("|".join(_ANY_CONVENTION), doubt.fix or ""):
                raise
            columns = _open(stack, connection, path, replace(spec, **_ANY_CONVENTION)).columns  # type: ignore[arg-type]
            texts = {
                name: TEXT
                for name, type_ in columns.items()
                if not (is_nested(type_) or kind(type_) == "list")
            }
            rows = _open(stack, connection, path, replace(spec, columns=dict(texts)))
            notes = [f"{path}: its values are compared as text. {doubt.cause}"]
        if not rows.columns:
            raise WeirError("The file has no columns.", place=path, fix="Check that it is the right file.")
        found = sample_relation(connection, rows.relation, rows.columns)
    found.notes = notes
    return found


def _open(stack: ExitStack, connection: duckdb.DuckDBPyConnection, path: Path, spec: TableSpec) -> FileRows:
    if several := files_of(path):
        return stack.enter_context(read_files(connection, several, spec, setting_hint=READ_HINT))
    return stack.enter_context(read_file(connection, path, spec, setting_hint=READ_HINT))


def sample_relation(connection: duckdb.DuckDBPyConnection, relation: str, columns: dict[str, str]) -> Sample:
    """Rows are taken from all over the table, the same ones each time, and kept in their order."""
    casts = ("::json" if is_nested(type_) else "::timestamp" * (type_ == ZONED) for type_ in columns.values())
    listed = ", ".join(ident(name) + cast for name, cast in zip(columns, casts, strict=True))
    rows = connection.execute(
        f"select {listed} from (select * from {relation} order by hash(_row) limit {SAMPLE_ROWS}) order by _row"
    ).fetchall()
    by_column = {
        name: fields_of(name, type_, [row[at] for row in rows])
        for at, (name, type_) in enumerate(columns.items())
    }
    lists = [name for name, found in by_column.items() if all(each.list_at == 1 for each in found)]
    if len(rows) == 1 and len(lists) == 1 and len(columns) <= 4:
        held = rows[0][list(columns).index(lists[0])]
        if len(items := json.loads(held)[:SAMPLE_ROWS]) > 1 or len(columns) == 1:
            return Sample(
                [replace(f, in_json=True, root=lists[0]) for f in members((), items)],
                columns,
                len(items),
                lists[0],
            )
    return Sample([each for found in by_column.values() for each in found], columns, len(rows))
