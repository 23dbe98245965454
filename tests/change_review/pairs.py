"""Compares the rows of two queries as two versions of one table, with no dbt and no warehouse."""

from types import SimpleNamespace

from orchestration.core.ledger import Ledger, Slice, Table
from orchestration.engines.period_column import PeriodColumn, measure
from orchestration.runs.change_review.results import TableDiff
from orchestration.runs.change_review.tables import TableComparison, TableFacts
from orchestration.runs.outline import Key


def compared(database, before, after, *, keys=(), hidden=(), period=None, limit=20):
    def generation(query):
        columns = database.columns(f"({query})")
        found = measure(database, f"({query})", columns, PeriodColumn.find(columns, period, "month"))
        slices = {name: Slice(part.rows, part.checksum, "rule", "") for name, part in found.items()}
        table = Table("model", "main", "t", columns=columns, period=period, slices=slices)
        return SimpleNamespace(query=query, ledger=Ledger(tables={"t": table}))

    def rows_of(side, _, where):
        return f"select * from ({side.query}) where {where}"

    entry = TableDiff("t", "changed")
    facts = TableFacts([Key(key.split(","), "tested") for key in keys], set(hidden))
    TableComparison(database, rows_of, entry, facts, limit).run(generation(before), generation(after))
    assert entry.unknown is None, entry.unknown
    return entry


def rows(columns, values):
    return f"select * from (values {values}) as t({columns})"


def counts(entry):
    return entry.total.added, entry.total.removed, entry.total.changed


def column(entry, name):
    return next(column for column in entry.columns if column.name == name)


def changed_rows(entry):
    return {column.name: column.changed_rows for column in entry.columns}
