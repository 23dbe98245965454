"""The warehouse on DuckDB: a file for each generation, and a link to the published one."""
