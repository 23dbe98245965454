"""A mapping of one target field, as it is suggested and as a person corrects it, and a join of an input."""

from dataclasses import dataclass, field
from typing import Literal

from orchestration.core.results import Result


@dataclass
class FieldMapping(Result):
    """What fills one field of the target."""

    target: str
    """A member of an object is named by its path, as `address.postalCode`."""
    kind: Literal["source", "literal", "context"] = "source"
    source_field: str | None = None
    confidence: float = 1.0
    """From 0 to 1: the estimated chance that it is right."""
    why: str = ""
    expression: str | None = None
    """SQL over the inputs' columns. If it is left out, weir writes it from `source_field`."""
    value: bool | int | float | str | None = None
    """The literal, or the context key."""
    source_fields: list[str] = field(default_factory=list)
    """All that the expression reads, as both coordinates of a point."""
    type: str | None = None
    """A wider type for the field than the target's example rows show."""
    reviewed: bool = False
    """A person has checked it, so promotion does not ask."""


@dataclass
class Join(Result):
    """How an input after the first is joined to those before it."""

    input: str
    """Its alias."""
    on: list[str]
    """Columns of the inputs before it."""
    key: list[str] = field(default_factory=list)
    """Its own columns that must equal them. Default: `on`."""
    type: Literal["left", "inner"] = "left"
