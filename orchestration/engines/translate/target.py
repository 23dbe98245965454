"""What the translator must know of the engine that it writes for."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, ClassVar

from orchestration.engines.translation import Unsupported
from orchestration.sql import literal

if TYPE_CHECKING:
    from orchestration.engines.translate.aggregates import Call
    from orchestration.engines.translate.values import SqlValue

_MICROSECONDS = {"day": 86_400 * 10**6, "month": 30 * 86_400 * 10**6}
"""As DuckDB counts them when it compares intervals."""


class Target(ABC):
    title: str
    templates: ClassVar[Mapping[str, str]] = {}
    """Templates to use in place of the translator's, by the key that it gives to `own`."""
    json_operations: ClassVar[Mapping[str, Callable[..., SqlValue]]]
    """The operations of `sql/json_values.py`."""
    read_once: tuple[str, ...] = ("DATE", "TIMESTAMP")
    """The types whose whole conversion from a text column is computed once for each row."""
    longest_repeated: int
    """An operand with more characters is bound to a name, and not written twice."""
    orders_nan: bool
    """As in DuckDB, NaN equals itself and is greater than any other number."""

    @abstractmethod
    def stored_type(self, type_: str) -> str:
        """The engine's type for one of DuckDB's. Raises `Unsupported` if it has none."""

    @abstractmethod
    def json_document(self, value: SqlValue) -> SqlValue:
        """Translate `try_cast(value as json)`."""

    @abstractmethod
    def json_extracted(self, text: SqlValue, steps: list[str | int], *, every: bool) -> str:
        """Write the text under these keys and indexes or, with `every`, the list of its items' texts."""

    @abstractmethod
    def time_text(self, moment: SqlValue, format_: str) -> SqlValue:
        """Translate `strftime`, with the fields that `times.formatted` allows."""

    @abstractmethod
    def ordered_list(self, call: Call, value: SqlValue) -> str:
        """Write `array_agg`, which keeps NULL items and follows the call's order."""

    @abstractmethod
    def unnested(self, items: SqlValue) -> str:
        """Write the FROM item that has a row, of one column, for each item of a list."""

    def string(self, text: str) -> str:
        return literal(text)

    def converted_struct(self, value: SqlValue, target: str) -> SqlValue:
        """Translate `try_cast` from one struct type to another."""
        raise Unsupported(f"a conversion from {value.type} to {target}")

    def compared(self, value: SqlValue) -> SqlValue:
        """Give what to compare or sort in place of a value, so that the order is DuckDB's."""
        if value.type != "INTERVAL" or value.unit == "microsecond":
            return value
        if value.unit is None:
            raise Unsupported("a comparison of this interval", "Compare numbers, from `date_diff`.")
        return type(value)(f"({value.sql} * {_MICROSECONDS[value.unit]})", value.type, unit="microsecond")

    def struct(self, members: Mapping[str, SqlValue]) -> str:
        """Write a struct of these members."""
        raise Unsupported("a struct that is built in SQL", "Give each member a column of its own.")

    def typed(self, value: SqlValue) -> SqlValue:
        """Cast a result to which the engine may have given another type than `stored_type`."""
        return value

    def read_number(self, text: SqlValue, read: SqlValue) -> SqlValue:
        """Give `read`, which is the text as a number, or something equal that is quicker."""
        return read


_CURRENT: ContextVar[Target] = ContextVar("target")


def current() -> Target:
    return _CURRENT.get()


@contextmanager
def writing_for(target: Target) -> Iterator[None]:
    token = _CURRENT.set(target)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def own(key: str, usual: str) -> str:
    """The target's own template for this job, or else the usual one."""
    return current().templates.get(key, usual)
