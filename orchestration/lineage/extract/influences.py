"""Inputs of a SELECT that its text does not show, such as the answers from which Jinja wrote that text.

Each is written into the select list as an item of its own, whose alias is the key of an `Influence`. So it keeps its
place through any restating of the SQL.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from orchestration.lineage.edges import FILTER
from orchestration.lineage.extract.flow import Flow, ResultColumn, depending
from orchestration.lineage.extract.parser import Syntax

Target = Literal["item", "items", "sources", "rows", "form"]


@dataclass(frozen=True)
class Influence:
    target: Target
    """The `item` before it; all `items`; the `sources` of the FROM clause; the `rows`; or the select list's `form`,
    which decides the rows where nothing else says whether the query aggregates."""
    flow: Flow
    first_source: int = 0
    spares_copies: bool = False
    """It only names columns, so it adds nothing to an item that is made from the column of its own name."""

    def on(self, column: ResultColumn) -> ResultColumn:
        name = column.name.lower()
        if self.spares_copies and any(edge.column.lower() == name for edge in column.value.edges):
            return column
        return replace(column, value=depending(column.value, self.flow))

    @property
    def as_filter(self) -> Flow:
        return self.flow.through(FILTER)


def separated(
    select_list: list[Syntax], known: Mapping[str, Influence]
) -> tuple[list[tuple[Syntax, list[Influence]]], list[Influence]]:
    """Give a select list's real items, each with its influences, and then the influences on the query as a whole."""
    items: list[tuple[Syntax, list[Influence]]] = []
    others = []
    for item in select_list:
        if (influence := known.get(item.get("alias", ""))) is None:
            items.append((item, []))
        elif influence.target == "item":
            items[-1][1].append(influence)
        else:
            others.append(influence)
    on_all = [influence for influence in others if influence.target == "items"]
    return [(item, own + on_all) for item, own in items], others
