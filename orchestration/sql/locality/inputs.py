"""What the proof is given, and how it gives up."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Parent:
    """A table that a query may read."""

    name: str
    """The project's name for it, for messages."""
    relation: str
    """The quoted SQL name by which `fetch` can query it."""
    columns: Mapping[str, str]
    """Each column's type name, in the table's order."""
    period: str | None
    """Its period column, or None for a table that is always read whole."""
    grain: str | None
    """`month` or `day`, if it has a period."""


Resolve = Callable[[str, str, str], Parent | None]
"""Finds a parent by its catalog, schema and name as written, with "" for an absent part."""


class NotLocal(Exception):
    """The proof failed. The message is a clause that follows "built whole because"."""


def too_complex() -> NotLocal:
    return NotLocal("its SQL has too many joins, unions or nested expressions to prove")
