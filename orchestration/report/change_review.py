"""The page of a change review."""

from pathlib import Path
from typing import Any

from orchestration.core.storage import write_atomically
from orchestration.report.shell import render_page, require_html_path
from orchestration.runs.change_review.document import Data
from orchestration.runs.change_review.results import ChangeReview
from orchestration.runs.change_review.summary import document_of

_MOST_LINES = 1000


def review_context(review: ChangeReview) -> dict[str, Any]:
    """Give what `change_review_body.html` reads."""
    return {
        "entries": {entry.model: entry for entry in review.models},
        "document": document_of(review, _MOST_LINES, all_columns=True),
        "is_data": lambda part: isinstance(part, Data),
        "kind_of": lambda block: type(block).__name__,
    }


def review_page(review: ChangeReview, title: str = "Review of the change") -> str:
    """Render a review as one HTML page, which needs no other file and runs no script."""
    return render_page("change_review.html", ["change_review.css"], title=title, **review_context(review))


def write_review_page(review: ChangeReview, path: Path, title: str = "Review of the change") -> None:
    require_html_path(path)
    write_atomically(path, review_page(review, title))
