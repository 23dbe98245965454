"""Keeps restricted values out of what weir shows: samples of failing rows, diffs and reports."""

import re
from collections.abc import Iterable
from functools import partial

from orchestration.core.checks import CheckResult
from orchestration.core.ledger import Ledger
from orchestration.core.masking import MASK
from orchestration.engines.tracing import Tracing
from orchestration.lineage.edges import Traced
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.gate import COVERAGE
from orchestration.lineage.secret_names import SecretNames

# What these input checks say is about files and columns. The reader has masked any value that they quote.
_NO_VALUES = frozenset(
    {"missing_columns", "unexpected_columns", "type_drift", "guessed_encoding", "uncertain_reading"}
)
_OBSERVED = "weir_observed"
_QUOTED = re.compile(r"'.*'|(?<=string )\".*\"|(?<=: )\".*\"", re.DOTALL)


def restricted_columns(graph: FieldGraph, table: str) -> set[str]:
    return {column for column, level in graph.table(table).classes.items() if level == "restricted"}


def mask_results(graph: FieldGraph, results: Iterable[CheckResult], tracing: Tracing) -> None:
    """Mask the restricted values in failures, in place. A unit test's rows are no one's data, and stay."""
    names = SecretNames(graph)
    for result in results:
        if not result.failures or result.kind == "unit" or result.name in _NO_VALUES:
            continue
        check = graph.checks_by_name.get((result.model, result.name))
        tables = {result.model, *(check.reads if check else ())}
        if not any(restricted_columns(graph, table) for table in tables):
            pass
        elif result.name == "quarantined_share":
            _mask_reasons(result, restricted_columns(graph, result.model))
        else:
            _mask_failures(result, _safe_columns(graph, tables, check.traced if check else None), tracing)
        if result.name == COVERAGE or any(table in names for table in tables):
            _mask_names(result, names)


def _mask_names(result: CheckResult, names: SecretNames) -> None:
    result.unknown = result.unknown and names.text(result.unknown)
    for failure in result.failures:
        failure.detail = names.text(failure.detail)
        failure.sample = [{names.text(name): value for name, value in row.items()} for row in failure.sample]


def _safe_columns(graph: FieldGraph, tables: set[str], traced: Traced | None) -> set[str]:
    """Name, in lower case, a check's outputs that are known to hold nothing restricted."""
    restricted = {(table, column) for table in tables for column in restricted_columns(graph, table)}
    if traced is None or traced.rows_unknown:
        names = {column.lower() for table in tables for column in graph.table(table).columns}
        return names - {column.lower() for _, column in restricted}
    return {
        name.lower()
        for name, edges in traced.fields.items()
        if not any(edge.column in restricted_columns(graph, edge.table) for edge in edges)
    }


def mask_error(error: str, tracing: Tracing) -> str:
    """Mask the value that a database's error may give as its cause."""
    return tracing.mask_unquoted_values(_QUOTED.sub(f"'{MASK}'", error))


def _mask_failures(result: CheckResult, safe: set[str], tracing: Tracing) -> None:
    """Mask every column that is not safe, and the value that a database's error may give as its cause."""
    if result.unknown:
        result.unknown = mask_error(result.unknown, tracing)
    for failure in result.failures:
        if result.unknown:
            failure.detail = mask_error(failure.detail, tracing)
        if failure.observed and _OBSERVED not in safe and any(_OBSERVED in row for row in failure.sample):
            failure.observed = result.observed = MASK
        failure.sample = [
            {name: value if value is None or name.lower() in safe else MASK for name, value in row.items()}
            for row in failure.sample
        ]


def _mask_reasons(result: CheckResult, restricted: set[str]) -> None:
    """Mask the reasons for a quarantine, each of which names a column and quotes its value."""
    names = "|".join(map(re.escape, restricted))
    quoting = re.compile(rf"((?:{names}): ').*(' is not )", re.DOTALL | re.IGNORECASE)
    masked = partial(quoting.sub, rf"\1{MASK}\2")
    for failure in result.failures:
        failure.detail = masked(failure.detail)
        failure.sample = [{name: masked(str(value)) for name, value in row.items()} for row in failure.sample]


def hidden_columns(ledger: Ledger, table: str) -> set[str]:
    """Name, in lower case, the columns of a table whose values must not be shown."""
    graph = FieldGraph.stored_in(ledger)
    return {name.lower() for name in restricted_columns(graph, table)} if graph else set()
