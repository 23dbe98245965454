"""What lineage needs to know of an engine to trace its SQL."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orchestration.engines.database import Database


class Untraceable(Exception):
    """The SQL has something that lineage does not understand. The message is the reason that users see."""


@dataclass(frozen=True)
class SqlMacro:
    """One overload of a macro that a user created in the database."""

    name: str
    parameters: tuple[str, ...]
    definition: str
    is_table: bool


class Tracing:
    """An engine's rules for names, and its SQL as DuckDB's. Lineage parses with DuckDB, whose rules these are."""

    searches_for_tables = True
    """A partial name finds a table in any schema, or a file. Otherwise the target's catalog and schema complete it."""
    reads_aliases_anywhere = True
    """Any clause can read a select list's alias, or a table as one value. Otherwise only ORDER BY reads aliases."""
    numbers_repeated_names = True
    """A subquery's columns `id, id` become `id, id_1`."""
    joins_are_lateral = True
    """A joined subquery can read the tables before it without the word LATERAL."""
    using_columns_come_first = False
    """`select *` gives a join's USING columns before the others."""
    has_macros = True
    """It has DuckDB's macros and table functions. Otherwise FROM can call only UNNEST and LATERAL."""
    has_recurring_tables = True
    """`recurring.name` is a recursive CTE, and not a table of that schema."""
    values_prefix = "col"
    """The columns of VALUES are named by this and their position."""

    def restate(self, sql: str) -> str:
        """Rewrite a query as one with the same lineage that DuckDB can parse, or raise `Untraceable`."""
        return sql

    def macros(self, database: "Database") -> list[SqlMacro]:
        """List the macros that users have created in the database."""
        rows = database.fetch(
            "select function_name, parameters, macro_definition, function_type = 'table_macro' "
            "from duckdb_functions() where not internal and function_type in ('macro', 'table_macro') order by all"
        )
        return [SqlMacro(name.lower(), tuple(names), body, is_table) for name, names, body, is_table in rows]

    def tables_to_search(self, database: "Database") -> dict[tuple[str, ...], dict[str, str]]:
        """Give the column types of each table that a partial name can find, by catalog, schema and name."""
        tables: dict[tuple[str, ...], dict[str, str]] = {}
        for *path, column, data_type in database.fetch(
            "select database_name, schema_name, table_name, column_name, data_type from duckdb_columns() "
            "join duckdb_tables() using (database_name, schema_name, table_name) order by column_index"
        ):
            tables.setdefault(tuple(path), {})[column] = data_type
        return tables

    def mask_unquoted_values(self, error: str) -> str:
        """Mask the values that one of the engine's error messages gives without quotes."""
        return error
