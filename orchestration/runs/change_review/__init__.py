"""What a change does to the numbers: the comparison behind `weir preview` and `weir diff`.

review = review_change(session, published, preview)
comment = to_markdown(review)
"""

from orchestration.runs.change_review.markdown import to_markdown
from orchestration.runs.change_review.results import ChangeReview, TableDiff
from orchestration.runs.change_review.review import review_change

__all__ = ["ChangeReview", "TableDiff", "review_change", "to_markdown"]
