"""Keeps restricted values out of what weir shows: samples of failing rows, diffs and reports."""

import re
from collections.abc import Iterable

from orchestration.core.checks import CheckResult
from orchestration.core.ledger import Ledger
from orchestration.core.masking import MASK
from orchestration.engines.tracing import Tracing
from orchestration.lineage.edges import ROWS, Edge
from orchestration.lineage.graph import DOCUMENT, FieldGraph
from orchestration.lineage.tables import CheckLineage

# What these input checks say is about files and columns, never about a value.
_NO_VALUES = frozenset({"missing_columns", "unexpected_columns", "type_drift"})
_OBSERVED = "weir_observed"
_QUOTED = re.compile(r"'.*'|(?<=string )\".*\"|(?<=: )\".*\"", re.DOTALL)


def restricted_columns(graph: FieldGraph, table: str) -> set[str]:
    return {column for column, level in graph.table(table).classes.items() if level == "restricted"}


def mask_results(graph: FieldGraph, results: Iterable[CheckResult], tracing: Tracing | str) -> None:
    """Mask the restricted values in failures, in place. A unit test's rows are no one's data, and stay."""
    if isinstance(tracing, str):
        from orchestration.engines.choose import ENGINES

        tracing = ENGINES[tracing].tracing()
    failing = [r for r in results if r.failures and r.kind != "unit" and r.name not in _NO_VALUES]
    checks = {(check.model, check.name): check for check in graph.checks()} if failing else {}
    for result in failing:
        check = checks.get((result.model, result.name)) or CheckLineage(
            result.name, result.model, [result.model]
        )
        if any(restricted_columns(graph, table) for table in {*check.reads, check.model}):
            _Masker(graph, check, tracing).mask(result)


class _Masker:
    """Where a check reads a table with a restricted column, only values known to be safe are shown."""

    def __init__(self, graph: FieldGraph, check: CheckLineage, tracing: Tracing) -> None:
        self._graph, self._tracing = graph, tracing
        traced = check.traced
        if traced and not traced.rows_unknown:
            self._safe = {
                name.lower() for name, edges in traced.fields.items() if not self._any_restricted(edges)
            }
        else:
            tables = [graph.table(name) for name in {*check.reads, check.model}]
            names = {column.lower() for table in tables for column in table.columns}
            hidden = {column.lower() for table in tables for column in restricted_columns(graph, table.name)}
            self._safe = names - hidden

    def _any_restricted(self, edges: Iterable[Edge]) -> bool:
        return any(e.column != ROWS and e.column in restricted_columns(self._graph, e.table) for e in edges)

    def mask(self, result: CheckResult) -> None:
        if result.name == "quarantined_share":
            self._mask_reasons(result)
            return
        if result.unknown:
            result.unknown = self._masked_error(result.unknown)
        for failure in result.failures:
            if result.unknown:
                failure.detail = self._masked_error(failure.detail)
            if (
                failure.observed
                and any(_OBSERVED in row for row in failure.sample)
                and _OBSERVED not in self._safe
            ):
                failure.observed = result.observed = MASK
            failure.sample = [
                {
                    name: value if value is None or name.lower() in self._safe else MASK
                    for name, value in row.items()
                }
                for row in failure.sample
            ]

    def _masked_error(self, text: str) -> str:
        """Mask the value that a database's error may give as its cause."""
        return self._tracing.mask_unquoted_values(_QUOTED.sub(f"'{MASK}'", text))

    def _mask_reasons(self, result: CheckResult) -> None:
        """Why a row was quarantined names the column, as its file spells it, and quotes the value."""
        names = "|".join(map(re.escape, restricted_columns(self._graph, result.model)))
        quoting = re.compile(rf"((?:{names}): ').*(' is not )", re.DOTALL | re.IGNORECASE)

        def masked(text: str) -> str:
            return quoting.sub(rf"\1{MASK}\2", text)

        for failure in result.failures:
            failure.detail = masked(failure.detail)
            failure.sample = [
                {name: masked(str(value)) for name, value in row.items()} for row in failure.sample
            ]


def hidden_columns(ledger: Ledger, table: str) -> set[str]:
    """In lower case: the columns of a table whose values must not be shown."""
    document = ledger.documents.get(DOCUMENT)
    return {name.lower() for name in restricted_columns(FieldGraph(document), table)} if document else set()
