"""The rows that differ between two relations."""

from orchestration.runs.change_review.results import RowChanges

__all__ = ["RowChanges"]
