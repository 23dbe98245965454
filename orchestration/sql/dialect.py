"""What differs between engines' SQL. Each engine has a subclass, in its own folder."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from orchestration.sql import ident


class Dialect(ABC):
    name: str
    """sqlglot's name for it."""
    list_tables: str
    """The statement that lists the tables."""
    has_star_replace: bool
    """Whether it has `select * replace (...)`."""

    @abstractmethod
    def significant(self, value: str, digits: int) -> str:
        """An expression for a number as text, cut to so many digits."""

    @abstractmethod
    def as_text(self, value: str, type_: str) -> str:
        """An expression for a value of any type as text."""

    @abstractmethod
    def row_number(self, row_hash: str) -> str:
        """An expression that numbers a table's rows from 0, in the same way every time."""

    @abstractmethod
    def scrambled(self, number: str) -> str:
        """An expression for a hash of an integer, which is never negative."""

    @abstractmethod
    def fail(self, message: str) -> str:
        """An expression that stops the query with this message, which is a string literal."""

    @abstractmethod
    def as_stored_types(self, columns: Mapping[str, str]) -> dict[str, str]:
        """The names and types that a table has once it is built with these columns."""


def is_finite(double: str) -> str:
    """A test for a finite number that every engine understands."""
    return f"abs({double}) < cast('Infinity' as double)"


def order_by_all(count: int) -> str:
    """An ORDER BY clause for a query of so many columns."""
    return f"order by {', '.join(str(number + 1) for number in range(count))}"


def replacing(columns: list[tuple[str, str]], changes: Mapping[str, str]) -> str:
    """A select list that means `* replace (...)` on every engine."""
    return ", ".join(
        f"{changes[name]} as {ident(name)}" if name in changes else ident(name) for name, _ in columns
    )
