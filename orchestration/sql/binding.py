"""Finds the columns of a query without data, by binding it against empty tables in DuckDB."""

import re

import duckdb

from orchestration.sql import ident
from orchestration.sql.trees import Schema


def empty_query(columns: Schema) -> str:
    """A query with these columns and no rows."""
    nulls = (f"cast(null as {type_}) as {ident(name)}" for name, type_ in columns.items())
    return f"select {', '.join(nulls)} where false"


def schema_of(relation: duckdb.DuckDBPyRelation) -> Schema:
    return dict(zip(relation.columns, map(str, relation.types), strict=True))


def first_line(error: Exception) -> str:
    """Return the first line of DuckDB's message, without the name of its class of error."""
    return re.sub(r"^[\w ]+ Error: ", "", str(error).splitlines()[0])
