"""An engine that runs a transform for `apply` and has no dbt target, such as Spark. It is listed in `choose.py`."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow

    from orchestration.engines.translation import Translation
    from orchestration.sql.native import NativeSql
    from orchestration.sql.trees import Schema


class ClusterError(Exception):
    """A query failed in the engine. The message is the engine's reason, in one line."""


class Cluster(ABC):
    """A session of weir's own. Queries are in the engine's SQL, and a table is a plain name to put after FROM."""

    @abstractmethod
    def view(self, query: str) -> str:
        """Name a query as a table, and run nothing."""

    @abstractmethod
    def keep(self, query: str) -> str:
        """Run a query, and hold its rows in the engine as a table."""

    @abstractmethod
    def read(self, folder: Path, *, like: str | None = None, with_file_name: bool = False) -> str:
        """Name a folder's Parquet files as a table.

        `like` is a query with their columns, which spares looking. `with_file_name` adds a last column.
        """

    @abstractmethod
    def write(self, query: str, folder: Path, *, one_file: bool, metadata: dict[str, str]) -> None:
        """Make a folder with a query's rows, as Parquet files. `metadata` is that of their first column."""

    @abstractmethod
    def fetch(self, query: str) -> list[tuple]:
        """Return the few rows of a summary."""

    @abstractmethod
    def columns(self, query: str) -> "Schema":
        """Return a query's columns, with DuckDB's types. Raises `Unsupported` for a type that has none."""

    @abstractmethod
    def native_sql(self, text: str, columns: "Schema") -> "NativeSql":
        """Read an expression in the engine's own SQL over these columns, or raise `ValueError`."""

    @abstractmethod
    def frame_columns(self, frame: Any) -> "Schema":
        """Return the columns of a user's data frame, as `columns` does."""

    @abstractmethod
    def from_arrow(self, table: "pyarrow.Table") -> str:
        """Send rows to the engine, as a table."""

    @abstractmethod
    def from_frame(self, frame: Any) -> str:
        """Name a user's data frame as a table."""

    @abstractmethod
    def to_frame(self, query: str) -> Any:
        """Give a query of kept tables as a data frame of the user's session."""


class ClusterEngine(ABC):
    name: str
    title: str

    @abstractmethod
    def translation(self) -> "Translation":
        """How a transform's SQL, which is DuckDB's, is rewritten for it."""

    @abstractmethod
    def connect(self, address: str | None) -> AbstractContextManager[Cluster]:
        """Open a session at an address, or else on this machine. It starts when it is first used."""

    @abstractmethod
    def owns(self, frame: object) -> bool:
        """Whether this is one of the engine's data frames."""

    @abstractmethod
    def beside(self, frame: Any) -> AbstractContextManager[Cluster]:
        """Open a session on the cluster that holds a data frame."""
