"""Finds the columns whose names are restricted values, as after a pivot on one, and gives each a placeholder."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from orchestration.lineage.classification import RESTRICTED, level_of
from orchestration.lineage.edges import DIRECT, ROWS, Field
from orchestration.lineage.field_graph import FieldGraph

_PLACEHOLDER = "(restricted name {})"
_ANY_PLACEHOLDER = r"\(restricted name \d+\)"


class SecretNames:
    """What any of the graphs restricts counts in all of them. Placeholders are numbered from the first graph on."""

    def __init__(self, *graphs: FieldGraph | None) -> None:
        self._graphs = [graph for graph in graphs if graph]
        self._fields: dict[str, set[str]] = {}
        self._placeholders: dict[str, str] = {}
        for graph in filter(_has_names_from_data, self._graphs):
            for table, column in self._found_in(graph):
                self._fields.setdefault(table, set()).add(column)
                self._placeholders.setdefault(
                    column.lower(), _PLACEHOLDER.format(len(self._placeholders) + 1)
                )

    def __bool__(self) -> bool:
        return bool(self._fields)

    def __contains__(self, table: str) -> bool:
        return table in self._fields

    def _found_in(self, graph: FieldGraph) -> Iterator[Field]:
        for table in graph:
            traced, named = table.traced, set(table.traced.named_by_data)
            for _, edge in traced.inputs():
                # A reader that was not rebuilt still names the columns that a pivot has lost.
                if edge.table in self and edge.column not in (ROWS, *graph.table(edge.table).columns):
                    yield edge.source
            for column in table.columns:
                edges = traced.fields.get(column)
                if column in named and edges is None:
                    is_secret = self._is_restricted((table.name, column))
                else:
                    # A name chooses what its column holds, so its input is never a direct one alone.
                    is_secret = any(
                        (column in named and edge.subtype not in DIRECT and self._is_restricted(edge.source))
                        or (
                            edge.column in self._fields.get(edge.table, ())
                            and edge.column.lower() in column.lower()
                        )
                        for edge in edges or ()
                    )
                inherited = (name for read in table.reads for name in self._fields.get(read, ()))
                if is_secret or (edges is None and any(name.lower() in column.lower() for name in inherited)):
                    yield table.name, column

    def _is_restricted(self, field: Field) -> bool:
        return any(level_of(graph, field) == RESTRICTED for graph in self._graphs)

    def column(self, table: str, name: str) -> str:
        """Give a column's name as it may be shown."""
        return self._placeholders[name.lower()] if name in self._fields.get(table, ()) else name

    def label(self, label: str) -> str:
        """Give `table.column` as it may be shown."""
        for table in self._fields:
            if label.startswith(f"{table}."):
                return f"{table}.{self.column(table, label[len(table) + 1 :])}"
        return label

    def text(self, text: str) -> str:
        """Replace each such name that stands in a text as a word, whichever table it is said of."""
        if not self:
            return text
        return self._words.sub(lambda found: self._placeholders.get(found[0].lower(), found[0]), text)

    def texts(self, value: Any) -> Any:
        """As `text`, for each text in lists and in the values of dicts."""
        if not self:
            return value
        if isinstance(value, dict):
            return {key: self.texts(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.texts(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    @cached_property
    def _words(self) -> re.Pattern[str]:
        names = sorted(set().union(*self._fields.values()), key=len, reverse=True)
        return re.compile(rf"{_ANY_PLACEHOLDER}|(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)")


def _has_names_from_data(graph: FieldGraph) -> bool:
    """Look without decoding any table, as few projects have such a column."""
    return any(
        traced.get("named_by_data")
        for table in graph.document["tables"].values()
        for traced in (table.get("extracted", {}), *table.get("earlier", {}).values())
    )
