"""Splits a script into statements, and finds the table that each writes. Tokens suffice, so any SQL will do."""

import logging
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokens import Token, TokenType

# sqlglot warns of syntax that it does not know, which is no fault of the user's.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

_QUERIES = {"select", "with", "from", "values", "table", "describe", "show", "summarize", "pivot", "unpivot"}
_TRANSACTIONS = {"begin", "start", "commit", "rollback"}
_CHANGES = {"insert", "update", "delete", "merge", "truncate"}
_BEFORE_NAME = {"or", "replace", "ignore", "into", "from", "temp", "temporary", "materialized"}
_BEFORE_NAME |= {"table", "view", "if", "not", "exists", "only"}
_NOT_WORDS = (TokenType.STRING, TokenType.IDENTIFIER, TokenType.UNICODE_STRING)
_DEPTH = {"(": 1, "[": 1, ")": -1, "]": -1}


@dataclass(frozen=True)
class TableRead:
    catalog: str
    schema: str
    name: str
    span: tuple[int, int] | None = None
    """Where the name stands in the text, if a subquery could stand there."""
    aliased: bool = False


@dataclass(frozen=True)
class Write:
    table: TableRead
    kind: Literal["replaces", "ensures", "changes"]
    """It `replaces` the table whatever was there, `ensures` that there is one, or `changes` the one there is."""


def tokenize(sql: str, dialect: str) -> list[Token] | None:
    try:
        return sqlglot.tokenize(sql, read=dialect)
    except SqlglotError:
        return None


def parse(sql: str, tokens: list[Token], dialect: str) -> exp.Expr | None:
    """Parse one statement of a script from its tokens. Return None if sqlglot cannot."""
    try:
        return sqlglot.Dialect.get_or_raise(dialect).parser().parse(tokens, sql)[0]
    except (SqlglotError, RecursionError):
        return None


def word_of(token: Token) -> str:
    """A keyword or a bare name in lower case. Strings and quoted names have none."""
    return "" if token.token_type in _NOT_WORDS else token.text.lower()


def split(sql: str, dialect: str) -> list[str]:
    """The statements, without their semicolons. Text that has no tokens, such as an open quote, is left whole."""
    tokens = tokenize(sql, dialect)
    if tokens is None:
        return [sql]
    ends = [token.start for token in tokens if token.token_type == TokenType.SEMICOLON]
    bounds = zip([0, *(end + 1 for end in ends)], [*ends, len(sql)], strict=True)
    return [text for start, end in bounds if tokenize(text := sql[start:end], dialect)]


def by_statement(tokens: list[Token]) -> list[list[Token]]:
    groups = groupby(tokens, lambda token: token.token_type == TokenType.SEMICOLON)
    return [list(group) for is_separator, group in groups if not is_separator]


def items_at(tokens: list[Token], opening: int) -> tuple[list[list[Token]], int]:
    """Split what is in the parentheses that open there at its own commas, and give the index of their end."""
    items: list[list[Token]] = [[]]
    depth = 0
    for index, token in enumerate(tokens[opening + 1 :], opening + 1):
        depth += _DEPTH.get(word_of(token), 0)
        if depth < 0:
            return items, index
        if depth == 0 and token.token_type == TokenType.COMMA:
            items.append([])
        else:
            items[-1].append(token)
    return items, len(tokens) - 1


def text_of(sql: str, tokens: list[Token]) -> str:
    """Return the SQL from the first of these tokens to the last, as it is written."""
    return sql[tokens[0].start : tokens[-1].end + 1]


def name_at(tokens: list[Token], start: int) -> tuple[TableRead, int]:
    """The dotted name that begins there, and the index of the token after it."""
    end = start
    while end + 2 < len(tokens) and tokens[end + 1].token_type == TokenType.DOT:
        end += 2
    catalog, schema, name = ["", "", *(token.text for token in tokens[start : end + 1 : 2])][-3:]
    return TableRead(catalog, schema, name), end + 1


def defines_function(tokens: list[Token]) -> bool:
    words = [word_of(token) for token in tokens[:5]]
    return words[0] in ("create", "drop") and bool({"macro", "function"} & set(words))


def function_body(sql: str, tokens: list[Token]) -> str | None:
    """The body of the macro that one statement of the script creates, as a query."""
    words = [word_of(token) for token in tokens]
    start = next((i + 1 for i in range(1, len(words) - 1) if words[i - 1 : i + 1] == [")", "as"]), None)
    if start is None:
        return None
    is_table = words[start] == "table" and start + 1 < len(words)
    return ("" if is_table else "select ") + text_of(sql, tokens[start + is_table :])


def only_reads(sql: str, dialect: str) -> bool:
    """Whether it is certain that the script changes nothing."""
    tokens = tokenize(sql, dialect)
    return tokens is not None and all(
        word_of(statement[0]) in {"(", *_QUERIES, *_TRANSACTIONS} and written_by(statement) is None
        for statement in by_statement(tokens)
    )


def written_by(tokens: list[Token]) -> Write | None:
    """The table or view that one statement makes, changes or drops."""
    words = [word_of(token) for token in tokens]
    first = _after_ctes(words) if words[0] == "with" else 0
    verb, start = words[first], first + 1
    while start + 1 < len(words) and words[start] in _BEFORE_NAME:
        start += 1
    if start >= len(words) or words[start] == "(":
        return None
    (table, end), modifiers = name_at(tokens, start), set(words[first:start])
    if verb in ("create", "drop", "alter") and {"table", "view"} & modifiers:
        is_conditional = verb == "create" and "exists" in modifiers
        return Write(table, "changes" if verb == "alter" else "ensures" if is_conditional else "replaces")
    if verb in _CHANGES or (verb == "copy" and "from" in words[end:] and "to" not in words[end:]):
        return Write(table, "changes")
    return None


def _after_ctes(words: list[str]) -> int:
    depth = 0
    for index, word in enumerate(words):
        depth += _DEPTH.get(word, 0)
        if depth == 0 and index and words[index - 1] == ")" and word in _CHANGES:
            return index
    return 0
