"""Splits a large query into batches of periods, so that each join and aggregate holds one batch at a time.

Batches give the same rows as one query only for SQL that is proved to keep to its lookback. The rest of this
module decides whether they are worth it.
"""

from collections import Counter
from collections.abc import Collection, Iterator

from orchestration.core import graph
from orchestration.core.ledger import Table
from orchestration.core.periods import WIDTH
from orchestration.core.project import Node
from orchestration.core.scope import periods_read, periods_reading
from orchestration.engines.database import BatchSize
from orchestration.engines.period_column import PeriodColumn
from orchestration.project.manifest import Entry
from orchestration.runs.candidate import Candidate
from orchestration.runs.measured_views import views_are_as_measured
from orchestration.sql.reads import find_reads
from orchestration.sql.row_order import follows_row_order, holds_rows, may_break_ties, sorts_rows

_PERIODS_PER_LOOKBACK = 4
"""Each batch reads its lookback again. With so many periods for each of those, that adds a quarter."""
_MOST_READ_AGAIN = 0.5
"""The rows that batches may read more than once, apart from the lookback, as a share of all the periods' rows."""
_TABLE_OPTIONS = ("indexes", "partitioned_by", "partition_by", "sorted_by", "sort_by")

Batches = list[list[str]]


def model_batches(
    candidate: Candidate, node: Node, entry: Entry, sql: str, wanted: Collection[str]
) -> Batches:
    """Split the wanted periods of a model that is proved local. Return none if it is to run as one query."""
    batches = _split(candidate, node, node.parents, node.lookback, wanted)
    if not batches or not _is_plain_table(node, entry) or not holds_rows(sql):
        return []
    if sorts_rows(sql) or _has_reader_of_order(candidate, node):
        return []
    # Batches that read the same rows, of a lookback or of a table without periods, must make the same of them.
    shares_rows = node.lookback or not all(candidate.project.nodes[name].period for name in node.parents)
    if find_reads(sql).random or (shares_rows and may_break_ties(sql)):
        return []
    return batches


def check_batches(candidate: Candidate, node: Node, wanted: Collection[str]) -> Batches:
    """Split the periods of a table for a check that looks at each by itself."""
    return _split(candidate, node, [node.name], 0, wanted)


def _is_plain_table(node: Node, entry: Entry) -> bool:
    """Whether dbt creates the table from the query and does nothing that more inserts could disturb."""
    return not (
        node.materialized != "table"
        or node.settings.get("trust_lookback")
        or node.definition.own_statements
        or entry.config("contract").enforced
        or any(map(entry.config, _TABLE_OPTIONS))
    )


def _has_reader_of_order(candidate: Candidate, node: Node) -> bool:
    project = candidate.project
    readers = (project.nodes[name] for name in graph.reach(project.children, [node.name]))
    return any(each.follows_row_order or follows_row_order(each.sql or each.raw_code) for each in readers)


def _split(
    candidate: Candidate, node: Node, parents: list[str], lookback: int, wanted: Collection[str]
) -> Batches:
    tables = [candidate.ledger.tables[name] for name in parents if name in candidate.ledger.tables]
    by_period = [table for table in tables if table.period]
    is_cut_alike = all(table.stored for table in tables) and {t.grain for t in by_period} <= {
        "day",
        node.grain,
    }
    if not is_cut_alike or candidate.zone_was_set or not (size := candidate.database.batch_size()):
        return []
    rows = Counter[str]()
    for table in by_period:
        for period, part in table.slices.items():
            rows[_own_period(node, period)] += part.rows
    batches = list(_grouped(node, sorted(wanted), rows, lookback, size))
    if len(batches) < 2 or not views_are_as_measured(candidate, parents, lambda sql: not may_break_ties(sql)):
        return []
    place = {period: index for index, batch in enumerate(batches) for period in batch}
    again = sum(
        _read_again(candidate, node, name, place) for name in parents if name in candidate.ledger.tables
    )
    return batches if again <= _MOST_READ_AGAIN * sum(rows[period] for period in wanted) else []


def _own_period(node: Node, parent_period: str) -> str:
    return periods_reading(node, parent_period, own_only=True)[0]


def _grouped(
    node: Node, wanted: list[str], rows: Counter[str], lookback: int, size: BatchSize
) -> Iterator[list[str]]:
    batch: list[str] = []
    held = 0
    for period in wanted:
        is_enough = held >= size.least and len(batch) >= _PERIODS_PER_LOOKBACK * lookback
        if batch and held and rows[period] and (is_enough or held + rows[period] > size.most):
            yield batch
            batch = []
        if not batch:
            read = periods_read(node, period, node.grain) if lookback else [period]
            held = sum(rows[earlier] for earlier in read if earlier != period)
        batch.append(period)
        held += rows[period]
    yield batch


def _read_again(candidate: Candidate, node: Node, name: str, place: dict[str, int]) -> float:
    """Estimate how many rows of a table are read a second time or more, given each period's batch."""
    table, parent = candidate.ledger.tables[name], candidate.project.nodes.get(name)
    repeats = max(place.values())
    column = PeriodColumn.of(table)
    if not table.is_view:
        return table.rows * (_overlap(candidate, node, table, column, place) if column else repeats)
    # Only a view that passes each row on by itself is sure to let a filter through to its table.
    sources = [candidate.ledger.tables.get(each) for each in table.parents]
    passes_filter = (
        column and parent and parent.sql and not holds_rows(parent.sql) and not table.whole_because
    )
    if passes_filter and sources and all(source and source.period == table.period for source in sources):
        return sum(_read_again(candidate, node, each, place) for each in table.parents)
    return repeats * max([table.rows, *(source.rows for source in sources if source)])


def _overlap(
    candidate: Candidate, node: Node, table: Table, column: PeriodColumn, place: dict[str, int]
) -> float:
    """Return how many batches, after the first, read the average block of a table."""
    overlaps = []
    for ends in candidate.database.block_ranges(table.relation, column.name):
        first, last = (value[: WIDTH[node.grain]] for value in ends)
        overlaps.append(max(0, len({at for period, at in place.items() if first <= period <= last}) - 1))
    return sum(overlaps) / max(len(overlaps), 1)
