"""Writes a preview's review as Markdown and as a page."""

from dataclasses import dataclass
from pathlib import Path

from orchestration.core.storage import write_atomically
from orchestration.errors import UsageError
from orchestration.report.change_review import write_review_page
from orchestration.report.shell import require_html_path
from orchestration.runs.change_review import ChangeReview, to_markdown
from orchestration.runs.previews.results import Preview

_MARKDOWN_ENDINGS = ("", ".md", ".markdown", ".txt")


@dataclass
class PreviewFiles:
    """The paths are checked when this is made, so that a wrong one costs no build."""

    markdown: Path | None
    html: Path | None

    def __post_init__(self) -> None:
        if self.markdown and (
            self.markdown.suffix.lower() not in _MARKDOWN_ENDINGS or self.markdown.is_dir()
        ):
            raise UsageError(
                "The comment is a Markdown file.", place=self.markdown, fix="Give a name such as review.md."
            )
        if self.html:
            require_html_path(self.html)

    def write(self, preview: Preview) -> None:
        title = f"Preview {preview.name}" + (f", against {preview.base}" if preview.base else "")
        self.write_review(preview, title)

    def write_review(self, review: ChangeReview, title: str) -> None:
        if self.markdown and self.markdown.exists() and not self.markdown.is_file():
            # It is a pipe or a device, such as /dev/stdout, and cannot be replaced.
            self.markdown.write_text(to_markdown(review, title), encoding="utf-8")
        elif self.markdown:
            write_atomically(self.markdown.resolve(), to_markdown(review, title))
        if self.html:
            write_review_page(review, self.html, title)
