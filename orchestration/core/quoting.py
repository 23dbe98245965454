"""Quoting, so that a name or a value in SQL stays a name or a value."""

import glob
from pathlib import Path


def ident(*parts: str) -> str:
    """Quote a name of one or more parts, such as a relation's catalog, schema and table."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def literal(value: object) -> str:
    """Quote a value as a string."""
    return "'" + str(value).replace("'", "''") + "'"


def path_literal(path: Path) -> str:
    """Quote a file's path so that DuckDB does not take it for a glob pattern."""
    return literal(glob.escape(str(path.absolute())))
