"""Words a review, in the order in which a reviewer needs it: the served numbers first, and each table last."""

import math
import re

from orchestration.core import periods
from orchestration.runs.change_review import figures
from orchestration.runs.change_review.causes import BOTH, DELIVERY, EDIT, UNKNOWN
from orchestration.runs.change_review.document import (
    Block,
    Data,
    Document,
    Line,
    Paragraph,
    Patch,
    Section,
    grid,
    items,
    joined,
    listed,
)
from orchestration.runs.change_review.figures import amount, count, difference
from orchestration.runs.change_review.model_section import (
    is_measure,
    is_notable,
    key_label,
    model_section,
    origin_words,
)
from orchestration.runs.change_review.reach import SERVED
from orchestration.runs.change_review.results import (
    ChangeReview,
    ColumnDiff,
    Edit,
    Origin,
    ReachedExposure,
    TableDiff,
)
from orchestration.runs.gate import SINGLE_RULE

_SMALL_TABLE = 12
"""In a table of so few rows, each value is a served number of its own."""
_FEW_COLUMNS = 2
_WEAKENED = ("removed", "loosened")
_EARLIER_RULE = {
    "periods": ": those periods were built by earlier code than the others",
    "rows": ": its older rows were built by earlier code, and a full refresh rebuilds them",
}


def document_of(review: ChangeReview, most: int, *, all_columns: bool = False) -> Document:
    """Word a review, with at most `most` lines in any list."""
    differing = [entry for entry in review.models if entry.differs]
    sections = [
        Section(["Served numbers"], _served(review, most)),
        Section(["Checks"], _checks(review, most)),
        Section(["Edits"], _edits(review, most)),
        Section(["Notes"], items(list(map(_note, review.notes)), most)),
    ]
    details = [model_section(entry, most, all_columns) for entry in review.models if entry.is_shown]
    return Document(_headline(review, len(differing)), [s for s in sections if s.blocks], details)


def _headline(review: ChangeReview, tables: int) -> Paragraph:
    if review.failure:
        return Paragraph([review.failure], "fail")
    blocking = sum(check["state"] == "blocks" for check in review.failed_checks)
    weakened = sum(change.change in _WEAKENED for change in review.check_changes)
    sentences = [f"{tables or 'No'} table{' differs' if tables <= 1 else 's differ'}."]
    if stale := len(review.stale):
        sentences.append(f"{count(stale, 'model')} {'was' if stale == 1 else 'were'} left stale.")
    if any(column.cancelled for entry in review.models for column in entry.columns):
        sentences.append("In some columns, the edit and the delivery cancel out.")
    if blocking:
        sentences.append(f"{count(blocking, 'check')} {'blocks' if blocking == 1 else 'block'} it.")
    if weakened:
        sentences.append(
            f"{count(weakened, 'check')} {'was' if weakened == 1 else 'were'} removed or loosened."
        )
    return Paragraph([" ".join(sentences)], "fail" if blocking else "warn" if weakened or stale else "")


def _served(review: ChangeReview, most: int) -> list[Block]:
    served = sorted(
        (entry for entry in review.models if entry.served and entry.is_shown),
        key=lambda entry: SERVED.index(entry.served),
    )
    by_table = [_numbers(entry) for entry in served]
    # Every table gets a line before any gets a second.
    ranked = sorted((depth, at) for at, rows in enumerate(by_table) for depth in range(len(rows)))
    order = [
        *sorted((at, depth) for depth, at in ranked[:most]),
        *((at, depth) for depth, at in ranked[most:]),
    ]
    rows = [by_table[at][depth] for at, depth in order]
    blocks = grid(["number", "before", "after", "change", "why"], rows, (1, 2, 3), most)
    if review.stale:
        lead = "Unknown: the change reaches these models, which were left stale: "
        blocks.append(
            Paragraph([lead, *listed(review.stale, most), ". Build them to see its effect."], "warn")
        )
    if not blocks and not review.exposures and any(entry.differs for entry in review.models):
        blocks = [Paragraph(["None moved."])]
    lines = list(map(_exposure_line, review.exposures))
    owned: dict[str, list[str]] = {}
    for entry in review.models:
        if entry.owner and entry.differs:
            owned.setdefault(entry.owner, []).append(entry.model)
    lines += [[Data(owner), " owns ", *listed(names, 3)] for owner, names in owned.items()]
    return blocks + items(lines, most)


def _exposure_line(exposure: ReachedExposure) -> Line:
    line = [
        "Reaches" if exposure.certain else "May reach",
        f" the {exposure.type} ",
        Data(exposure.name),
        *[" (removed by this change)"] * exposure.removed,
        *([", owned by ", Data(exposure.owner), ","] if exposure.owner else []),
    ]
    if exposure.models:
        line += [" through ", *listed(exposure.models, 3), *[", and perhaps"] * bool(exposure.stale)]
    return line + ([" through the stale ", *listed(exposure.stale, 3)] if exposure.stale else [])


def _numbers(entry: TableDiff) -> list[list[Line]]:
    """List the numbers of a served table that moved, those that moved most first."""
    name, old, new = Data(entry.model), entry.rows_before, entry.rows_after
    if entry.unknown:
        return [[[name], [], [], ["unknown"], []]]
    if entry.change != "changed":
        sizes = [[str(old)] * (entry.change == "removed"), [str(new)] * (entry.change == "added")]
        return [[["rows of ", name], *sizes, [f"model {entry.change}"], []]]
    columns = sorted((c for c in entry.columns if is_notable(entry, c)), key=lambda c: _rank(entry, c))
    rows = []
    if old != new or (entry.periods and not columns):
        change = difference(old, new) if old != new else figures.row_counts(entry.total)
        rows.append([["rows of ", name], [str(old)], [str(new)], [change], _why_rows(entry)])
    for column in columns:
        rows.append(_column_number(entry, column))
        if entry.key and new <= _SMALL_TABLE and len(columns) <= _FEW_COLUMNS and is_measure(entry, column):
            rows += _cells(entry, column, entry.key)
    return rows or [[[name], [], [], ["columns in a new order"], []]]


def _cells(entry: TableDiff, column: ColumnDiff, key: list[str]) -> list[list[Line]]:
    rows = []
    for row in (row for row in entry.values if column.name in row["columns"] and not column.restricted):
        sides = row["before"][column.name], row["after"][column.name]
        label = [Data(f"{entry.model}.{column.name}"), " for ", Data(key_label(row, key))]
        rows.append([label, *([amount(side) or "NULL"] for side in sides), [difference(*sides)], []])
    return rows


def _rank(entry: TableDiff, column: ColumnDiff) -> tuple[float, float]:
    """A column that readers lose comes first; then the sums that moved by the largest share, and by the most."""
    old, new = column.sum_before, column.sum_after
    if column.change in ("removed", "renamed"):
        return -math.inf, 0
    if not is_measure(entry, column) or difference(old, new) in ("", "0"):
        return 0, 0
    change = abs(float(new or 0) - float(old or 0))
    return -round(change / abs(float(old)), 2) if old else -1, -change


def _column_number(entry: TableDiff, column: ColumnDiff) -> list[Line]:
    label: Line = [Data(f"{entry.model}.{column.name}")]
    sums = (column.sum_before, column.sum_after) if is_measure(entry, column) else (None, None)
    change = difference(*sums)
    if column.cancelled:
        change = "cancels out"
    elif column.change in ("added", "removed") or not (column.values_differ or change not in ("", "0")):
        change = f"column {column.change}" if column.change else change
    elif figures.is_rounding(column):
        change = "last digits only"
    elif change in ("", "0"):
        change = (
            "values changed"
            if column.changed_rows is None
            else f"{count(column.changed_rows, 'row')} changed"
        )
    is_sum = sums != (None, None) and max(entry.rows_before, entry.rows_after) > 1
    return [["sum of "] * is_sum + label, *([amount(side)] for side in sums), [change], _why(entry, column)]


def _why(entry: TableDiff, column: ColumnDiff) -> Line:
    if column.cause != BOTH:
        return ["unknown"] if column.cause == UNKNOWN else _one_of(column.origins)
    effects = (column.by_edit, column.by_delivery) if is_measure(entry, column) else (None, None)
    edit, delivery = (found and difference(found.sum_before, found.sum_after) for found in effects)
    return [f"the edit {edit}, the delivery {delivery}" if edit and delivery else "the edit and the delivery"]


def _why_rows(entry: TableDiff) -> Line:
    if entry.by_edit and entry.by_delivery and {EDIT, DELIVERY} <= {o.kind for o in entry.row_origins}:
        edit, delivery = (rows.added - rows.removed for rows in (entry.by_edit, entry.by_delivery))
        return [f"the edit {edit:+}, the delivery {delivery:+}"]
    return _one_of(entry.row_origins)


def _one_of(origins: list[Origin]) -> Line:
    if {EDIT, DELIVERY} <= {origin.kind for origin in origins}:
        return ["the edit or the delivery"]
    return joined(map(origin_words, origins[:2]), ", or ") + [", or others"] * (len(origins) > 2)


def _checks(review: ChangeReview, most: int) -> list[Block]:
    def named(name: str, model: str) -> Line:
        return [Data(name), " on ", Data(model)]

    failed = [check for check in review.failed_checks if check["is_new"] or check["state"] == "blocks"]
    lines: list[Line] = []
    for check in failed:
        where = periods.describe(check["periods"])
        found = [f", {count(check['rows'], 'row')}"] * bool(check["rows"]) + [f" in {where}"] * (
            0 < len(where) < 60
        )
        if check["name"] == SINGLE_RULE:
            found.append(_EARLIER_RULE["periods" if check["periods"] else "rows"])
        lines.append([f"{check['state'].capitalize()}: ", *named(check["name"], check["model"]), *found])
    weakened: list[Line] = []
    for change in review.check_changes:
        if change.change in (*_WEAKENED, "changed"):
            details = joined([Data(figures.shortened(text, 160))] for text in change.details[:4])
            line = [f"{change.change.capitalize()}: ", *named(change.name, change.model)]
            weakened.append([*line, *([": ", *details] if details else [])])
    others: list[Line] = []
    if review.unchecked:
        others.append(["Changed with no check on them: ", *listed(review.unchecked, most)])
    if review.checked_for_null_only:
        others.append(["Changed, and checked only for NULL: ", *listed(review.checked_for_null_only, most)])
    for kind in ("tightened", "added"):
        if names := [change.name for change in review.check_changes if change.change == kind]:
            others.append([f"{kind.capitalize()}: ", *listed(names, min(most, 5))])
    if len(lines) + len(weakened) <= most:
        return items([*lines, *weakened, *others], most + len(others))
    return [*items(lines, most), *items(weakened, most), *items(others, len(others))]


def _edits(review: ChangeReview, most: int) -> list[Block]:
    blocks: list[Block] = []
    effective = [edit for edit in review.edits if edit.effect != "none"]
    patched = [edit for edit in effective if edit.patch][: max(most // 4, 1)]
    for edit in patched:
        cut = [figures.shortened(line, 200) for line in edit.patch[:most]]
        cut += [f"@@ and {len(edit.patch) - most} more lines"] * (len(edit.patch) > most)
        blocks += [Paragraph(_edit_line(edit)), Patch(cut)]
    blocks += items([_edit_line(edit) for edit in effective if edit not in patched], most)
    return blocks + items([_edit_line(edit) for edit in review.edits if edit.effect == "none"], most)


def _edit_line(edit: Edit) -> Line:
    said = {"none": " changed no row", "changed": "", "unknown": ""}[edit.effect]
    return [Data(edit.path or edit.model), said + (f": {edit.detail}" if edit.detail else "")]


def _note(text: str) -> Line:
    """What a note has in backticks is data."""
    return [Data(part) if at % 2 else part for at, part in enumerate(re.split(r"`([^`]+)`", text))]
