"""Writes a review as GitHub's Markdown, short enough for a pull request's comment. Data stays text."""

import re
from collections.abc import Iterator

from orchestration.core.masking import MASK
from orchestration.runs.change_review.document import (
    Block,
    Data,
    Document,
    Grid,
    Items,
    Line,
    Paragraph,
    SampleRows,
    Section,
)
from orchestration.runs.change_review.figures import ARROW, count, shortened
from orchestration.runs.change_review.results import ChangeReview
from orchestration.runs.change_review.summary import document_of

MOST_BYTES = 60_000
"""GitHub takes 65,536 characters. This leaves room for what a CI job adds."""
MARKER = "<!-- weir review -->"
"""The first line, by which a CI job finds its earlier comment."""

_LIST_LENGTHS = (25, 12, 5, 2, 1)
_LONGEST_PART = 400
_CLOSING_BYTES = 200
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_SAFE_IN_BACKTICKS = re.compile(r"[^`|<\\]*")
_MARKUP = re.compile(r"[\\`*{}\[\]<>|&#@~$]|(?<![a-z0-9])_|_(?![a-z0-9])|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def to_markdown(
    review: ChangeReview, title: str = "Review of the change", most_bytes: int = MOST_BYTES
) -> str:
    """Write the review in at most `most_bytes` of UTF-8. Lists are shortened first, and then tables left out."""
    room = most_bytes - _CLOSING_BYTES
    for most in _LIST_LENGTHS:
        document = document_of(review, most)
        summary, details = list(_summary(document, title)), list(map(_details, document.details))
        if _size(*summary, *details) <= room or (most <= 12 and _size(*summary) <= room // 2):
            break
    kept, served = [], {entry.model for entry in review.models if entry.served}
    for part in summary:
        if (room := room - _size(part)) >= 0:
            kept.append(part)
    shown = set()
    for at in sorted(range(len(details)), key=lambda at: document.details[at].model not in served):
        if _size(details[at]) <= room:
            room -= _size(details[at])
            shown.add(at)
    kept += [details[at] for at in sorted(shown)]
    if len(kept) < len(summary) + len(details):
        what = f"the details of {count(len(details) - len(shown), 'table')}" if room >= 0 else "the rest"
        kept.append(f"There is no room here for {what}. `--html` and `--json` give everything.")
    return "\n\n".join(kept) + "\n"


def _size(*parts: str) -> int:
    return sum(len(part.encode()) + len("\n\n") for part in parts)


def _summary(document: Document, title: str) -> Iterator[str]:
    yield f"{MARKER}\n### {_words(title)}"
    yield f"**{_line(document.headline.line)}**"
    for section in document.summary:
        yield f"#### {_line(section.title)}"
        yield from map(_block, section.blocks)
    if document.details:
        yield "#### Tables"


def _details(section: Section) -> str:
    title = "".join(_tagged(part) if isinstance(part, Data) else _words(part) for part in section.title)
    return "\n\n".join([f"<details><summary>{title}</summary>", *map(_block, section.blocks), "</details>"])


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return _line(block.line)
    if isinstance(block, Items):
        return "\n".join(f"- {_line(line)}" for line in block.lines)
    if isinstance(block, Grid | SampleRows):
        return _table(block if isinstance(block, Grid) else block.grid)
    lines = [_visible(line.expandtabs(4)) for line in block.lines]
    fence = "`" * max([3, *(len(run) + 1 for line in lines for run in re.findall("`+", line))])
    return "\n".join([f"{fence}diff", *lines, fence])


def _table(table: Grid) -> str:
    rule = ["--:" if at in table.numeric else "---" for at in range(len(table.header))]
    rows = [
        [_line([name]) for name in table.header],
        rule,
        *([_line(cell) for cell in row] for row in table.rows),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _line(line: Line) -> str:
    return "".join(_data(part) if isinstance(part, Data) else _words(part) for part in line)


def _words(text: str) -> str:
    """Escape weir's own words, which may hold a name. A joiner after `@` and `#` keeps GitHub from linking."""
    if text in (MASK, "~"):
        return f"`{text}`"
    text = _visible(shortened(text, _LONGEST_PART)).replace(ARROW, " → ")
    return _MARKUP.sub(lambda found: _entity(found) + "&zwj;" * (found[0] in "@#"), text)


def _data(text: str) -> str:
    """Write data as code, in which GitHub makes no mention, link or emoji."""
    shown = _visible(shortened(text, _LONGEST_PART))
    return f"`{shown}`" if shown.strip() and _SAFE_IN_BACKTICKS.fullmatch(shown) else _tagged(text)


def _tagged(text: str) -> str:
    """Renderers disagree on pipes and backslashes between backticks, but not on entities."""
    escaped = _MARKUP.sub(_entity, _visible(shortened(text, _LONGEST_PART)))
    # An address is linked after its entities are decoded, unless something parts it.
    return f"<code>{escaped.replace('&#64;', '&#64;&zwj;')}</code>"


def _entity(found: re.Match[str]) -> str:
    return f"&#{ord(found[0])};"


def _visible(text: str) -> str:
    return _UNSEEN.sub(lambda found: repr(found[0])[1:-1], text)
