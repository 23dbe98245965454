"""Runs one read-only query on a generation."""

from orchestration.engines.database import DatabaseError
from orchestration.engines.warehouse import Generation
from orchestration.errors import WeirError


def query(generation: Generation, sql: str) -> tuple[list[str], list[tuple[object, ...]]]:
    """Column names, made distinct, and rows."""
    with generation.read() as database:
        try:
            names, rows = database.fetch_table(database.require_one_query(sql))
        except DatabaseError as error:
            listing = database.dialect.list_tables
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
