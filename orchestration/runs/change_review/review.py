"""Reviews a change: compares two generations table by table, and gathers what a reviewer needs to know."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, Any

from orchestration.core import graph
from orchestration.core.checks import CheckResult
from orchestration.engines.warehouse import Generation, Warehouse
from orchestration.lineage.secret_names import SecretNames
from orchestration.runs.change_review.causes import DELIVERY, EDIT, Causes
from orchestration.runs.change_review.check_changes import compare_checks
from orchestration.runs.change_review.coverage import add_checks, weakly_checked
from orchestration.runs.change_review.edits import find_edits
from orchestration.runs.change_review.names import mask_names
from orchestration.runs.change_review.reach import left_stale, reached_exposures, removed_exposures, served_as
from orchestration.runs.change_review.results import ChangeReview, TableDiff
from orchestration.runs.change_review.split import Split, add_effects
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
    warehouse: Warehouse,
    before: Generation,
    after: Generation,
    code_only: Generation | None,
    limit: int,
    restored: Sequence[int] = (),
) -> ChangeReview:
    """As `review_change`, for a caller that has no session. `restored` are the generations that backups gave."""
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

        causes = Causes(old, new, middle, is_restored=bool(restored))
        entries, notes = _differing_tables(old, new, middle, causes, compare, limit)
    tables = old.tables | new.tables
    review = ChangeReview([entry for entry in entries if tables[entry.model].stored])
    review.stale = left_stale(old, new)
    review.exposures = reached_exposures(old, new, entries, review.stale)
    owners = [*(entry.owner for entry in entries if entry.differs), *(e.owner for e in review.exposures)]
    review.owners = sorted(set(filter(None, owners)))
    review.edits = find_edits(old, new, middle)
    review.unchecked, review.checked_for_null_only = weakly_checked(new, review.models)
    review.check_changes = compare_checks(old, new)
    review.failed_checks = _failed_checks(old, new)
    review.notes = [f"Generation {number} was restored from a backup." for number in restored] + notes
    review.notes += _notes(old, new, [entry for entry in entries if not tables[entry.model].stored])
    if names := sorted(removed_exposures(old, new) - {exposure.name for exposure in review.exposures}):
        review.notes.append(f"These exposures were removed: {_quoted(names)}.")
    mask_names(review, SecretNames(*(side.graph for side in (new, old, middle) if side)))
    return review


def _differing_tables(
    old: ProjectVersion,
    new: ProjectVersion,
    middle: ProjectVersion | None,
    causes: Causes,
    compare: Compare,
    limit: int,
) -> tuple[list[TableDiff], list[str]]:
    """Compare and explain each table. Give those that may differ, and notes on what the comparison cannot show."""
    split = Split(old, middle, new) if middle else None
    entries, holding = [], []
    # A model and its parent may have changed places between the two, which is a cycle here.
    for name in graph.parents_first({n: table.parents for n, table in (old.tables | new.tables).items()}):
        was, now = old.tables.get(name), new.tables.get(name)
        if holds := causes.holds_back_an_edit(name):
            holding.append(name)
        is_split = split and split.is_sound(name, holds_back_an_edit=holds)
        is_moved_by_edit = middle and is_split and middle.checksum(name) != old.checksum(name)
        is_same = was and now and was.checksum == now.checksum and was.rules.keys() == now.rules.keys()
        if is_same and not is_moved_by_edit:
            continue
        entries.append(entry := compare(name, old, new, limit))
        alone = {}
        if middle and is_split and (entry.differs or is_moved_by_edit):
            steps = {EDIT: (old, middle), DELIVERY: (middle, new)}
            for kind, (first, second) in steps.items():
                is_all = (first.checksum(name), second.checksum(name)) == (
                    old.checksum(name),
                    new.checksum(name),
                )
                alone[kind] = entry if is_all else compare(name, first, second, 0)
        causes.explain(entry, alone)
        add_effects(entry, alone)
        side = new if now else old
        entry.served = served_as(old, new, name)
        entry.owner = side.outline.model(name).owner or side.graph.table(name).owner
        if now:
            add_checks(new, entry)
    notes = _history_notes(new, holding)
    mixed = (entry.model for entry in entries if entry.cause == "data and rule")
    if names := [name for name in mixed if split and name in split.unrepeatable]:
        notes.append(
            "The edit's effect is not told from the delivery's in these, as a snapshot, the clock or something else "
            f"makes each build of them differ: {_quoted(names)}."
        )
    return entries, notes


def _history_notes(new: ProjectVersion, holding: list[str]) -> list[str]:
    notes = []
    snapshots = [name for name in holding if new.tables[name].kind == "snapshot"]
    if names := [name for name in holding if name not in snapshots]:
        notes.append(
            "These keep rows that were built before an edit that reaches them, so a full refresh may change more, "
            f"there and in their readers: {_quoted(names)}."
        )
    if snapshots:
        notes.append(
            f"These snapshots keep rows that were built before an edit that reaches them: {_quoted(snapshots)}."
        )
    return notes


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
    kept = (name for name, table in new.ledger.retained.items() if table.keeps_history)
    if names := [name for name in kept if name in old.tables and name not in new.tables]:
        notes.append(
            f"No model builds these now, but their tables are kept, with their history: {_quoted(names)}."
        )
    if any(side.tables and not side.outline.models for side in (old, new)):
        notes.append(
            "An earlier weir wrote one side, so its code is unknown, and checks are compared by their results."
        )
    return notes


def _quoted(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names[:10]) + f" and {len(names) - 10} more" * (len(names) > 10)
