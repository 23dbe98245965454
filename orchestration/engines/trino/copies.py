"""Copies of Iceberg tables that keep what `create table as` would lose: the layout, and `not null`."""

import re

from orchestration.engines.trino.client import Client, QueryError
from orchestration.engines.trino.types import to_trino
from orchestration.sql import ident

_PROPERTY = re.compile(r"^ +((?:format|partitioning|sorted_by) = .*?),?$", re.MULTILINE)
_NOT_NULL = re.compile(r'^ +(?:"((?:[^"]|"")*)"|(\w+)) [^\'\n]* NOT NULL', re.MULTILINE)


def copy_table(client: Client, original: tuple[str, str], copy: tuple[str, str], rows: str) -> None:
    """Make a table of `rows` that is defined as `original` is. Both are given by schema and name."""
    try:
        [(text,)] = client.fetch(f"show create table {client.relation(*original)}")
    except QueryError:
        text = ""  # a view
    columns, _, properties = text.rpartition("WITH (")
    layout = f"with ({', '.join(_PROPERTY.findall(properties))})" if properties else ""
    required = {bare or quoted.replace('""', '"') for quoted, bare in _NOT_NULL.findall(columns)}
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
