"""Copies of Iceberg tables that keep what `create table as` would lose: the layout, and `not null`."""

from itertools import pairwise

from orchestration.engines.trino.client import Client, QueryError
from orchestration.engines.trino.types import to_trino
from orchestration.sql import ident

_LAYOUT = ("format", "partitioning", "sorted_by")


def copy_table(client: Client, original: tuple[str, str], copy: tuple[str, str], rows: str) -> None:
    """Make a table of `rows` that is defined as `original` is. Both are given by schema and name."""
    try:
        [(text,)] = client.fetch(f"show create table {client.relation(*original)}")
        layout, required = _definition(text)
    except QueryError:
        layout, required = "", set()  # a view
    table = client.relation(*copy)
    if not required:
        client.fetch(f"create table {table} {layout} as {rows}")
        return
    declared = ", ".join(
        f"{ident(name)} {to_trino(type_)}{' not null' * (name in required)}"
        for name, type_ in client.columns(f"({rows})")
    )
    client.fetch(f"create table {table} ({declared}) {layout}")
    client.fetch(f"insert into {table} {rows}")


def _definition(text: str) -> tuple[str, set[str]]:
    """Read the layout, as a WITH clause, and the `not null` columns from a CREATE TABLE statement."""
    from orchestration.sql.statements import items_at, text_of, tokenize, word_of

    tokens = tokenize(text, "trino") or []
    words = list(map(word_of, tokens))
    columns, end = items_at(tokens, words.index("("))
    properties = items_at(tokens, words.index("(", end))[0] if "(" in words[end:] else []
    kept = [text_of(text, item) for item in properties if word_of(item[0]) in _LAYOUT]
    required = {name.text for name, *rest in columns if ("not", "null") in pairwise(map(word_of, rest))}
    return f"with ({', '.join(kept)})" if kept else "", required
