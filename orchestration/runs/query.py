"""Runs one read-only query on a generation."""

from orchestration.errors import WeirError
from orchestration.warehouse.database import DatabaseError
from orchestration.warehouse.generations import Generation


def query(generation: Generation, sql: str) -> tuple[list[str], list[tuple[object, ...]]]:
    """Column names, made distinct, and rows."""
    with generation.read() as database:
        try:
            names, rows = database.fetch_table(database.require_one_query(sql))
        except DatabaseError as error:
            listing = "show all tables" if database.dialect == "duckdb" else "show tables"
            writes = "read-only" in str(error)
            raise WeirError(
                "A generation cannot be changed." if writes else f"The query failed: {str(error).strip()}",
                place="SQL",
                fix="Change the files or the models, and run `weir run`."
                if writes
                else f'Correct the query. `weir query "{listing}"` lists the tables.',
            ) from None
    distinct: list[str] = []
    for name in names:
        while name in distinct:
            name += "_1"
        distinct.append(name)
    return distinct, rows
