"""Traces the SQL that a node ran, together with the queries from whose answers its Jinja wrote it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Protocol

from orchestration.lineage.edges import CONDITIONAL, FILTER, IDENTITY, TRANSFORMATION, Edge, Traced
from orchestration.lineage.extract.flow import Flow, combine
from orchestration.lineage.extract.influences import Influence
from orchestration.lineage.jinja.marking import Answer, marked
from orchestration.project.jinja.rendered import Fork, Question, Rendered, TaintedSql
from orchestration.sql import statements
from orchestration.sql.reads import find_reads

_DESCRIBES = frozenset({"describe", "desc", "show"})
_STATISTICS = re.compile(r"storage_info|estimated_size|reltuples|\bshow\s+stats\b", re.IGNORECASE)
"""What a catalog knows of tables' rows."""
_RENAMES = re.compile(r"\balter\b.*\brename\b", re.IGNORECASE | re.DOTALL)


class Trace(Protocol):
    def __call__(self, sql: str, outputs: list[str] | None, influences: dict[str, Influence]) -> Traced: ...


class RenderedTracer:
    """`trace_query` traces a query that Jinja ran, and `trace_node` the node's own SQL.

    `named_by_data` gives the columns, of the table with this name or else of any that the node reads, whose names
    are values of the data.
    """

    def __init__(
        self,
        trace_query: Callable[[str], Traced],
        trace_node: Trace,
        named_by_data: Callable[[str], Iterable[tuple[str, str]]],
        dialect: str,
    ) -> None:
        self._trace_query, self._trace_node, self._dialect = trace_query, trace_node, dialect
        self._named_by_data = named_by_data
        self._answer_to = cache(self._answer)

    def trace(self, rendered: Rendered, outputs: list[str] | None, own_table: str = "") -> Traced:
        if reason := rendered.unknown or self._hidden_effect(rendered, own_table):
            return Traced.opaque(outputs or [], reason)
        if rendered.fork and (traced := self._either(rendered.fork, outputs)):
            return traced
        return self._text(rendered.text, outputs)

    def _text(self, text: TaintedSql, outputs: list[str] | None) -> Traced:
        marks = marked(text, self._answer_to, self._dialect)
        traced = self._trace_node(marks.sql, outputs, marks.influences)
        overall = marks.overall
        if marks.influences and traced.rows_unknown:
            # The SQL may be of a form in which the influences were misplaced.
            traced, overall = self._trace_node(text.sql, outputs, {}), [*overall, *marks.influences.values()]
        for influence in overall:
            spared = _same_named(traced) if influence.spares_copies else set()
            traced = _influenced(traced, influence.flow, spared)
        is_any, copies = any(not influence.spares_copies for influence in overall), _same_named(traced)
        named = [
            name
            for name in (*traced.fields, *traced.unknown)
            if is_any
            or name.lower() in marks.names
            or (name.lower() in marks.listed_names and name not in copies)
        ]
        return replace(traced, named_by_data=sorted({*traced.named_by_data, *named}))

    def _either(self, fork: Fork, outputs: list[str] | None) -> Traced | None:
        """Trace a choice between two queries. It does not change a column that both copy from the same input."""
        other = self._text(fork.other, None)
        if other.rows_unknown:
            return None
        taken = self._text(fork.taken, outputs)
        others = {name.lower(): edges for name, edges in other.fields.items()}
        copies = {
            name
            for name, edges in taken.fields.items()
            if [edge.subtype for edge in edges] == [IDENTITY] and others.get(name.lower()) == edges
        }
        return _influenced(
            taken, combine(self._answer_to(question).flow for question in fork.questions), copies
        )

    def _answer(self, question: Question) -> Answer:
        queries = statements.split(question.sql, self._dialect)
        data = [self._result_of(sql) for sql in queries if not self._only_describes(sql)]
        if data:
            return Answer(combine(data))
        edges = (Edge(table, column, CONDITIONAL) for table, column in self._named_by_data(question.table))
        return Answer(Flow(frozenset(edges)), is_names=True)

    def _only_describes(self, sql: str) -> bool:
        reads, tokens = find_reads(sql, self._dialect), statements.tokenize(sql, self._dialect)
        is_of_catalog = reads.catalog and not (reads.tables or reads.files or reads.untracked)
        is_description = tokens and statements.word_of(tokens[0]) in _DESCRIBES
        return bool(is_of_catalog or is_description) and not _STATISTICS.search(sql)

    def _result_of(self, sql: str) -> Flow:
        """Trace a query's whole result, as a scalar subquery's would be."""
        traced = self._trace_query(sql)
        if reason := traced.rows_unknown or next(iter(traced.unknown.values()), None):
            return Flow(unknown=f"Its Jinja uses the result of a query that can't be traced. {reason}")
        values = Flow(frozenset(edge for edges in traced.fields.values() for edge in edges))
        return combine((values.through(TRANSFORMATION), Flow(frozenset(traced.rows))))

    def _hidden_effect(self, rendered: Rendered, own_table: str) -> str | None:
        """Say how Jinja's statements change what the node reads or holds, which its SQL then does not show."""
        queries = [question for question in rendered.questions if question.sql]
        asked = [find_reads(question.sql, self._dialect) for question in queries]
        if any(reads.defines_functions for reads in asked):
            return "Its Jinja defines a macro in the database."
        if any(reads.writes and _RENAMES.search(q.sql) for q, reads in zip(queries, asked, strict=True)):
            return "Its Jinja renames a table or a column."
        if not any(reads.writes or reads.written_files for reads in asked):
            return None
        every = [*asked, find_reads(rendered.text.sql, self._dialect)]
        read = {own_table.lower(), *(table.name.lower() for reads in every for table in reads.tables)}
        for write in (write for reads in asked for write in reads.writes):
            if write.table.name.lower() in read:
                return f"Its Jinja writes to {write.table.name}, and its SQL does not show what."
        if any(reads.written_files for reads in asked) and any(reads.files for reads in every):
            return "Its Jinja writes a file, and its SQL does not show what."
        return None


def _same_named(traced: Traced) -> set[str]:
    return {
        name for name, edges in traced.fields.items() if name.lower() in {e.column.lower() for e in edges}
    }


def _influenced(traced: Traced, flow: Flow, spared: set[str]) -> Traced:
    """Add an input that decides the rows, and chooses the value of every output that is not spared."""
    if traced.rows_unknown:
        return traced
    if flow.unknown:
        return Traced.opaque([*traced.fields, *traced.unknown], flow.unknown)
    choosing = flow.through(CONDITIONAL).edges
    fields = {
        name: edges if name in spared else sorted({*edges, *choosing})
        for name, edges in traced.fields.items()
    }
    return replace(traced, fields=fields, rows=sorted({*traced.rows, *flow.through(FILTER).edges}))
