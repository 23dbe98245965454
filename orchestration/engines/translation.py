"""How a transform's SQL, which is DuckDB's, is rewritten for another engine."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from orchestration.sql.trees import Expr, Schema


class Unsupported(Exception):
    """`what` has no known equal on the engine. `word` finds its line in the spec."""

    def __init__(self, what: str, fix: str | None = None, word: str | None = None) -> None:
        super().__init__(what)
        self.what, self.fix, self.word = what, fix, word


@dataclass(frozen=True)
class TranslatedQuery:
    sql: str
    scans: Counter[str]
    """How many times it reads each table."""


class Translation(ABC):
    """Rewrites queries so that they give DuckDB's rows and types, or raises `Unsupported`.

    Columns are always given with DuckDB's types.
    """

    manual: str
    """The page that lists the SQL which is translated."""
    list_contains: str
    """The function that tests whether a list has an item."""
    max_scans: int
    """How many table scans one query may expand to. A longer transform stores some of its steps as tables."""

    @abstractmethod
    def stored_columns(self, columns: Schema) -> Schema:
        """The columns, with the names and types by which the engine knows them."""

    @abstractmethod
    def translate(self, query: Expr, tables: Mapping[str, Schema], columns: Schema) -> TranslatedQuery:
        """Rewrite a query that reads `tables` and gives `columns`."""

    @abstractmethod
    def select(self, columns: Schema, origin: str) -> str:
        """A query that reads the columns from `origin`, which follows FROM, as exactly their types."""

    def result(self, columns: Schema, origin: str) -> str:
        """As `select`, for the columns that a whole statement gives."""
        return self.select(columns, origin)

    @abstractmethod
    def with_ctes(self, ctes: Mapping[str, str], query: str, run_values: Mapping[str, str]) -> str:
        """Join rewritten queries into one statement, and put in the text of each value of the run."""


class Translating(Protocol):
    """An engine, as far as the translation of a plan needs one."""

    name: str
    title: str

    def translation(self) -> Translation | None: ...
