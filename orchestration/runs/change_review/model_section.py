"""Words the details of one table: its schema, its rows by period, its columns, their causes and some rows."""

from itertools import groupby
from typing import Any

from orchestration.core import periods
from orchestration.runs.change_review import figures
from orchestration.runs.change_review.causes import (
    BOTH,
    DELIVERY,
    EDIT,
    EITHER,
    REBUILD,
    REFRESH,
    RESTORE,
    TARGET,
)
from orchestration.runs.change_review.document import (
    Block,
    Data,
    Grid,
    Line,
    Paragraph,
    SampleRows,
    Section,
    grid,
    items,
    joined,
    listed,
)
from orchestration.runs.change_review.figures import ARROW, amount, count, difference, moved
from orchestration.runs.change_review.keys import is_identifier
from orchestration.runs.change_review.results import ColumnDiff, Effect, Origin, RowChanges, TableDiff

_MOST_NAMES = 4
_MOST_STEPS = 6
_PERIODS_SHOWN_APART = 4
_MOST_SAMPLE_COLUMNS = 8
_CIRCUMSTANCES = {
    TARGET: ("the target", "the target, in "),
    REFRESH: ("a full refresh", "the full refresh of "),
    RESTORE: ("a restore", "the restore of "),
    REBUILD: ("a rebuild", "the rebuild of "),
}
"""Each in a table's title, and before the name of a model."""


def model_section(entry: TableDiff, most: int, all_columns: bool = False) -> Section:
    """Word a table's details, with at most `most` lines in any list."""
    causes = [["the rule of ", *listed(entry.rules, _MOST_NAMES)]] if entry.rules else []
    causes += [["data in ", *listed(entry.sources, _MOST_NAMES)]] if entry.sources else []
    kinds = {origin.kind for origin in entry.origins}
    causes += [[words] for kind, (words, _) in _CIRCUMSTANCES.items() if kind in kinds]
    if not entry.differs:
        causes = [["an edit and a delivery that cancel out"]]
    is_unexplained = not causes and all(column.cause != DELIVERY for column in entry.columns)
    title = [Data(entry.model), f" {entry.change}" if entry.differs else " is the same"]
    if entry.change == "changed":
        title += ["; cause: ", *(joined(causes, " and ") or ["unknown" if is_unexplained else "data"])]
    blocks = [
        *_rows(entry),
        *items(_schema(entry), most),
        *_periods(entry, most),
        *_columns(entry, most, all_columns),
        *items(_non_finite(entry) + _reasons(entry), most),
        *_sample(entry, most),
    ]
    return Section(title, blocks, entry.model)


def is_measure(entry: TableDiff, column: ColumnDiff) -> bool:
    """Whether its sum means something, as that of a key or an id does not."""
    has_sum = column.sum_before is not None or column.sum_after is not None
    is_key = column.name in (entry.key or ()) and entry.key_source != "guessed"
    return has_sum and not is_key and not is_identifier(column.name)


def is_notable(entry: TableDiff, column: ColumnDiff) -> bool:
    """Whether it changed in rows that stayed, or rows that came or went moved its sum, or two effects cancel."""
    sum_moved = amount(column.sum_before) != amount(column.sum_after)
    return bool(
        column.change or column.values_differ or column.cancelled or (sum_moved and is_measure(entry, column))
    )


def _rows(entry: TableDiff) -> list[Block]:
    if entry.unknown:
        return [Paragraph(["Unknown: ", Data(entry.unknown)], "warn")]
    if entry.change != "changed":
        return [Paragraph([f"{count(entry.rows_after or entry.rows_before, 'row')}."])]
    size = f"{entry.rows_before}{ARROW}" * (entry.rows_before != entry.rows_after) + count(
        entry.rows_after, "row"
    )
    line = [f"{size}: {figures.row_counts(entry.total)}."]
    if entry.key and (entry.total.changed or (entry.total.added and entry.total.removed)):
        line += [" Paired by ", *listed(entry.key, _MOST_NAMES * 2), f" ({entry.key_source})."]
    if entry.key_repeats:
        line.append(" That key repeats.")
    elif entry.key is None and entry.total.added and entry.total.removed:
        line.append(" It has no key, so a changed row counts as removed and added.")
    blocks: list[Block] = [Paragraph(line)]
    if entry.by_edit and entry.by_delivery:
        edit, delivery = _step(entry, EDIT, entry.by_edit), _step(entry, DELIVERY, entry.by_delivery)
        blocks.append(Paragraph([f"By the edit: {edit}. Then by the delivery: {delivery}."]))
    return blocks


def _step(entry: TableDiff, kind: str, rows: RowChanges) -> str:
    columns = len(entry.schema_by.get(kind, ()))
    parts = [f"{count(columns, 'column')} of the schema changed"] if columns else []
    if rows.added or rows.removed or rows.changed or not parts:
        parts.insert(0, figures.row_counts(rows))
    return ", and ".join(parts)


def _schema(entry: TableDiff) -> list[Line]:
    renamed = {column.name: column.renamed_from for column in entry.columns if column.renamed_from}
    types = {change["column"]: change["before"] for change in entry.schema}
    lines: list[Line] = []
    for change in entry.schema:
        name, old, new = change["column"], change["before"], change["after"]
        if name in renamed:
            retyped = [", ", Data(types[renamed[name]]), ARROW, Data(new)] * (types[renamed[name]] != new)
            lines.append(["column ", Data(renamed[name]), " renamed to ", Data(name), *retyped])
        elif name not in renamed.values() and not change.get("moved"):
            sides: list[Line] = [[Data(type_) if type_ else "absent"] for type_ in (old, new)]
            lines.append(["column ", Data(name), ": ", *joined(sides, ARROW)])
    if reordered := [change["column"] for change in entry.schema if change.get("moved")]:
        lines.append(["columns in a new order: ", *listed(reordered, _MOST_NAMES * 2)])
    return lines


def _periods(entry: TableDiff, most: int) -> list[Block]:
    """Where there are many periods, neighbours with the same counts share a line."""
    parts = [part for part in entry.periods if part.period != periods.WHOLE]

    def counts(part: RowChanges) -> list[int]:
        return [part.added, part.removed, part.changed]

    runs = [(counts(part), (part.period, part.period)) for part in parts]
    if len(parts) > _PERIODS_SHOWN_APART:
        groups = ((same, [part.period for part in group]) for same, group in groupby(parts, counts))
        runs = [(same, ends) for same, names in groups for ends in periods.ranges(names)]
    rows = [
        [[first if first == last else f"each of {first}..{last}"], *([str(number)] for number in same)]
        for same, (first, last) in runs
    ]
    return grid(["period", "added", "removed", "changed"], rows, (1, 2, 3), most)


def _columns(entry: TableDiff, most: int, all_columns: bool) -> list[Block]:
    def cells(column: ColumnDiff) -> list[Line]:
        changed = "unknown" if column.changed_rows is None else str(column.changed_rows)
        changed = "" if changed == "0" and not entry.total.changed else changed
        distinct = ("" if n is None else str(n) for n in (column.distinct_before, column.distinct_after))
        sums = (column.sum_before, column.sum_after) if is_measure(entry, column) else (None, None)
        texts = [
            (column.change if entry.change == "changed" else "")
            if column.change in ("added", "removed")
            else changed,
            figures.each_row(column),
            moved(*map(amount, sums)),
            difference(*sums) if is_notable(entry, column) else "",
            figures.null_share(column),
            moved(*distinct),
        ]
        checks = ["unknown"] if column.checks is None else listed(column.checks, 2) or ["none"]
        is_shown = all_columns and column.change != "removed"
        return [[Data(column.name)], *([text or ""] for text in texts), checks if is_shown else []]

    shown = sorted(entry.columns, key=lambda column: not is_notable(entry, column))
    rows = [cells(column) for column in shown if all_columns or is_notable(entry, column)]
    header = ["column", "changed rows", "each by", "sum", "change", "NULL", "distinct", "checks"]
    return grid(header, rows, range(1, len(header) - 1), most)


def _non_finite(entry: TableDiff) -> list[Line]:
    return [
        [
            Data(column.name),
            f": {moved(*map(str, found['values']))} NaN or infinite; ",
            f"the other values sum to {moved(*map(amount, found['sum'])) or 'nothing'}",
        ]
        for column in entry.columns
        if (found := column.non_finite) and (is_notable(entry, column) or len(set(found["values"])) > 1)
    ]


def origin_words(origin: Origin) -> Line:
    if origin.kind == EDIT:
        return ["the edit of ", Data(origin.model)]
    if origin.kind == DELIVERY:
        return (
            [Data(origin.detail), ", which ", Data(origin.model), " reads"]
            if origin.detail
            else [
                "the delivery of ",
                Data(origin.model),
            ]
        )
    if origin.kind in _CIRCUMSTANCES:
        return [
            _CIRCUMSTANCES[origin.kind][1],
            Data(origin.model),
            *([f" ({origin.detail})"] if origin.detail else []),
        ]
    why = [": ", Data(origin.detail)] if origin.detail else [" changed with no edit and no new input"]
    return ["unknown (", Data(origin.model), *why, ")"]


def _reasons(entry: TableDiff) -> list[Line]:
    """Say why each column moved. Columns of which the same is said share a line."""
    if entry.change != "changed" or entry.sources == [entry.model]:
        return []
    said: dict[tuple[str, ...], list[str]] = {}
    for column in entry.columns:
        # The title has said so, if nothing but the table's own edit differs.
        is_plain = not entry.sources and entry.rules == [entry.model] and column.cause == EDIT
        if (column.origins or column.cancelled) and is_notable(entry, column) and not is_plain:
            said.setdefault(tuple(_reason(column, is_measure(entry, column))), []).append(column.name)
    if not said and entry.row_origins and (entry.sources or entry.rules != [entry.model]):
        return [["rows: ", *_reason(ColumnDiff("", origins=entry.row_origins), has_sum=False)]]
    return [[*listed(names, _MOST_NAMES), ": ", *reason] for reason, names in said.items()]


def _reason(column: ColumnDiff, has_sum: bool) -> Line:
    def with_path(origin: Origin) -> Line:
        steps: list[Line] = [[Data(step)] for step in origin.path[:-1]]
        if len(steps) > _MOST_STEPS:
            steps[2 : -_MOST_STEPS + 3] = [["..."]]
        through = [", through ", *joined(steps, ARROW)] if steps else []
        return [*origin_words(origin), *through, *[" (field lineage is unknown there)"] * (not origin.traced)]

    def one_of(origins: list[Origin]) -> Line:
        return joined(map(with_path, origins[:2]), "; or ") + ["; or others"] * (len(origins) > 2)

    kinds = dict.fromkeys(origin.kind for origin in column.origins)
    by_kind = (one_of([origin for origin in column.origins if origin.kind == kind]) for kind in kinds)
    line = joined(by_kind, "; and " if column.cause == BOTH else "; or ")
    if column.cancelled:
        line = ["the edit and the delivery cancel out"]
    if column.by_edit and column.by_delivery:
        edit, delivery = (_effect(found, has_sum) for found in (column.by_edit, column.by_delivery))
        line.append(f". The edit: {edit}. The delivery: {delivery}.")
    elif column.cause == EITHER and column.edit_periods:
        shown = periods.describe(column.edit_periods)
        shown = shown if len(shown) < 80 else count(len(column.edit_periods), "period")
        line.append(f". In {shown} it is the edit alone; elsewhere the two cannot be told apart.")
    elif column.cause == EITHER:
        line.append(". The two cannot be told apart.")
    return line


def _effect(found: Effect, has_sum: bool) -> str:
    change = difference(found.sum_before, found.sum_after) if has_sum else ""
    rows = [f"{count(found.changed_rows, 'row')} changed"] if found.changed_rows else []
    return ", ".join([*rows, *([f"sum {change}"] if change else [])]) or "rows came or went"


def _sample(entry: TableDiff, most: int) -> list[Block]:
    rows = entry.values if 0 < len(entry.values) <= most else entry.sample[:most]
    if not rows:
        return []
    key = entry.key or []
    changed = [name for row in rows for name in row["columns"]]
    whole = [name for row in rows if row["change"] != "changed" for name in row["before"] or row["after"]]
    names = list(dict.fromkeys([*key, *changed, *whole]))[: max(_MOST_SAMPLE_COLUMNS, most // 2)]
    cells = [[[_SIGNS[row["change"]]], *(_cell(row, name) for name in names)] for row in rows]
    table = Grid(["", *map(Data, names)], cells)
    return [SampleRows(table, [_row_line(row, key) for row in rows])]


_SIGNS = {"added": "+", "removed": "-", "changed": "~"}


def _cell(row: dict[str, Any], name: str) -> Line:
    if name not in row["columns"]:
        return [Data(figures.value((row["after"] or row["before"])[name]))]
    return joined(
        ([Data(text)] for text in figures.value_pair(row["before"][name], row["after"][name])), ARROW
    )


def _row_line(row: dict[str, Any], key: list[str]) -> str:
    is_changed = row["change"] == "changed"
    names = row["columns"] if is_changed else list(row["after"] or row["before"])
    parts = [f"{name}{' ' if is_changed else '='}{''.join(_cell(row, name))}" for name in names]
    more = len(parts) - _MOST_SAMPLE_COLUMNS
    label = f"{key_label(row, key)}: " if is_changed and key else ""
    return (
        f"{_SIGNS[row['change']]} {label}{', '.join(parts[:_MOST_SAMPLE_COLUMNS])}"
        + f" and {more} more" * (more > 0)
    )


def key_label(row: dict[str, Any], key: list[str]) -> str:
    return " ".join(figures.value((row["after"] or row["before"])[name]) for name in key)
