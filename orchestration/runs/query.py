"""Runs one read-only query on a generation."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.json_values import jsonable
from orchestration.core.results import Result
from orchestration.engines.choose import open_warehouse
from orchestration.engines.database import Database, DatabaseError
from orchestration.engines.warehouse import Generation
from orchestration.errors import UsageError, WeirError

if TYPE_CHECKING:
    import pyarrow


@dataclass
class QueryRows(Result):
    """A query's answer. Its JSON form is a list with an object for each row."""

    columns: list[str]
    """A repeated name gets `_1` added."""
    rows: list[tuple[Any, ...]]

    def to_json(self) -> list[dict[str, Any]]:
        return [jsonable(dict(zip(self.columns, row, strict=True))) for row in self.rows]


def choose_generation(
    workspace: WorkspaceFolder, number: int | None, candidate: bool, preview: str | None = None
) -> Generation:
    if preview is not None:
        from orchestration.runs.previews.stored import find_preview

        if candidate or number is not None:
            raise UsageError(
                "A query reads one generation.", fix="Give one of --preview, --candidate and --generation."
            )
        return find_preview(workspace, preview)[1].generation
    warehouse = open_warehouse(workspace)
    if candidate:
        return warehouse.require_blocked()
    return warehouse.require_published() if number is None else warehouse.generation(number)


def query(generation: Generation, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Return the column names, made distinct, and the rows."""
    with _reading(generation) as database:
        names, rows = database.fetch_table(database.require_one_query(sql))
    return _distinct(names), rows


def query_arrow(generation: Generation, sql: str) -> "pyarrow.Table":
    with _reading(generation) as database:
        table = database.fetch_arrow(database.require_one_query(sql))
    return table.rename_columns(_distinct(table.column_names))


@contextlib.contextmanager
def _reading(generation: Generation) -> Iterator[Database]:
    with generation.read() as database:
        try:
            yield database
        except DatabaseError as error:
            listing = database.dialect.list_tables
            writes = "read-only" in str(error)
            raise WeirError(
                "A generation cannot be changed." if writes else f"The query failed: {str(error).strip()}",
                place="SQL",
                fix="Change the files or the models, and run `weir run`."
                if writes
                else f'Correct the query. `weir query "{listing}"` lists the tables.',
            ) from None


def _distinct(names: list[str]) -> list[str]:
    distinct: list[str] = []
    for name in names:
        while name in distinct:
            name += "_1"
        distinct.append(name)
    return distinct
