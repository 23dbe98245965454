"""Finds the line of a template that wrote each part of its compiled SQL, with no second rendering.

The template's plain text comes through unchanged, in an order that its branches and loops allow. So the path
through the template that accounts for the most of the SQL shows where each piece of that text went. Whatever lies
between two pieces was written by the expressions between them, such as a macro's call.
"""

import heapq
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from jinja2 import Environment, TemplateSyntaxError, nodes

_JINJA = Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])


@dataclass(frozen=True)
class _Expression:
    line: int
    words: frozenset[str]


_Before = dict["_Text", frozenset[_Expression]]
"""The pieces of text that can have come last, each with the expressions that may have written something since."""


@dataclass(eq=False)
class _Text:
    text: str
    line: int
    before: _Before = field(default_factory=dict)


@dataclass(frozen=True)
class _Match:
    """A piece of text at one place in the SQL, on the best path that leads there."""

    piece: _Text
    start: int
    end: int
    covered: int = 0
    previous: "_Match | None" = None


class TemplateLines:
    def __init__(self, template: str, sql: str) -> None:
        self._sql, self._first, self._last = sql, _Text("", 1), _Text("", 1)
        self._pieces: list[_Text] = []
        try:
            self._last.before = self._walk(_JINJA.parse(template).body, {self._first: frozenset()})
        except TemplateSyntaxError:  # it has a tag of dbt's own
            self._path = []
        else:
            self._path = self._best_path()

    def line_at(self, offset: int, words: Sequence[str] = ()) -> int | None:
        """Give the line, from 1. Of several expressions that may have written it, that with most of `words`."""
        place = bisect_right(self._path, offset, key=lambda match: match.start)
        if not 0 < place < len(self._path):
            return None
        match, following = self._path[place - 1], self._path[place]
        if offset < match.end:
            return match.piece.line + self._sql.count("\n", match.start, offset)
        between = sorted(following.piece.before[match.piece], key=lambda expression: expression.line)
        best = max(between, key=lambda expression: len(expression.words.intersection(words)), default=None)
        return best.line if best else None

    def _walk(self, body: Sequence[nodes.Node], before: _Before) -> _Before:
        for node in body:
            match node:
                case nodes.Output():
                    before = self._walk(node.nodes, before)
                case nodes.TemplateData() if text := node.data.strip():
                    line = node.lineno + node.data[: node.data.index(text)].count("\n")
                    self._pieces.append(_Text(text, line, dict(before)))
                    before = {self._pieces[-1]: frozenset()}
                case nodes.If():
                    branches = [node.body, *(each.body for each in node.elif_), node.else_]
                    before = _merged(*(self._walk(branch, before) for branch in branches))
                case nodes.For():
                    before = self._loop(node, before)
                case nodes.With():
                    before = self._walk(node.body, before)
                case nodes.TemplateData() | nodes.Call(node=nodes.Name(name="config")):
                    pass
                case nodes.Expr() | nodes.CallBlock() | nodes.FilterBlock():
                    given = (str(constant.value).lower() for constant in node.find_all(nodes.Const))
                    expression = _Expression(node.lineno, frozenset(re.findall(r"\w+", " ".join(given))))
                    before = {piece: since | {expression} for piece, since in before.items()}
        return before

    def _loop(self, loop: nodes.For, before: _Before) -> _Before:
        turn, count = _Text("", loop.lineno), len(self._pieces)
        after = self._walk(loop.body, {turn: frozenset()})
        # A turn starts after what came before the loop, or after the turn before it.
        silent = after.pop(turn, frozenset())
        entries = _merged(before, after)
        for piece in self._pieces[count:]:
            if (since := piece.before.pop(turn, None)) is not None:
                piece.before = _merged(piece.before, {p: e | since | silent for p, e in entries.items()})
        return _merged({p: e | silent for p, e in entries.items()}, self._walk(loop.else_, before))

    def _best_path(self) -> list[_Match]:
        sql = self._sql
        places = sorted(
            (found.start(), found.end(1), number)
            for number, piece in enumerate(self._pieces)
            for found in re.finditer(_pattern(piece.text), sql)
        )
        pieces = [*self._pieces, self._last]
        best: dict[_Text, _Match] = {}
        """For each piece, the best of its matches that have ended."""
        touching: dict[int, dict[_Text, _Match]] = defaultdict(dict)
        """By where the next word starts."""
        unended = [(0, 0, _Match(self._first, 0, 0))]
        match = None
        for count, (start, end, number) in enumerate([*places, (len(sql), len(sql), -1)], 1):
            while unended and unended[0][0] <= start:
                ended = heapq.heappop(unended)[2]
                touching[_past_spaces(sql, ended.end)][ended.piece] = ended
                if ended.piece not in best or ended.covered > best[ended.piece].covered:
                    best[ended.piece] = ended
            piece, adjacent = pieces[number], touching.get(start, {})
            options = (best.get(p) if since else adjacent.get(p) for p, since in piece.before.items())
            previous = max(filter(None, options), key=lambda each: each.covered, default=None)
            match = previous and _Match(piece, start, end, previous.covered + len(piece.text), previous)
            if match:
                heapq.heappush(unended, (end, count, match))
        path = []
        while match:
            path.append(match)
            match = match.previous
        return path[::-1]


def _merged(*options: _Before) -> _Before:
    merged: _Before = {}
    for piece, since in (pair for option in options for pair in option.items()):
        merged[piece] = merged.get(piece, frozenset()) | since
    return merged


def _pattern(text: str) -> str:
    """Matches may overlap, and their spaces may differ."""
    words = r"\s+".join(map(re.escape, text.split()))
    return f"(?=({words}))"


def _past_spaces(text: str, at: int) -> int:
    while text[at : at + 1].isspace():
        at += 1
    return at
