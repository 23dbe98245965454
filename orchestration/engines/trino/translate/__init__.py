"""A plan's queries as Trino SQL that gives DuckDB's values and types. What is not known to is refused."""
