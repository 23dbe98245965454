"""Finds the dotted names of tables in Trino's SQL."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from sqlglot import exp
from sqlglot.dialects.trino import Trino
from sqlglot.errors import TokenError
from sqlglot.tokens import Token, TokenType

from orchestration.engines.database import DatabaseError
from orchestration.engines.trino.names import Key
from orchestration.sql.statements import by_statement, name_at, parse, word_of

_UNDERSTOOD = (exp.Query, exp.DML, exp.DDL, exp.Alter, exp.Drop, exp.Describe)


class Reference(NamedTuple):
    key: Key
    start: int
    end: int


class _Tokenizer(Trino.Tokenizer):
    """sqlglot's own makes one string of all that follows SHOW or EXPLAIN, and refuses a space in `X'00 ff'`."""

    COMMANDS: ClassVar[set[TokenType]] = set()
    HEX_STRINGS: ClassVar[list[Any]] = []
    QUOTES: ClassVar[list[Any]] = ["'", ("x'", "'"), ("X'", "'")]


def statements_of(sql: str) -> list[list[Token]]:
    """Split SQL into the tokens of each statement, or refuse it if it has an open quote or the like."""
    try:
        return by_statement(_Tokenizer(dialect="trino").tokenize(sql))
    except TokenError as error:
        raise DatabaseError(f"weir cannot find the tables in this SQL: {error.__cause__ or error}") from None


@lru_cache(maxsize=64)
def references(sql: str, catalog: str) -> list[Reference]:
    """List each `schema.table` and `catalog.schema.table` in order, with those that qualify a column.

    A dotted name counts as a table unless the parse shows that it is something else. To rename a column by
    mistake makes the server refuse the statement, but to miss a table would read the wrong rows in silence.
    Where a name can be read in two ways, both are listed, the longer first.
    """
    return [found for tokens in statements_of(sql) for found in _in_statement(sql, tokens, catalog)]


def _in_statement(sql: str, tokens: list[Token], catalog: str) -> Iterator[Reference]:
    dots = {index for index, token in enumerate(tokens[:-1]) if token.token_type == TokenType.DOT}
    starts = sorted(dot - 1 for dot in dots if dot and dot - 2 not in dots)
    tree = parse(sql, tokens[word_of(tokens[0]) == "explain" :], "trino") if starts else None
    is_understood = isinstance(tree, _UNDERSTOOD) and not tree.find(exp.Command)
    names = {n.meta.get("start"): n for n in tree.find_all(exp.Identifier)} if tree and is_understood else {}
    for index in starts:
        parts = tokens[index : name_at(tokens, index)[1] : 2]
        first = names.get(parts[0].start)
        # sqlglot takes the argument of a table function, `table(schema.name)`, for a column.
        is_argument = [word_of(token) for token in tokens[max(index - 2, 0) : index]] == ["table", "("]
        for size in (size for size in (3, 2) if size <= len(parts)):
            key = Key.of(*[catalog, *(part.text for part in parts[:size])][-3:])
            if first is None or is_argument or _names_table(first, key, catalog, size == len(parts)):
                yield Reference(key, parts[0].start, parts[size - 1].end + 1)


def _names_table(first: exp.Identifier, key: Key, catalog: str, is_whole_name: bool) -> bool:
    """Tell whether the name that starts at `first` is this table, or a column that the table qualifies."""
    if is_whole_name:
        return isinstance(first.parent, exp.Table) and first.parent.this is not None
    query: exp.Expr | None = None if isinstance(first.parent, exp.Table) else first
    while query := query and query.find_ancestor(exp.Select, exp.DML):
        for table in query.find_all(exp.Table):
            is_visible = not table.alias and table.find_ancestor(exp.Select, exp.DML) is query
            if is_visible and Key.of(table.catalog or catalog, table.db, table.name) == key:
                return True
    return False
