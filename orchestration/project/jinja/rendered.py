"""Compiled SQL, with the spans of it that the database's answers wrote or chose. This is plain data."""

from dataclasses import dataclass, field, replace
from enum import Flag, auto
from typing import NamedTuple


class Question(NamedTuple):
    """What Jinja asked the database: a statement, or else the columns of a table."""

    sql: str = ""
    table: str = ""
    """The table's name without its schema. Empty if it may be any that the node reads."""


class Shape(Flag):
    """What a span's text could have been, had the answers been others."""

    NONE = 0
    EMPTY = auto()
    JOINS_LEFT = auto()
    """It could go on with the expression or the table before it, as it starts with no comma or clause."""
    JOINS_RIGHT = auto()
    """It could run into what follows it, as it ends with no comma."""
    CODE = auto()
    """It could hold other SQL than commas."""
    CLAUSE = auto()
    """It could hold a word that changes a query's rows, such as `where` or `distinct`."""
    ANY_EDGES = EMPTY | JOINS_LEFT | JOINS_RIGHT


@dataclass(frozen=True, slots=True)
class Taint:
    """The questions whose answers a Jinja value depends on."""

    values: frozenset[Question] = frozenset()
    """It is computed from these answers."""
    choices: frozenset[Question] = frozenset()
    """These answers chose it, in a condition or a loop."""
    shape: Shape = Shape.NONE

    def __bool__(self) -> bool:
        return bool(self.values or self.choices)

    def __or__(self, other: "Taint") -> "Taint":
        if not self or not other or self is other:
            return self or other
        return Taint(self.values | other.values, self.choices | other.choices, self.shape | other.shape)

    def choosing(self, shape: Shape = Shape.NONE) -> "Taint":
        """Give the taint of what this value chooses, where the alternative has that shape."""
        return Taint(frozenset(), self.values | self.choices, shape) if self else self


CLEAN = Taint()


class Span(NamedTuple):
    start: int
    end: int
    taint: Taint
    is_value: bool = False
    """It is the result of an expression, and not the body of a branch or a loop."""

    def shifted(self, by: int) -> "Span":
        return self._replace(start=self.start + by, end=self.end + by)


@dataclass(frozen=True)
class TaintedSql:
    sql: str
    spans: tuple[Span, ...] = ()

    @classmethod
    def whole(cls, sql: str, questions: list[Question]) -> "TaintedSql":
        """SQL of which any part may depend on any of the answers."""
        taint = Taint(choices=frozenset(questions), shape=Shape.CODE | Shape.CLAUSE)
        return cls(sql, (Span(0, len(sql), taint),))

    def with_spans(self, spans: list[Span]) -> "TaintedSql":
        return replace(self, spans=(*self.spans, *spans))


@dataclass(frozen=True)
class Fork:
    """A condition on the answers that chooses between two queries. Neither text has a span for it."""

    questions: frozenset[Question]
    taken: TaintedSql
    other: TaintedSql


@dataclass(frozen=True)
class Rendered:
    """The SQL that a node ran, and all that its Jinja asked in order to write it."""

    text: TaintedSql
    questions: list[Question] = field(default_factory=list)
    fork: Fork | None = None
    unknown: str | None = None
    """Why this is not all the SQL that the node ran."""
