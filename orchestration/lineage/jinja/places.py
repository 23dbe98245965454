"""Says which part of which SELECT each token of a query is in. Tokens suffice, so any engine's SQL will do."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from sqlglot.tokens import Token

from orchestration.sql.statements import word_of

_SET_OPERATORS = frozenset({"union", "intersect", "except"})
_ROW_CLAUSES = frozenset({"where", "group by", "having", "qualify", "order by", "limit", "offset", "fetch"})
_JOIN_WORDS = frozenset(
    {"left", "right", "full", "inner", "outer", "cross", "natural", "asof", "positional", "semi", "anti"}
)
OPENERS, CLOSERS = frozenset("([{"), frozenset(")]}")


class Part(Enum):
    ITEM = auto()
    """An item of the select list."""
    SEPARATOR = auto()
    """The word SELECT, or a comma between its items."""
    SOURCE = auto()
    """A table of the FROM clause."""
    ROWS = auto()
    """A join's condition, a later clause, or the set operator that follows."""
    EVERYTHING = auto()
    """A WINDOW clause; or, with no SELECT, anything that has no other place."""
    HEADER = auto()
    """A WITH clause, outside its queries."""


@dataclass(eq=False)
class Select:
    ends: list[int] = field(default_factory=list)
    """The last token of each item."""
    is_distinct: bool = False
    is_paired: bool = False
    """A set operation pairs its items with another query's, by position."""
    last_number: int = 0
    """The highest position that its GROUP BY or ORDER BY names."""
    has_pivot: bool = False


class Place(NamedTuple):
    select: Select | None
    part: Part
    number: int = 0
    """Which item, or which table."""


ANYWHERE = Place(None, Part.EVERYTHING)


class Placed(NamedTuple):
    place: Place
    is_boundary: bool = False
    """It starts or ends a part, so nothing beside it goes on with it."""
    is_nested: bool = False
    """It is in brackets, within its part."""
    is_condition: bool = False
    """It is between WHEN and THEN, or in a FILTER or an OVER."""


def placed(tokens: list[Token]) -> list[Placed]:
    words = [word_of(token) for token in tokens]
    levels, found = [_Level(Placed(ANYWHERE))], []
    for at, word in enumerate(words):
        before = words[at - 1] if at else ""
        if word in CLOSERS and len(levels) > 1:
            inner = levels.pop()
            levels[-1].close(inner)
            found.append(levels[-1].other(at))
        elif word in OPENERS:
            found.append(levels[-1].other(at))
            is_condition = found[-1].is_condition or before in ("filter", "over")
            levels.append(_Level(found[-1]._replace(is_condition=is_condition)))
        elif before == "." or (before == "as" and word not in ("select", "with")):
            found.append(levels[-1].other(at))
        else:
            found.append(levels[-1].word(at, words))
    return found


class _Level:
    """The tokens within one pair of brackets."""

    def __init__(self, outer: Placed) -> None:
        place = ANYWHERE if outer.place.part == Part.HEADER else outer.place
        self._outer = Placed(place, is_nested=True, is_condition=outer.is_condition)
        self._select: Select | None = None
        self._part: Part | None = None
        self._item = self._source = 0
        self._clause = ""
        self._is_paired = False
        self._cases: list[bool] = []

    def close(self, inner: "_Level") -> None:
        if self._part is None and inner._select:  # a query in brackets, which a set operator may follow
            self._select = inner._select
            self._select.is_paired |= self._is_paired

    def other(self, at: int) -> Placed:
        is_condition = self._outer.is_condition or any(self._cases)
        if self._part is None:
            return self._outer._replace(is_condition=is_condition)
        if self._part == Part.ITEM and self._select:
            self._select.ends[self._item :] = [at]
        number = {Part.ITEM: self._item, Part.SOURCE: self._source}.get(self._part, 0)
        return Placed(Place(self._select, self._part, number), is_condition=is_condition)

    def word(self, at: int, words: list[str]) -> Placed:
        word, after = words[at], words[at + 1 : at + 3]
        if word == "select":
            self._select = Select(is_distinct=after[:1] == ["distinct"], is_paired=self._is_paired)
            self._part, self._item, self._source = Part.ITEM, 0, 0
            return self._boundary(Part.SEPARATOR)
        if word == "with" and self._part is None and words[at - 1 : at] in ([], ["("]):
            self._select, self._part = None, Part.HEADER
        elif self._select and (boundary := self._in_select(self._select, at, words)):
            return boundary
        elif word == "from" and self._part == Part.HEADER:
            self._part = None
        self._follow_case(word)
        return self.other(at)

    def _in_select(self, select: Select, at: int, words: list[str]) -> Placed | None:
        word, before, after = words[at], words[max(at - 2, 0) : at], words[at + 1 : at + 3]
        if word in _SET_OPERATORS:
            select.is_paired = self._is_paired = "by" not in after
            self._part, self._clause = None, word
            return self._boundary(Part.ROWS)
        if self._part is None:
            is_operator = self._clause in _SET_OPERATORS and word in ("all", "distinct", "by", "name")
            return self._boundary(Part.ROWS) if is_operator else None
        if self._starts_clause(word, after):
            self._part, self._clause = Part.EVERYTHING if word == "window" else Part.ROWS, word
            return self._boundary(self._part)
        if self._part != Part.ITEM:
            return self._after_items(select, word, before)
        if word == ",":
            self._item += 1
            return self._boundary(Part.SEPARATOR)
        if word == "from" and before not in (["is", "distinct"], ["not", "distinct"]):
            self._part, self._clause = Part.SOURCE, word
            return self._boundary(Part.SOURCE)
        return None

    def _starts_clause(self, word: str, after: list[str]) -> bool:
        if word == "window":
            return after[1:] == ["as"]
        # Some engines let a column have one of these names.
        may_be_column = self._part == Part.ITEM and word in ("limit", "offset", "fetch", "qualify")
        return word in _ROW_CLAUSES and not (may_be_column and not "".join(after[:1]).isdigit())

    def _after_items(self, select: Select, word: str, before: list[str]) -> Placed | None:
        if word == "join" or (word == "," and self._clause == "from"):
            # The right side of a semi join or an anti join has no columns to count it by.
            self._source += before[-1] not in ("semi", "anti")
            self._part, self._clause = Part.SOURCE, "from"
            return self._boundary(Part.SOURCE)
        if self._clause == "from":
            select.has_pivot |= word in ("pivot", "unpivot")
            if word in ("on", "using"):
                self._part = Part.ROWS
                return self._boundary(Part.ROWS)
            if word in _JOIN_WORDS:
                return Placed(Place(select, Part.SOURCE, self._source + 1), is_boundary=True)
        elif self._clause in ("group by", "order by") and word.isdigit():
            select.last_number = max(select.last_number, int(word))
        return None

    def _boundary(self, part: Part) -> Placed:
        number = {Part.SEPARATOR: self._item, Part.SOURCE: self._source}.get(part, 0)
        return Placed(Place(self._select, part, number), is_boundary=True)

    def _follow_case(self, word: str) -> None:
        if word == "case":
            self._cases.append(True)
        elif self._cases and word in ("when", "then", "else"):
            self._cases[-1] = word == "when"
        elif self._cases and word == "end":
            self._cases.pop()
