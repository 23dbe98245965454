"""Tells a node's own SQL from the ephemeral models, or a unit test's fixtures, that dbt has put in it as CTEs."""

from functools import lru_cache
from typing import NamedTuple

from orchestration.drills.mutate.defects.tokens import Tokens

PREFIX = "__dbt__cte__"


class Injected(NamedTuple):
    """One such CTE, by offsets in the SQL."""

    name: str
    start: int
    body_start: int
    body_end: int


@lru_cache(maxsize=1024)
def injected(sql: str, dialect: str) -> list[Injected]:
    tokens = Tokens(sql if PREFIX in sql else "", dialect)
    return [
        Injected(
            token.text,
            token.start,
            tokens.tokens[at + 2].end + 1,
            tokens.tokens[tokens.closing[at + 2]].start,
        )
        for at, token in enumerate(tokens.tokens)
        if token.text.startswith(PREFIX) and tokens[at + 1] == "as" and at + 2 in tokens.closing
    ]


def own_sql(sql: str, dialect: str) -> str:
    """Put spaces in place of what dbt added, so that the rest keeps its offsets."""
    if not (ctes := injected(sql, dialect)):
        return sql
    start, end = ctes[0].start, ctes[-1].body_end + 1
    if sql[end] == ",":
        end += 1
    else:
        start = sql.rindex("with", 0, start)
    return f"{sql[:start]}{' ' * (end - start)}{sql[end:]}"


def find(sql: str, dialect: str, name: str) -> Injected | None:
    return next((cte for cte in injected(sql, dialect) if cte.name == name), None)


def with_body(sql: str, cte: Injected, body: str) -> str:
    return f"{sql[: cte.body_start]}{body}{sql[cte.body_end :]}"


def query_of(sql: str, dialect: str, cte: Injected) -> tuple[str, str]:
    """Cut a reader's SQL down to a query of one of its ephemeral models. Also give that with the body alone."""
    opening = f"with {sql[injected(sql, dialect)[0].start : cte.body_start]}"
    body, closing = sql[cte.body_start : cte.body_end], f") select * from {cte.name}"
    return f"{opening}{body}{closing}", f"{' ' * len(opening)}{body}"
