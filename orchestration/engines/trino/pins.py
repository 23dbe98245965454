"""A pin: what one table of a generation is, in terms of Iceberg's snapshots."""

from dataclasses import dataclass

from orchestration.engines.trino.client import Client, QueryError
from orchestration.engines.trino.names import Key
from orchestration.sql import ident


@dataclass(frozen=True)
class Pin:
    home: str = ""
    """The schema of the Iceberg table, which has the same name as in the project."""
    snapshot: int | None = None
    view: str | None = None
    """For a view, its SQL in the project's names."""
    is_source: bool = False
    """The table is someone else's, under its own name. With no snapshot it is read as it is."""
    epoch: int = 0
    """Only a writer of this epoch may add snapshots to the table."""
    fixed: bool = True
    """No build has been allowed to change the table's columns, so it can be rolled back to any of its snapshots."""
    shown_in: str | None = None
    """The schema in which readers find it while it is published."""

    def query(self, catalog: str, key: Key) -> str:
        """Write the query that reads the pinned table or source."""
        table = ident(*key) if self.is_source else ident(catalog, self.home, key.name)
        return f"select * from {table}" + (f" for version as of {self.snapshot}" if self.snapshot else "")


def current_snapshot(client: Client, catalog: str, schema: str, name: str) -> int | None:
    """None for a view, and for a table that is not Iceberg's."""
    try:
        rows = client.fetch(
            f"select snapshot_id from {ident(catalog, schema, name + '$refs')} where name = 'main'"
        )
    except QueryError:
        return None
    return rows[0][0] if rows else None


def has_columns_of(client: Client, table: str, pinned: str) -> bool:
    """A change of columns alone is in no snapshot until rows are written."""
    return client.columns(table) == client.columns(f"({pinned})")
