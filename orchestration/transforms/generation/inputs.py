"""An input of a generated transform, in two parts: what is sent, and what stays on this machine."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from orchestration.sql.type_names import Schema

if TYPE_CHECKING:
    import pyarrow


@dataclass(frozen=True)
class InputTable:
    alias: str
    table: str
    columns: Schema
    rows: "pyarrow.Table | None" = None
    description: str = ""
    column_descriptions: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Inputs:
    sent: list[InputTable]
    """All that the model is told. A reply is judged by this alone, so no error can tell it more."""
    real: list[InputTable]
    withheld: list[str]
    """As `table.column`, the restricted columns."""
    notes: list[str]
