"""Joining the rows so far to an input or link."""

from collections.abc import Sequence

from sqlglot import exp

from orchestration.sql import types
from orchestration.sql.trees import SOURCE, Expr, all_of, column, select, sql, table
from orchestration.transforms.library.step import Step

REFERENCE = "reference"


def join_reference(
    step: Step,
    reference: str,
    pairs: Sequence[tuple[str, str]],
    values: dict[str, Expr],
    *,
    side: str = "left",
    unique: bool = False,
) -> exp.Select:
    """The rows so far with `values`, which may read the reference's columns as `column(name, REFERENCE)`.

    Each pair is a column here and the reference's column that must equal it. Where only one of the two is
    text, it is read as the other's type. With `unique`, a repeated key in the reference stops the run.
    """
    conditions = []
    keys: dict[str, Expr] = {}
    changes: dict[str, Expr] = {}
    for own, key in pairs:
        own, key = step.name(own), step.name(key, reference)
        own_type, key_type = step.type(own), step.type(key, reference)
        left: Expr = column(own, SOURCE)
        right: Expr = column(key, REFERENCE)
        keys[key] = column(key)
        if side in ("right", "full"):
            found = types.convert(right, key_type, own_type) if types.TEXT in (own_type, key_type) else right
            changes[own] = sql("coalesce($own, $key)", own=left, key=found)
        if own_type == types.TEXT:
            left = types.convert(left, own_type, key_type)
        elif key_type == types.TEXT:
            right, keys[key] = (types.convert(node, key_type, own_type) for node in (right, keys[key]))
        conditions.append(sql("$left = $right", left=left, right=right))
    if unique:
        step.guard_unique(
            select(keys, reference),
            list(keys),
            f"The lookup's reference '{reference}' has more than one row with",
            "Remove the duplicates, or use `join` to get a row for each.",
        )
    query = step.with_columns(changes | values, qualify=True)
    return query.join(table(reference, REFERENCE), on=all_of(conditions), join_type=side)
