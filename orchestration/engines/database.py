"""The tables of one generation or candidate, on either engine.

SQL names a table as the dbt project does, wherever the engine keeps it. Types have DuckDB's names.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import duckdb

from orchestration.core.ledger import Columns, Table
from orchestration.engines.engine import Engine
from orchestration.sql.dialect import Dialect

if TYPE_CHECKING:
    import pyarrow as pa

    from orchestration.engines.duckdb.database import DuckDatabase

DatabaseError = duckdb.Error
"""The engine refused some SQL. Trino's refusals are raised as this too."""


class TooCostlyError(Exception):
    """SQL was stopped within `Database.time_limit`. The message goes on from the name of what was running."""


class BatchSize(NamedTuple):
    """How many input rows one statement should read."""

    least: int
    """Enough to keep every thread busy."""
    most: int
    """Few enough for a join of them to fit in memory."""


class Database(ABC):
    engine: Engine
    catalog: str
    folder: Path
    """A candidate's own folder on this machine."""

    @property
    def dialect(self) -> Dialect:
        return self.engine.dialect

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None:
        """Release the connection. Using the database again reopens it."""

    @abstractmethod
    def fetch_table(self, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
        """Column names and rows."""

    def execute(self, sql: str) -> None:
        """A statement may change only a table that was given to `create` or `prepare_write`."""
        self.fetch_table(sql)

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.fetch_table(sql)[1]

    def fetch_arrow(self, sql: str) -> "pa.Table":
        """Return a query's rows as an Arrow table. Here the types are inferred from the values."""
        import pyarrow as pa

        names, rows = self.fetch_table(sql)
        return pa.table([[row[i] for row in rows] for i in range(len(names))], names=names)

    def records(self, sql: str) -> list[dict[str, Any]]:
        names, rows = self.fetch_table(sql)
        return [dict(zip(names, row, strict=True)) for row in rows]

    @abstractmethod
    def require_one_query(self, sql: str) -> str:
        """A user's SQL, fit to run on a generation."""

    @abstractmethod
    def columns(self, relation: str) -> Columns:
        """Of a table, or of a query in parentheses."""

    @abstractmethod
    def tables(self) -> dict[tuple[str, str], str]:
        """`table` or `view`, by lower-case schema and name."""

    @abstractmethod
    def type(self, name: str) -> str:
        """A type as this engine's SQL names it."""

    @abstractmethod
    def row_hash(self, columns: Columns) -> str:
        """An expression of a row's values, whose sum over any number of rows is exact."""

    @abstractmethod
    def create(self, schema: str, name: str, query: str, *, catalog: str = "") -> None:
        """Make a table of a query's rows, in place of whatever had that name."""

    @abstractmethod
    def prepare_write(self, schema: str, name: str, *, keep_rows: bool) -> None:
        """Let SQL change this table, or, without `keep_rows`, replace it."""

    @abstractmethod
    def drop(self, schema: str, name: str, catalog: str = "") -> None:
        """Take a table or a view out, if there is one."""

    def move(self, old: Table, new: Table) -> None:
        """Give a table another schema or name."""
        self.create(new.schema, new.identifier, f"select * from {old.relation}", catalog=new.catalog)
        self.drop(old.schema, old.identifier, old.catalog)

    @abstractmethod
    def in_duckdb(
        self, relations: Sequence[str], folder: Path
    ) -> AbstractContextManager[tuple["DuckDatabase", list[str]]]:
        """A DuckDB database that has these tables, and their names in it. Any copies wait under `folder`."""

    @abstractmethod
    def time_limit(self, seconds: float) -> AbstractContextManager[None]:
        """Within the block, SQL that takes longer, or runs out of memory, stops with a `TooCostlyError`."""

    def attaching(self, files: Mapping[str, str]) -> AbstractContextManager[None]:
        """Let SQL read the databases that the profile attaches, given their files by alias."""
        return nullcontext()

    def batch_size(self) -> BatchSize | None:
        """None where a large query is best left whole."""
        return None

    def block_ranges(self, relation: str, column: str) -> list[tuple[str, str]]:
        """Estimate a column's least and greatest value, as text, in some of the blocks that a scan can skip."""
        return []

    def make_repeatable(self) -> None:
        """Have the same query give the same rows each time, as far as the engine can, at some cost in speed."""
        return

    @abstractmethod
    def scratch(self, name: str, query: str) -> str:
        """Set a query's rows aside until `close`, and return their relation. No generation holds it."""
