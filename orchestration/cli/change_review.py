"""Prints the review of a change, for `weir preview` and `weir diff`."""

from orchestration.cli.output import plain, print_table, styled
from orchestration.runs.change_review.document import Block, Grid, Items, Line, Paragraph, SampleRows
from orchestration.runs.change_review.results import ChangeReview
from orchestration.runs.change_review.summary import document_of

_MOST_LINES = 20
_TONES = {"fail": "red", "warn": "yellow", "muted": "dim"}
_SIGNS = {"+": "green", "-": "red", "@": "dim"}


def print_review(review: ChangeReview, lead: str = "") -> None:
    """Print a review. `lead`, such as `From generation 1 to generation 2`, starts its first line."""
    # A table has more rows than this only if the user has asked for them, with `--limit`.
    most = max([_MOST_LINES, *(len(entry.values) for entry in review.models)])
    document = document_of(review, most)
    headline = _text(document.headline.line)
    headline = f"{lead}: {headline[0].lower()}{headline[1:]}" if lead else headline
    print(_toned(headline, _TONES.get(document.headline.tone)))
    for section in (*document.summary, *document.details):
        name, *rest = section.title
        print(f"\n{styled(plain(name), 'bold')}{_text(rest)}")
        for block in section.blocks:
            _print_block(block)


def _print_block(block: Block) -> None:
    if isinstance(block, Paragraph):
        print(f"  {_toned(_text(block.line), _TONES.get(block.tone))}")
    elif isinstance(block, Items):
        print("\n".join(f"  {_text(line)}" for line in block.lines))
    elif isinstance(block, Grid):
        print_table(block.header, [list(map(_text, row)) for row in block.rows], "  ", right=block.numeric)
    else:
        for line in block.lines:
            shown = plain(line if isinstance(block, SampleRows) else line.expandtabs(4))
            print(f"    {_toned(shown, _SIGNS.get(line[:1]))}".rstrip())


def _text(line: Line) -> str:
    return plain("".join(line))


def _toned(text: str, colour: str | None) -> str:
    return styled(text, colour) if colour else text
