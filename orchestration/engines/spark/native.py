"""A spec's `sql_spark`, which is one expression over the row's columns."""

from itertools import pairwise

import sqlglot
from sqlglot import exp

from orchestration.sql.statements import split, word_of
from orchestration.sql.trees import Schema, find_name

_RUNS_CODE = {"reflect", "try_reflect", "java_method", "identifier"}
"""`identifier` can spell any of the others."""


def examined(text: str, columns: Schema) -> tuple[list[str], bool]:
    """List the columns that an expression reads, and say whether it has a window. Raises `ValueError`."""
    try:
        tokens = sqlglot.tokenize(text, read="spark")
        tree = sqlglot.parse_one(text, read="spark", into=exp.Condition)
    except sqlglot.errors.SqlglotError:
        raise ValueError("it is not one valid expression") from None
    if len(split(text, "spark")) > 1 or ";" in map(word_of, tokens):
        raise ValueError("`;` makes it several statements")
    for token, following in pairwise(tokens):
        if token.text.lower() in _RUNS_CODE and word_of(following) == "(":
            raise ValueError(f"{token.text}() can run any Java method")
    if tree.find(exp.Query, exp.Table):
        raise ValueError("it has a subquery, and may read only the row's columns")
    # A word may name a column where sqlglot sees a unit or a keyword, so each counts.
    words = [token.text for token in tokens if token.token_type != sqlglot.TokenType.STRING]
    reads = [name for word in words if (name := find_name(word, columns))]
    has_star = any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star))
    if has_star:
        raise ValueError("`*` does not name its columns")
    return list(dict.fromkeys(reads)), tree.find(exp.Window) is not None
