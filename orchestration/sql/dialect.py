"""What differs between engines' SQL. Each engine has a subclass, in its own folder."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from orchestration.sql import ident

Fetch = Callable[[str], Sequence[tuple[Any, ...]]]
"""Runs a query in the engine and returns its rows."""


class Function(NamedTuple):
    """One overload of a function that the engine knows."""

    name: str
    type: str
    """`scalar`, `aggregate`, `window`, `macro`, or another of the engine's words."""
    is_built_in: bool = True
    definition: str = ""
    """The body of a macro."""
    has_state: bool = False
    """Its value depends on which other rows were read, as `nextval`'s does."""


class Dialect(ABC):
    name: str
    """sqlglot's name for it."""
    list_tables: str
    """The statement that lists the tables."""
    has_star_replace: bool
    """Whether it has `select * replace (...)`."""
    has_macros: bool
    """Whether a user's function can read a table, or replace a built-in function."""
    has_standard_using: bool
    """Whether a column in a join's USING comes first, belongs to neither table, and has their common type."""
    names_every_unnested_column: bool
    """Whether UNNEST of several arguments must name each column. Otherwise an option can add unnamed ones."""
    enforced_constraints: frozenset[str]
    """The types of a dbt contract's constraints for which the engine refuses rows."""

    def own_branches(self, template: str) -> str:
        """Remove from a Jinja template what is only for other engines, so that editing that changes no hash."""
        return template

    @abstractmethod
    def functions(self, fetch: Fetch) -> list[Function]:
        """Ask the engine for the functions that an expression can call, with their names in lower case."""

    @abstractmethod
    def significant(self, value: str, digits: int) -> str:
        """Write an expression for a number as text, cut to so many digits."""

    @abstractmethod
    def as_text(self, value: str, type_: str) -> str:
        """Write an expression for a value of any type as text."""

    @abstractmethod
    def row_number(self, row_hash: str) -> str:
        """Write an expression that numbers a table's rows from 0, in the same way every time."""

    @abstractmethod
    def scrambled(self, number: str) -> str:
        """Write an expression for a hash of an integer, which is never negative."""

    @abstractmethod
    def quantiles(self, value: str, ranks: Sequence[float]) -> str:
        """Write an aggregate for the list of the values at these ranks, from 0 to 1. It leaves out NULLs."""

    @abstractmethod
    def fail(self, message: str) -> str:
        """Write an expression that stops the query with this message, which is a string literal."""

    @abstractmethod
    def as_stored_types(self, columns: Mapping[str, str]) -> dict[str, str]:
        """Return the names and types that a table has once it is built with these columns."""


def is_finite(double: str) -> str:
    """Write a test for a finite number that every engine understands."""
    return f"abs({double}) < cast('Infinity' as double)"


def order_by_all(count: int) -> str:
    """Write an ORDER BY clause for a query of so many columns."""
    return f"order by {', '.join(str(number + 1) for number in range(count))}"


def replacing(columns: list[tuple[str, str]], changes: Mapping[str, str]) -> str:
    """Write a select list that means `* replace (...)` on every engine."""
    return ", ".join(
        f"{changes[name]} as {ident(name)}" if name in changes else ident(name) for name, _ in columns
    )
