"""One defect, as an edit of a query's tokens."""

from dataclasses import dataclass

from orchestration.drills.mutate.defects.tokens import Span, Tokens

Edit = tuple[Span, str]


@dataclass(frozen=True)
class Defect:
    kind: str
    detail: str
    """What changes, in words."""
    at: Span
    """The tokens that it is about. The first gives its line."""
    edits: tuple[Edit, ...]
    variant: str = ""
    """Tells apart the defects of one kind that start at one token."""

    @property
    def description(self) -> str:
        return f"{self.kind.replace('_', ' ')}: {self.detail}"

    def planted_in(self, tokens: Tokens, text: str | None = None) -> str:
        """Edit the query, or another `text` that has those tokens at the same offsets."""
        text = tokens.sql if text is None else text
        for span, new in sorted(self.edits, reverse=True):
            start, end = tokens.tokens[span.start].start, tokens.tokens[span.end - 1].end + 1
            # `sum(x)as` and `where(a)` need no space, and what replaces a bracket may.
            before = " " * (text[start - 1 : start].isalnum() and not text[start].isalnum())
            after = " " * (text[end : end + 1].isalnum() and not text[end - 1].isalnum())
            text = f"{text[:start]}{before}{new}{after}{text[end:]}"
        return text


def one(index: int) -> Span:
    return Span(index, index + 1)


def replacing(kind: str, detail: str, span: Span, new: str, variant: str = "") -> Defect:
    return Defect(kind, detail, span, ((span, new),), variant)
