"""A query's tokens, with enough of its structure to tell where a clause or an operand ends.

sqlglot's tree does not say where its nodes are in the text, and SQL that is generated from it may mean something
else. An edit of the text leaves all the rest exactly as dbt compiled it.
"""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from sqlglot.tokens import Token, TokenType

from orchestration.core.masking import MASK
from orchestration.sql.statements import tokenize, word_of

JOIN_WORDS = {
    "left",
    "right",
    "full",
    "inner",
    "outer",
    "cross",
    "natural",
    "asof",
    "semi",
    "anti",
    "positional",
}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "case": "end"}
_CLAUSES = {
    "where",
    "group by",
    "having",
    "qualify",
    "window",
    "order by",
    "limit",
    "offset",
    "fetch",
    "using",
}
_CLAUSES |= {"union", "except", "intersect", "on", ";"}
_BEFORE_OPERAND = {
    "select",
    "distinct",
    "all",
    "when",
    "then",
    "else",
    "and",
    "or",
    "not",
    "in",
    "is",
    "between",
}
_BEFORE_OPERAND |= {"like", "ilike", "from", "partition by", ",", ":", ":=", "=>", "||", "&", "|", *_CLAUSES}
_BEFORE_OPERAND |= {"=", "==", "<>", "!=", "<", "<=", ">", ">=", "+", "-", "->", "lambda"}
_PRODUCTS = {"*", "/", "//", "%"}
_TYPED_LITERALS = {"date", "time", "timestamp", "timestamptz", "decimal"}
_LONGEST_QUOTE = 70


class Span(NamedTuple):
    """A run of tokens, by their indexes. `end` is the first that is not in it."""

    start: int
    end: int


class Tokens:
    def __init__(self, sql: str, dialect: str, hides: Callable[[str], bool] = lambda _: False) -> None:
        """`hides` tells, of a literal's text, whether `quote` must mask it."""
        self.sql, self.dialect, self._hides = sql, dialect, hides
        self.tokens: list[Token] = tokenize(sql, dialect) or []
        self.words = [self._word(index) for index in range(len(self.tokens))]
        """In lower case. Empty for a string, and for what can only be a name."""
        self.closing: dict[int, int] = {}
        """Where each bracket or CASE ends."""
        self.enclosing: list[int] = []
        """For each token, the bracket or CASE that it is in, or -1."""
        opened = [-1]
        for index, word in enumerate(self.words):
            if opened[-1] >= 0 and word == _CLOSERS[self.words[opened[-1]]]:
                self.closing[opened.pop()] = index
            self.enclosing.append(opened[-1])
            opened += [index] if word in _CLOSERS else []
        self._opening = {end: start for start, end in self.closing.items()}

    def _word(self, index: int) -> str:
        word, before = word_of(self.tokens[index]), word_of(self.tokens[index - 1]) if index else ""
        is_alias = before == "as" and word not in ("select", "with", "not", "materialized")
        return "" if word.isidentifier() and (before == "." or is_alias) else word

    def __getitem__(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def __len__(self) -> int:
        return len(self.words)

    def find(self, *words: str) -> list[int]:
        return [index for index, word in enumerate(self.words) if word in words]

    def calls(self, names: Collection[str]) -> list[int]:
        return [index for index in self.find(*names) if self[index + 1] == "(" and index + 1 in self.closing]

    def text(self, span: Span) -> str:
        return self.sql[self.tokens[span.start].start : self.tokens[span.end - 1].end + 1]

    def quote(self, span: Span) -> str:
        """Write some of the query for a message: in backticks, on one line, and with no comments."""
        text = ""
        for index in range(*span):
            token = self.tokens[index]
            written = self.text(Span(index, index + 1))
            is_hidden = token.token_type in (TokenType.STRING, TokenType.NUMBER) and self._hides(token.text)
            is_apart = index > span.start and token.start > self.tokens[index - 1].end + 1
            text += " " * is_apart + (MASK if is_hidden else " ".join(written.split()))
        return f"`{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 4] + ' ...'}`"

    def after(self, index: int) -> int:
        """The next token at the same depth."""
        return self.closing.get(index, index) + 1

    def level(self, span: Span) -> Iterator[int]:
        """The tokens of a span, less those inside its brackets and its CASEs."""
        index = span.start
        while index < span.end:
            yield index
            index = self.after(index)

    def inside(self, opening: int) -> Span:
        return Span(opening + 1, self.closing.get(opening, len(self)))

    def until(self, start: int, stops: Collection[str]) -> Span:
        """From there to the first of these words at the same depth, or to the end of the enclosing bracket."""
        end = self.inside(self.enclosing[start - 1] if start - 1 not in self.closing else start - 1).end
        return Span(
            start, next((index for index in self.level(Span(start, end)) if self[index] in stops), end)
        )

    def clause(self, keyword: int, *stops: str) -> Span:
        """What follows a keyword, up to the next clause or join, or to one of `stops`."""
        span = self.until(keyword + 1, {*_CLAUSES, "join", *stops})
        end = span.end
        while self[span.end] == "join" and self[end - 1] in JOIN_WORDS:
            end -= 1
        return Span(span.start, end)

    def split(self, span: Span, separator: str) -> list[Span]:
        """Split a span at its own commas, ORs or ANDs. The AND of a BETWEEN is none."""
        parts, start, is_between = [], span.start, False
        for index in self.level(span):
            if self[index] == "between" or (is_between and self[index] == "and"):
                is_between = self[index] == "between"
            elif self[index] == separator:
                parts.append(Span(start, index))
                start = index + 1
        return [part for part in [*parts, Span(start, span.end)] if part.start < part.end]

    def starts_operand(self, index: int) -> bool:
        """Whether an operand must start there, so that a sign is no subtraction."""
        return index == 0 or self[index - 1] in {*_BEFORE_OPERAND, *_PRODUCTS, *_CLOSERS}

    def product_before(self, operator: int) -> Span:
        """The factors to the left of an operator, as `a * b` in `x + a * b / c`."""
        start = operator
        while start - 1 > self.enclosing[operator]:
            is_sign = self[start - 1] in ("+", "-") and self.starts_operand(start - 1)
            if self[start - 1] in _BEFORE_OPERAND and not is_sign:
                break
            start = self._opening.get(start - 1, start - 1)
        return Span(start, operator)

    def sum_before(self, operator: int) -> Span:
        start = self.product_before(operator).start
        while self[start - 1] in ("+", "-", "||"):
            start = self.product_before(start - 1).start
        return Span(start, operator)

    def factor_at(self, start: int) -> Span:
        """The value that starts there, with its sign, arguments, casts and window."""
        end = start
        while self[end] in ("+", "-"):
            end += 1
        if self[end] == "interval":
            end = self.after(end + 1)
            return Span(
                start, end + (self[end].isalpha() and self[end] not in {*_BEFORE_OPERAND, "as", "end"})
            )
        is_typed = self[end] in _TYPED_LITERALS and self._is_string(end + 1)
        end = self.after(end + is_typed)
        while True:
            if self[end] in ("(", "["):
                end = self.after(end)
            elif self[end] in (".", "::", "over", "**", "^") or (self[end], self[end + 1]) == ("filter", "("):
                end = self.after(end + 1)
            elif (self[end], self[end + 1]) == ("within", "group"):
                end = self.after(end + 2)
            else:
                return Span(start, min(end, len(self)))

    def sum_at(self, start: int) -> Span:
        end = self.factor_at(start).end
        while self[end] in {"+", "-", "||", *_PRODUCTS}:
            end = self.factor_at(end + 1).end
        return Span(start, end)

    def _is_string(self, index: int) -> bool:
        return index < len(self) and self.tokens[index].token_type == TokenType.STRING
