"""What differs between two generations, and whether data or a rule is the cause."""

from dataclasses import dataclass, field
from typing import Any

from orchestration.core import graph
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger, Table
from orchestration.core.periods import WHOLE
from orchestration.core.results import Result
from orchestration.engines.choose import open_warehouse
from orchestration.engines.period_column import PeriodColumn
from orchestration.engines.warehouse import Generation, Warehouse
from orchestration.errors import UsageError
from orchestration.lineage.masking import hidden_columns
from orchestration.runs.row_diff import RowChanges, compare_rows

CANDIDATE = "candidate"


@dataclass
class TableDiff:
    """How one table differs between two generations."""

    model: str
    change: str
    """`added`, `removed` or `changed`."""
    cause: str = "data"
    """`data`, `rule` or `data and rule`."""
    rules: list[str] = field(default_factory=list)
    """The models, this one or upstream, whose changed rule it follows from."""
    sources: list[str] = field(default_factory=list)
    schema: list[dict[str, Any]] = field(default_factory=list)
    key: list[str] | None = None
    """The columns by which rows were paired, to tell a changed row from one removed and one added."""
    periods: list[RowChanges] = field(default_factory=list)
    values: list[dict[str, Any]] = field(default_factory=list)
    """The rows that differ, each with its `change`, `before`, `after` and the `columns` that differ."""


@dataclass
class Diff(Result):
    """What changed between two generations."""

    from_: int | str
    """A generation's number, or `candidate`. Its JSON key is `from`."""
    to: int | str
    models: list[TableDiff]
    has_candidate: bool
    """Whether there is a blocked candidate."""


setattr(Diff, "from", property(lambda self: self.from_))


def diff_of(workspace: WorkspaceFolder, old: int | str | None, new: int | str | None, limit: int) -> Diff:
    """Compare the generations that a user names, filling in a side that is left out."""
    warehouse = open_warehouse(workspace)
    ledger, has_candidate = warehouse.require_published().ledger, warehouse.blocked() is not None
    if old is None and (new == CANDIDATE or (has_candidate and not ledger.previous)):
        old, new = ledger.generation, CANDIDATE
    if old is None and not ledger.previous:
        raise UsageError(
            f"Generation {ledger.generation} is the first, so there is none to compare it with.",
            fix="`weir history` lists the generations.",
        )
    old, new = (
        _side(ledger.previous if old is None else old),
        _side(ledger.generation if new is None else new),
    )
    before, after = (
        warehouse.generation(side) if isinstance(side, int) else warehouse.require_blocked()
        for side in (old, new)
    )
    return Diff(old, new, diff(warehouse, before, after, limit), has_candidate)


def _side(name: int | str) -> int | str:
    if name != CANDIDATE and not str(name).isdecimal():
        raise UsageError(
            f"'{name}' is not a generation.", fix="Give a number from `weir history`, or `candidate`."
        )
    return name if name == CANDIDATE else int(name)


def diff(warehouse: Warehouse, old: Generation, new: Generation, limit: int) -> list[TableDiff]:
    """Compare two generations, giving a table's differing rows if there are at most `limit` of them."""
    before, after = old.ledger, new.ledger
    tables = before.tables | after.tables
    parents = {name: table.parents for name, table in tables.items()}
    found: dict[str, TableDiff] = {}
    # A model and its parent may have changed places between the two, which is a cycle here.
    for name in graph.parents_first(parents):
        was, now = before.tables.get(name), after.tables.get(name)
        if was and now and was.checksum == now.checksum and was.rules.keys() == now.rules.keys():
            continue
        found[name] = entry = TableDiff(name, "changed" if was and now else "added" if now else "removed")
        moved = [found[p] for p in parents[name] if p in found and _differs(before, after, p)]
        _find_cause(entry, tables[name], _rule_changed(was, now), moved)
        entry.schema = _schema_changes(was, now) if was and now else []
    stored = [entry for entry in found.values() if tables[entry.model].stored]
    _compare(warehouse, old, new, stored, limit)
    return stored


def _differs(before: Ledger, after: Ledger, name: str) -> bool:
    return (
        len({ledger.tables[name].checksum if name in ledger.tables else None for ledger in (before, after)})
        > 1
    )


def _rule_changed(was: Table | None, now: Table | None) -> bool:
    if was is None or now is None:
        return True
    shared = was.slices.keys() & now.slices.keys()
    return any(was.slices[p].rule != now.slices[p].rule for p in shared) or not (
        was.rules.keys() & now.rules.keys() or not was.rules or not now.rules
    )


def _find_cause(entry: TableDiff, table: Table, rule_changed: bool, parents: list[TableDiff]) -> None:
    if table.kind in ("source", "seed"):
        entry.sources = [entry.model]
        return
    entry.rules = sorted(
        {name for parent in parents for name in parent.rules} | ({entry.model} if rule_changed else set())
    )
    entry.sources = sorted({name for parent in parents for name in parent.sources})
    entry.cause = "data" if not entry.rules else "data and rule" if entry.sources else "rule"


def _schema_changes(was: Table, now: Table) -> list[dict[str, Any]]:
    old, new = dict(was.columns), dict(now.columns)
    return [
        {"column": name, "before": old.get(name), "after": new.get(name)}
        for name in old | new
        if old.get(name) != new.get(name)
    ]


def _changed_periods(was: Table, now: Table) -> set[str] | None:
    """Find the periods whose checksums differ, or None if the two tables are not divided alike."""
    if not was.period or (was.period, was.grain) != (now.period, now.grain):
        return None
    checksums = [{p: part.checksum for p, part in table.slices.items() if part.rows} for table in (was, now)]
    return {period for period, _ in checksums[0].items() ^ checksums[1].items()}


def _compare(
    warehouse: Warehouse, old: Generation, new: Generation, entries: list[TableDiff], limit: int
) -> None:
    with warehouse.comparing() as (database, rows_of):
        for entry in entries:
            was, now = old.ledger.tables.get(entry.model), new.ledger.tables.get(entry.model)
            if was is None or now is None or not (was.stored and now.stored):
                entry.periods = [
                    RowChanges(WHOLE, added=now.rows if now else 0, removed=was.rows if was else 0)
                ]
            elif was.checksum != now.checksum:
                changed = _changed_periods(was, now)
                before = database.scratch("before", rows_of(old, was, _within(was, changed)))
                after = database.scratch("after", rows_of(new, now, _within(now, changed)))
                hidden = hidden_columns(old.ledger, entry.model) | hidden_columns(new.ledger, entry.model)
                period = None if changed is None else PeriodColumn.of(now)
                entry.key, entry.periods, entry.values = compare_rows(
                    database, (before, after), period, hidden, limit
                )


def _within(table: Table, changed: set[str] | None) -> str:
    column = PeriodColumn.of(table)
    return column.within(changed) if column and changed is not None else "true"
