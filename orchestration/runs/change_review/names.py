"""Puts placeholders in a review for the columns whose names are restricted values."""

from dataclasses import replace
from functools import partial
from typing import Any

from orchestration.lineage.secret_names import SecretNames
from orchestration.runs.change_review.results import ChangeReview, Origin, TableDiff


def mask_names(review: ChangeReview, names: SecretNames) -> None:
    if not names:
        return
    for entry in review.models:
        _mask_table(entry, names)
    review.unchecked = list(map(names.label, review.unchecked))
    review.checked_for_null_only = list(map(names.label, review.checked_for_null_only))
    for change in review.check_changes:
        change.details = names.texts(change.details) if change.model in names else change.details


def _mask_table(entry: TableDiff, names: SecretNames) -> None:
    shown = partial(names.column, entry.model)

    def origins(found: list[Origin]) -> list[Origin]:
        return [replace(origin, path=list(map(names.label, origin.path))) for origin in found]

    def row(found: dict[str, Any]) -> dict[str, Any]:
        sides = {s: found[s] and {shown(n): v for n, v in found[s].items()} for s in ("before", "after")}
        return found | sides | {"columns": list(map(shown, found["columns"]))}

    entry.key = entry.key and list(map(shown, entry.key))
    entry.schema = [change | {"column": shown(change["column"])} for change in entry.schema]
    entry.schema_by = {kind: list(map(shown, columns)) for kind, columns in entry.schema_by.items()}
    entry.values, entry.sample = list(map(row, entry.values)), list(map(row, entry.sample))
    entry.row_origins = origins(entry.row_origins)
    for column in entry.columns:
        column.name, column.origins = shown(column.name), origins(column.origins)
        column.renamed_from = column.renamed_from and shown(column.renamed_from)
