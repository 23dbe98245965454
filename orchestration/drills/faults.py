"""A fault in delivered rows, as SQL that every engine runs."""

from dataclasses import dataclass, field

from orchestration.drills.target import DrillTarget
from orchestration.sql import ident

HIT = "weir_hit"
"""The column that says whether the fault touches a row."""
IN_ORDER = "order by weir_copy, weir_position"
"""Keeps the rows in the source's order, with any second copies after them."""


@dataclass(frozen=True)
class Fault:
    """With no more than a description, it delivers the rows as they are."""

    description: str
    where: str = "true"
    """Which of the drilled rows it touches."""
    first: int | None = None
    """It touches only so many of the first values of `by`, or if that is empty, so many of the first rows."""
    by: tuple[str, ...] = ()
    copies: int = 1
    """How many times each touched row arrives."""
    values: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By column: an expression for the touched rows' values, and the type that the column then has."""
    renamed: dict[str, str] = field(default_factory=dict)

    def rows(self, target: DrillTarget, *, only_drilled: bool = False) -> str:
        """The rows that arrive, with `HIT` and their original values, as SQL to put after FROM."""
        marked = self._marked(target, only_drilled)
        rows = f"select *, 0 as weir_copy from {marked}" + (f" where not {HIT}" if not self.copies else "")
        again = f" union all select *, 1 from {marked} where {HIT}" if self.copies > 1 else ""
        return f"({rows}{again})"

    def cell(self, target: DrillTarget, column: str) -> str:
        """An expression of `rows` for the value that arrives in a column."""
        if column not in self.values:
            return ident(column)
        value, kind = self.values[column][0], target.local.type(self.values[column][1])
        return f"case when {HIT} then cast({value} as {kind}) else cast({ident(column)} as {kind}) end"

    def count(self, target: DrillTarget) -> int:
        """Count the rows that it touches."""
        return int(target.local.fetch(f"select count(*) from {self._marked(target, True)} where {HIT}")[0][0])

    def _marked(self, target: DrillTarget, only_drilled: bool) -> str:
        local, drilled = target.local, f"coalesce({target.within}, false)"
        position = "0"
        if local.engine.capabilities.keeps_row_order:
            position = "row_number() over ()"
        elif self.first is not None and not self.by:
            position = local.dialect.row_number(local.row_hash(target.table.columns))
        rows = f"select *, {position} as weir_position from {target.local_relation}"
        rows += f" where {drilled}" if only_drilled else ""
        hit = f"{drilled} and coalesce({self.where}, false)"
        if self.first is not None:
            order = ", ".join(map(ident, self.by)) or "weir_position"
            hit += f" and dense_rank() over (partition by {drilled} order by {order}) <= {self.first}"
        return f"(select *, {hit} as {HIT} from ({rows}))"
