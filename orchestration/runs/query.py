"""Runs one read-only query on a generation."""

import duckdb

from orchestration.errors import WeirError
from orchestration.warehouse.generations import Generation


def query(generation: Generation, sql: str) -> tuple[list[str], list[tuple[object, ...]]]:
    """Column names, made distinct, and rows."""
    with generation.read() as database:
        try:
            statements = database.connection.extract_statements(sql)
            if len(statements) != 1:
                raise WeirError(
                    f"There are {len(statements)} statements.", place="SQL", fix="Give one query."
                )
            names, rows = database.fetch_table(sql)
        except duckdb.Error as error:
            writes = "read-only" in str(error)
            raise WeirError(
                "A generation cannot be changed." if writes else f"The query failed: {str(error).strip()}",
                place="SQL",
                fix="Change the files or the models, and run `weir run`."
                if writes
                else 'Correct the query. `weir query "show all tables"` lists the tables.',
            ) from None
    distinct: list[str] = []
    for name in names:
        while name in distinct:
            name += "_1"
        distinct.append(name)
    return distinct, rows
