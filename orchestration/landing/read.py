"""Read one file as landing would, without a table to put it in."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import duckdb
from duckdb import DuckDBPyConnection

from orchestration.errors import WeirError
from orchestration.landing.delivery import Delivery, reading_errors, with_exact_types
from orchestration.landing.in_place import InPlace, in_place
from orchestration.landing.notes import SOURCE_HINT
from orchestration.landing.records import layout
from orchestration.landing.source import SettingNeeded
from orchestration.landing.spec import TableSpec

if TYPE_CHECKING:
    import pyarrow


@dataclass(frozen=True)
class FileRows:
    relation: str
    """To put after FROM: the good rows, as `columns` and then `_row`."""
    columns: dict[str, str]
    missing: list[str]
    """The declared columns that the file lacks. They come last, and are NULL."""
    rejected: str | None
    """To put after FROM: the other rows, as `_row, raw, reason, period`. None if there are none."""
    notes: list[str]
    in_place: InPlace | None = None
    """With `may_stay`: how another engine can read the same rows itself. `relation` may then lack `_row`."""


def folder_columns(
    con: DuckDBPyConnection, folder: Path, files: Iterable[str], spec: TableSpec
) -> dict[str, str]:
    """The data columns that a folder would land as, going by each plain file's first rows."""
    spec, records = with_exact_types(con, spec), {}
    for file in files:
        with tempfile.TemporaryDirectory(prefix="weir-") as scratch, reading_errors(folder / file):
            delivery = Delivery(con, folder / file, spec, Path(scratch), PurePosixPath(file).parent.parts)
            delivery.skim()
            records[file] = {"columns": delivery.describe_columns()}
    return layout(spec, records)


def partition_folders(path: Path) -> list[str]:
    """The folders named `key=value` directly above a file."""
    return list(takewhile(lambda name: "=" in name, reversed(path.absolute().parent.parts)))[::-1]


@contextmanager
def read_file(
    con: DuckDBPyConnection,
    path: Path,
    spec: TableSpec,
    *,
    setting_hint: str = SOURCE_HINT,
    may_stay: bool = False,
) -> Iterator[FileRows]:
    """The file as SQL, valid within the block. `con` must not be in a transaction."""
    if not path.is_file():
        raise WeirError("There is no such file.", place=path, fix="Check the path.")
    spec = with_exact_types(con, spec)
    with tempfile.TemporaryDirectory(prefix="weir-") as scratch:
        with reading_errors(path, setting_hint):
            delivery = Delivery(con, path, spec, Path(scratch), partition_folders(path), is_landed=False)
            rows = _rows_of(delivery, setting_hint)
            may_stay = may_stay and not rows.rejected
            stored = in_place(con, {path.name: (path, delivery)}, rows.columns) if may_stay else None
        yield replace(rows, in_place=stored)


def read_arrow(
    con: DuckDBPyConnection, table: "pyarrow.Table", spec: TableSpec, *, setting_hint: str
) -> FileRows:
    """The table as SQL. It is read as it would be from a Parquet file."""
    import pyarrow

    from orchestration.landing.formats.arrow import open_arrow

    spec = with_exact_types(con, spec)
    try:
        return _rows_of(Delivery(con, open_arrow(con, table, spec), spec, Path()), setting_hint)
    except SettingNeeded as error:
        raise WeirError(error.cause, place=spec.name, fix=error.fix_with(setting_hint)) from None
    except (duckdb.Error, pyarrow.ArrowException) as error:
        cause = "This frame can't be read: " + str(error).partition("\n")[0]
        raise WeirError(cause, place=spec.name, fix="Convert that column to a plainer type.") from None


def _rows_of(delivery: Delivery, setting_hint: str) -> FileRows:
    delivery.examine()
    columns = {reading.name: reading.own_type or "VARCHAR" for reading in delivery.present}
    missing = {
        name: kind or "VARCHAR" for name, kind in delivery.spec.required.items() if name not in columns
    }
    columns |= missing
    rejects = delivery.rejects(columns)
    if rejects and not delivery.con.execute(f"select 1 from ({rejects}) limit 1").fetchall():
        rejects = None
    notes = [note.say(setting_hint) for note in delivery.notes()]
    relation = f"({delivery.select(columns, sift=rejects is not None)})"
    return FileRows(relation, columns, list(missing), rejects and f"({rejects})", notes)
