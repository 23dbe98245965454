"""Reviews a change: compares two generations table by table, and gathers what a reviewer needs to know."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, Any

from orchestration.core import graph
from orchestration.core.checks import CheckResult
from orchestration.engines.warehouse import Generation, Warehouse
from orchestration.runs.change_review.causes import BOTH, DELIVERY, EDIT, Causes
from orchestration.runs.change_review.check_changes import compare_checks
from orchestration.runs.change_review.coverage import add_checks, weakly_checked
from orchestration.runs.change_review.edits import find_edits
from orchestration.runs.change_review.reach import reached_exposures, served_as
from orchestration.runs.change_review.results import ChangeReview, Effect, TableDiff
from orchestration.runs.change_review.tables import TableComparison, TableFacts
from orchestration.runs.change_review.version import ProjectVersion, copied

if TYPE_CHECKING:
    from orchestration.runs.session import Session

Compare = Callable[[str, ProjectVersion, ProjectVersion, int], TableDiff]


def review_change(
    session: "Session",
    before: Generation,
    after: Generation,
    *,
    code_only: Generation | None = None,
    limit: int = 20,
) -> ChangeReview:
    """Say what differs from `before` to `after`. It reads the generations alone, and not the project's files.

    `code_only` is the new code built on the earlier data, by which the effects of the two are told apart.
    All of a table's differing rows are given if there are at most `limit`.
    """
    return review_in(session.warehouse, before, after, code_only, limit)


def review_in(
    warehouse: Warehouse, before: Generation, after: Generation, code_only: Generation | None, limit: int
) -> ChangeReview:
    """As `review_change`, for a caller that has no session."""
    old, new = ProjectVersion(before), ProjectVersion(after)
    middle = ProjectVersion(code_only) if code_only else None
    with ExitStack() as stack:
        comparing = cache(lambda: stack.enter_context(warehouse.comparing()))

        def compare(name: str, first: ProjectVersion, second: ProjectVersion, most: int) -> TableDiff:
            was, now = first.tables.get(name), second.tables.get(name)
            entry = TableDiff(name, "changed" if was and now else "added" if now else "removed")
            if first.checksum(name) == second.checksum(name):
                entry.rows_before = entry.rows_after = now.rows if now else 0
            elif any(table and table.stored for table in (was, now)):
                facts = _facts(name, old, new, middle)
                TableComparison(*comparing(), entry, facts, most).run(first.generation, second.generation)
            else:
                entry.unknown = "it is not a table of the warehouse"
            return entry

        entries = _differing_tables(old, new, middle, compare, limit)
    tables = old.tables | new.tables
    review = ChangeReview([entry for entry in entries if tables[entry.model].stored])
    review.exposures = reached_exposures(old, new, entries)
    owners = [*(entry.owner for entry in entries if entry.differs), *(e.owner for e in review.exposures)]
    review.owners = sorted(set(filter(None, owners)))
    review.edits = find_edits(old, new, middle)
    review.unchecked, review.checked_for_null_only = weakly_checked(new, review.models)
    review.check_changes = compare_checks(old, new)
    review.failed_checks = _failed_checks(old, new)
    review.notes = _notes(old, new, [entry for entry in entries if not tables[entry.model].stored])
    return review


def _differing_tables(
    old: ProjectVersion, new: ProjectVersion, middle: ProjectVersion | None, compare: Compare, limit: int
) -> list[TableDiff]:
    causes, entries = Causes(old, new, middle), []
    # A model and its parent may have changed places between the two, which is a cycle here.
    for name in graph.parents_first({n: table.parents for n, table in (old.tables | new.tables).items()}):
        was, now = old.tables.get(name), new.tables.get(name)
        if was and now and was.checksum == now.checksum and was.rules.keys() == now.rules.keys():
            continue
        entries.append(entry := compare(name, old, new, limit))
        alone = {}
        if middle and entry.differs:
            steps = {EDIT: (old, middle), DELIVERY: (middle, new)}
            for kind, (first, second) in steps.items():
                is_all = (first.checksum(name), second.checksum(name)) == (
                    old.checksum(name),
                    new.checksum(name),
                )
                alone[kind] = entry if is_all else compare(name, first, second, 0)
        causes.explain(entry, alone)
        _add_effects(entry, alone)
        side = new if now else old
        entry.served = served_as(side, name)
        entry.owner = side.outline.model(name).owner or side.graph.table(name).owner
        if now:
            add_checks(new, entry)
    return entries


def _facts(
    name: str, first: ProjectVersion, second: ProjectVersion, middle: ProjectVersion | None
) -> TableFacts:
    """A column is masked if any side restricts it, so a change cannot show what it declassifies."""
    keys = [*second.outline.model(name).keys, *first.outline.model(name).keys]
    old, new = (side.graph.table(name).latest for side in (first, second))
    gone = {copied(old, column): column for column in old.fields if column not in new.fields}
    copies = {
        column: gone[source] for column in new.fields if (source := copied(new, column)) and source in gone
    }
    return TableFacts(
        keys, {column for side in (first, second, middle) if side for column in side.restricted(name)}, copies
    )


def _add_effects(entry: TableDiff, alone: dict[str, TableDiff]) -> None:
    """Enter what the edit and the delivery each did, where they were built apart."""
    if not alone or any(part.unknown for part in alone.values()):
        return
    if not all(part.differs for part in alone.values()):
        if entry.cause == "data and rule":
            is_edit = alone[EDIT].differs
            if not is_edit:
                entry.cause, entry.rules = "data", []
            elif not any(
                o.kind == EDIT and o.model in entry.sources for c in entry.columns for o in c.origins
            ):
                entry.cause, entry.sources = "rule", []
        return
    # A column that differs in every build, as the time does, would be counted as the delivery's doing.
    delivered = {c.name for c in entry.columns if any(origin.kind == DELIVERY for origin in c.origins)}
    if all(column.name in delivered for column in alone[DELIVERY].columns if column.values_differ):
        entry.by_edit, entry.by_delivery = alone[EDIT].total, alone[DELIVERY].total
    for column in (column for column in entry.columns if column.cause == BOTH):
        parts = (next((c for c in alone[k].columns if c.name == column.name), None) for k in (EDIT, DELIVERY))
        column.by_edit, column.by_delivery = (
            Effect(c.changed_rows, c.sum_before, c.sum_after) if c else None for c in parts
        )


def _failed_checks(old: ProjectVersion, new: ProjectVersion) -> list[dict[str, Any]]:
    """No value is given, as the change may have lifted the masking under which a failure was stored."""
    earlier = {(c.model, c.name): (_state(c), c.rows) for c in old.ledger.checks if not c.passed}
    failed = [
        {
            "name": check.name,
            "model": check.model,
            "state": _state(check),
            "rows": check.rows,
            "periods": check.periods,
            "is_new": earlier.get((check.model, check.name)) != (_state(check), check.rows),
        }
        for check in new.ledger.checks
        if not check.passed
    ]
    return sorted(failed, key=lambda check: check["state"] != "blocks")


def _state(check: CheckResult) -> str:
    return (
        "blocks" if check.blocking else "waived" if check.waived else "unknown" if check.unknown else "warns"
    )


def _notes(old: ProjectVersion, new: ProjectVersion, unstored: list[TableDiff]) -> list[str]:
    was, now = old.ledger.variables, new.ledger.variables
    notes = []
    if names := sorted(name for name in was | now if was.get(name) != now.get(name)):
        notes.append(f"The two were built with different `--vars`: {_quoted(names)}.")
    if names := [entry.model for entry in unstored if entry.differs]:
        notes.append(f"These may have changed, but have no table to compare: {_quoted(names)}.")
    if any(side.tables and not side.outline.models for side in (old, new)):
        notes.append(
            "An earlier weir wrote one side, so its code is unknown, and checks are compared by their results."
        )
    return notes


def _quoted(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names[:10]) + f" and {len(names) - 10} more" * (len(names) > 10)
