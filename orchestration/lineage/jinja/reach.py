"""Finds the parts of a query that a span of its text bears on: those that it covers, and those that it could join."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from sqlglot.tokens import Token, TokenType

from orchestration.lineage.jinja.places import ANYWHERE, CLOSERS, OPENERS, Part, Place, placed
from orchestration.project.jinja.rendered import Shape, Span
from orchestration.sql.statements import word_of

_LITERALS = frozenset(
    {TokenType.STRING, TokenType.NUMBER, TokenType.TRUE, TokenType.FALSE, TokenType.NULL}
    | {TokenType.HEREDOC_STRING, TokenType.BYTE_STRING, TokenType.UNICODE_STRING, TokenType.NATIONAL_STRING}
)
_IN_LIST = (Part.ITEM, Part.SEPARATOR)


class Reached(NamedTuple):
    place: Place
    """A `SEPARATOR` here stands for the form of the select list, such as whether it aggregates."""
    is_literal: bool = False
    is_operand: bool = False
    """It is a literal that the item's value is computed from, and not one that chooses that value."""
    name: str = ""
    """The item's name, if the span writes that."""


class SpanReach:
    def __init__(self, sql: str, tokens: list[Token]) -> None:
        self._sql, self._tokens, self._placed = sql, tokens, placed(tokens)
        self._starts, self._ends = [t.start for t in tokens], [t.end + 1 for t in tokens]

    def of(self, span: Span) -> set[Reached]:
        covered = range(bisect_right(self._ends, span.start), bisect_left(self._starts, span.end))
        if not covered and self._is_in_comment(span, covered.start):
            return set()
        found = set(self._covered(covered))
        is_inside_token = (
            covered and self._starts[covered[0]] < span.start and span.end < self._ends[covered[0]]
        )
        if not is_inside_token:
            found.update(map(Reached, set(self._around(span, covered)) - {each.place for each in found}))
        in_lists = {each.place.select for each in found if each.place.part in _IN_LIST}
        return found | {Reached(Place(s, Part.ROWS)) for s in in_lists if s and s.is_distinct}

    def _is_in_comment(self, span: Span, following: int) -> bool:
        gap = self._sql[self._ends[following - 1] if following else 0 : span.start]
        in_line = "--" in gap.rpartition("\n")[2] and "*/" not in gap.rpartition("--")[2]
        return (in_line and "\n" not in self._sql[span.start : span.end]) or gap.rfind("/*") > gap.rfind("*/")

    def _covered(self, covered: range) -> Iterator[Reached]:
        has_query = self._has_query(covered)
        for at in covered:
            token, (place, _, _, is_condition) = self._tokens[at], self._placed[at]
            is_frame = place.part == Part.HEADER or (not place.select and word_of(token) in OPENERS | CLOSERS)
            if is_frame:
                # Whatever reads a query that the span holds is reached through that query.
                yield from [] if has_query else [Reached(ANYWHERE)]
            elif place.part == Part.SEPARATOR:
                yield from [Reached(Place(place.select, Part.ROWS))] if word_of(token) == "select" else []
            else:
                is_literal = token.token_type in _LITERALS
                name = token.text.lower() if self._is_name(at) else ""
                yield Reached(place, is_literal, is_literal and not is_condition and not name, name)

    def _around(self, span: Span, covered: range) -> Iterator[Place]:
        """Yield what other text in the span's place could have changed."""
        shape = span.taint.shape
        if self._is_in_comment(span._replace(start=span.end), covered.start + len(covered)):
            # The span starts a comment, so it hides what follows it.
            shape |= Shape.ANY_EDGES | Shape.CODE | Shape.CLAUSE
        left = self._open_place(covered.start - 1, OPENERS)
        right = self._open_place(covered.start + len(covered), CLOSERS)
        here = self._placed[covered[0] if covered else max(covered.start - 1, 0)].place
        if here.part == Part.HEADER or not here.select:
            if not self._has_query(covered) and (covered or shape & (Shape.CODE | Shape.JOINS_LEFT)):
                yield ANYWHERE
            return
        if not covered and here.part != Part.SEPARATOR and not left:
            yield here
        rows = Place(here.select, Part.ROWS)
        is_glued = (
            left and right and left.part == right.part == Part.ITEM and (Shape.EMPTY in shape or not covered)
        )
        yield from [left] if left and (Shape.JOINS_LEFT in shape or is_glued) else []
        yield from [right] if right and (Shape.JOINS_RIGHT in shape or is_glued) else []
        could_be_distinct = (
            not covered and here == Place(here.select, Part.SEPARATOR) and Shape.JOINS_RIGHT in shape
        )
        if Shape.CLAUSE in shape or here.part not in _IN_LIST or (could_be_distinct and right):
            yield rows
        if here.part in _IN_LIST and span.taint.choices:
            yield from self._in_list(span, covered, here)

    def _in_list(self, span: Span, covered: range, here: Place) -> Iterator[Place]:
        """Yield what else a choice within a select list could change: its form, and its items' positions."""
        assert here.select
        own = [
            at
            for at in covered
            if self._placed[at].place.select is here.select and not self._placed[at].is_nested
        ]
        is_code = span.is_value and any(
            self._tokens[at].token_type not in _LITERALS and not self._is_alias(at) for at in own
        )
        if is_code or Shape.CODE in span.taint.shape:
            yield Place(here.select, Part.SEPARATOR)
        if covered and not any(self._placed[at].place.part == Part.SEPARATOR for at in own):
            return
        first = here.number + (here.part == Part.ITEM and not covered)
        if here.select.last_number > first:
            yield Place(here.select, Part.ROWS)
        if here.select.is_paired:
            yield from (Place(here.select, Part.ITEM, at) for at in range(first, len(here.select.ends)))

    def _open_place(self, at: int, enclosing: frozenset[str]) -> Place | None:
        """Give the place of a token that adjacent text could go on with, as it can't with an enclosing bracket."""
        if not 0 <= at < len(self._tokens) or word_of(self._tokens[at]) in enclosing:
            return None
        place, is_boundary, _, _ = self._placed[at]
        return place if place.select and not is_boundary else None

    def _has_query(self, covered: range) -> bool:
        return any(word_of(self._tokens[at]) == "select" for at in covered)

    def _is_name(self, at: int) -> bool:
        select, part, number = self._placed[at].place
        is_last = select is not None and part == Part.ITEM and select.ends[number : number + 1] == [at]
        is_word = self._tokens[at].token_type in (TokenType.VAR, TokenType.IDENTIFIER)
        return is_last and (is_word or word_of(self._tokens[at - 1]) == "as")

    def _is_alias(self, at: int) -> bool:
        return self._is_name(at) and word_of(self._tokens[at - 1]) == "as"
