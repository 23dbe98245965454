"""Decides when a checkpoint should merge row groups.

DuckDB merges them whenever that saves one, and so rewrites most of a table that was loaded a period at a time.
weir turns that off while it builds, and on again for the last checkpoint if some table has become wasteful.
"""

import math

from duckdb import DuckDBPyConnection

from orchestration.sql import ident, literal

ROW_GROUP = 122_880
SETTING = "max_vacuum_tasks"
_MOST_DELETED = 0.25
"""As a share of a table's rows."""
_SPARE_GROUPS = 16


def is_due(connection: DuckDBPyConnection, catalog: str) -> bool:
    """Tell whether merging is cheap, as every table is small, or some table is much larger than its rows."""
    query = "select schema_name, table_name, estimated_size from duckdb_tables()"
    query += f" where database_name = {literal(catalog)}"
    stored = {
        ident(catalog, schema, name): size for schema, name, size in connection.execute(query).fetchall()
    }
    if max(stored.values(), default=0) <= ROW_GROUP:
        return True
    return any(
        _is_wasteful(connection, table, size) for table, size in stored.items() if size > _SPARE_GROUPS
    )


def _is_wasteful(connection: DuckDBPyConnection, table: str, stored_rows: int) -> bool:
    [(rows, groups)] = connection.execute(
        f"select (select count(*) from {table}), count(distinct row_group_id) "
        f"from pragma_storage_info({literal(table)})"
    ).fetchall()
    has_many_deleted = stored_rows - rows > max(_MOST_DELETED * rows, ROW_GROUP)
    return bool(has_many_deleted or groups > 2 * math.ceil(rows / ROW_GROUP) + _SPARE_GROUPS)
