"""Spares Trino from scanning a table once for each use of a CTE, as it has no way to keep a CTE's rows.

An expectation marks each small summary that it uses often: `counts as /* weir:once */ (select ...)`.
"""

from orchestration.engines.database import Database, DatabaseError
from orchestration.sql import ident, literal
from orchestration.sql.statements import items_at, tokenize

_MARK = "/* weir:once */"
_MOST_ROWS, _MOST_CHARACTERS = 5_000, 200_000
_EXACT_IN_JSON = ("BOOLEAN", "INTEGER", "BIGINT", "DOUBLE", "VARCHAR")


def with_summaries_inline(database: Database, sql: str) -> str:
    """Replace each marked query by its rows, where they are few and JSON holds them exactly."""
    while (mark := sql.find(_MARK)) >= 0:
        start = mark + len(_MARK)
        tokens = tokenize(sql[start:], "trino")
        end = start + tokens[items_at(tokens, 0)[1]].end + 1 if tokens else len(sql)
        sql = sql[:mark] + (_as_rows(database, sql[start:end]) or sql[start:end]) + sql[end:]
    return sql


def _as_rows(database: Database, query: str) -> str | None:
    try:
        columns = database.columns(query)
        if any(type_ not in _EXACT_IN_JSON for _, type_ in columns):
            return None
        names = ", ".join(ident(name) for name, _ in columns)
        values = ", ".join(f"cast({ident(name)} as json)" for name, _ in columns)
        rows = database.fetch(
            f"select json_format(cast(array[{values}] as json)) from {query} limit {_MOST_ROWS}"
        )
    except DatabaseError:
        return None  # dbt is about to report it
    text = f"[{','.join(row for (row,) in rows)}]"
    if len(rows) == _MOST_ROWS or len(text) > _MOST_CHARACTERS or _MARK in text:
        return None
    types = ", ".join(database.type(type_) for _, type_ in columns)
    return (
        f"(select * from unnest(cast(json_parse({literal(text)}) as array(row({types})))) as once ({names}))"
    )
