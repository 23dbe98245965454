"""Reads a preview for its report."""

from dataclasses import dataclass

from orchestration.core.folder import WorkspaceFolder
from orchestration.engines.previews import PreviewRecord
from orchestration.engines.warehouse import Generation
from orchestration.runs.change_review import ChangeReview
from orchestration.runs.diff import PREVIEW, diff_of
from orchestration.runs.previews.restrictions import lifts_a_restriction, without_values
from orchestration.runs.previews.stored import find_preview

_MOST_ROWS = 20


@dataclass
class ReportedPreview:
    record: PreviewRecord
    generation: Generation
    base: Generation
    review: ChangeReview
    withholds_values: bool
    """It lifts a restriction of its base. No one has approved that yet, so no failing row or plot is shown."""


def read_preview(workspace: WorkspaceFolder, name: str) -> ReportedPreview:
    _, stored = find_preview(workspace, name)
    generation = stored.generation
    if lifts := lifts_a_restriction(stored.base.ledger, generation.ledger):
        generation = generation.with_ledger(without_values(generation.ledger))
    return ReportedPreview(
        stored.record, generation, stored.base, diff_of(workspace, None, PREVIEW + name, _MOST_ROWS), lifts
    )
