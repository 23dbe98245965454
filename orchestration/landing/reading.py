"""How to read one column of one file: its name, its type, and the conventions that its values follow."""

from dataclasses import dataclass, field

from orchestration.landing.digits import Digits
from orchestration.landing.shapes import Shapes
from orchestration.landing.source import REAL, Column
from orchestration.landing.spec import Expected
from orchestration.sql.type_names import family


@dataclass
class Reading:
    name: str
    column: Column
    declared: str | None
    is_period: bool
    expected: Expected | None = None
    shapes: Shapes = field(default_factory=dict)
    digits: Digits | None = None
    """Of an undeclared column whose numbers are fractions, or long."""
    own_type: str | None = None
    """Declared, or else inferred from this file alone. None if the file has no value to tell by."""
    mark: str = "."
    order: str | None = None
    is_respelled: bool = False
    """It is handed to a transform as text, in which each value that fits is written as SQL reads it."""
    drops_offset: bool = False
    """Its times are handed to a transform as they are written, so that their days are too."""

    @property
    def text(self) -> str:
        return self.column.sql if self.column.type == "VARCHAR" else f"cast({self.column.sql} as varchar)"

    @property
    def marked_text(self) -> str:
        """`text`, in which a real number among text starts with `REAL`."""
        is_real = self.column.is_real
        return f"case when {is_real} then '{REAL}' else '' end || {self.text}" if is_real else self.text

    @property
    def expected_family(self) -> str | None:
        return family(self.expected.type) if self.expected and self.expected.type else None

    @property
    def read_as(self) -> str:
        """The family of types whose conventions its values are read by."""
        return self.expected_family or "" if self.is_respelled else family(self.own_type or "")

    @property
    def is_present(self) -> bool:
        """A column with neither a header nor a value is only a stray separator."""
        return bool(self.column.header.strip() or self.own_type)

    @property
    def is_parsed(self) -> bool:
        """Whether the values have to be read from text, so that their shapes matter."""
        column, wanted = self.column, family(self.declared or self.column.type)
        if self.is_period:
            return family(column.type) != "date"
        if self.declared is None:
            may_be_typed = column.dates_are_text or self.expected_family in ("number", "date", "time")
            return column.stored is None or (may_be_typed and column.type == "VARCHAR")
        return wanted in ("number", "date") and wanted != family(column.type)
