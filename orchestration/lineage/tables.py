"""The lineage of one table and of one check, as the ledger stores them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from orchestration.lineage.edges import ROWS, Traced


@dataclass
class TableLineage:
    name: str
    columns: dict[str, str]
    """Types by name."""
    is_source: bool = False
    """Its values come from outside the project: a source, a seed or a file."""
    extracted: Traced = field(default_factory=Traced)
    declared: Traced = field(default_factory=Traced)
    """What its owner says of outputs that could not be extracted."""
    earlier: dict[str, Traced] = field(default_factory=dict)
    """By rule version: the lineage of rows that an earlier rule wrote, and that may still be there."""
    reads: list[str] = field(default_factory=list)
    owner: str | None = None
    rule: str = ""
    code: str = ""
    """The version that a review of its unknown outputs is tied to."""
    key: str = ""
    """A hash of all that `extracted` was worked out from."""
    classes: dict[str, str] = field(default_factory=dict)
    """Each column's classification, where it is not public."""

    @cached_property
    def latest(self) -> Traced:
        """Its lineage under the latest rule version alone."""
        return self._with_declared(self.extracted)

    @cached_property
    def traced(self) -> Traced:
        """Its lineage under every rule version that wrote its rows."""
        traced = self.latest
        for older in self.earlier.values():
            traced = traced.merged(self._with_declared(older.within(self.columns)))
        return traced

    def _with_declared(self, traced: Traced) -> Traced:
        given = {name: edges for name, edges in self.declared.fields.items() if name in traced.unknown}
        if not given:
            return traced
        unknown = {name: reason for name, reason in traced.unknown.items() if name not in given}
        rows = sorted({*traced.rows, *self.declared.rows})
        return Traced(traced.fields | given, rows, unknown, named_by_data=traced.named_by_data)

    def is_declared(self, column: str) -> bool:
        if column == ROWS:
            return bool(self.extracted.rows_unknown) and not self.latest.rows_unknown
        return column in self.declared.fields and column in self.extracted.unknown

    def column_named(self, name: str) -> str | None:
        """Find a column by its name in any case."""
        return next((column for column in self.columns if column.lower() == name.lower()), None)

    @property
    def inputs(self) -> set[str]:
        return {*self.reads, *(edge.table for _, edge in self.traced.inputs())}

    def to_json(self) -> dict[str, Any]:
        """Leave out the name, under which it is stored, and every part that is empty."""
        plain = ("columns", "is_source", "reads", "owner", "rule", "code", "key", "classes")
        stored = {name: getattr(self, name) for name in plain}
        for name, traced in (("extracted", self.extracted), ("declared", self.declared)):
            stored[name] = traced != Traced() and traced.to_json()
        stored["earlier"] = {rule: traced.to_json() for rule, traced in self.earlier.items()}
        return {name: value for name, value in stored.items() if value or name == "columns"}


@dataclass
class CheckLineage:
    name: str
    model: str
    reads: list[str]
    traced: Traced | None = None
    """None where it is only known which tables the check reads."""
    key: str = ""

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "traced": self.traced and self.traced.to_json()}
