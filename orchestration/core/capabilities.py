"""What an engine can do. Code outside `engines/` asks this, and never for the engine's name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Capabilities:
    holds_every_table: bool
    """A candidate is one database with all that a model can find in it, and its views bind when they are read."""
    copies_sources: bool
    """A source is copied into the candidate, so a hook writes to the copy and no owner can take its rows away."""
    keeps_row_order: bool
    """A table's rows have an order, which a query can depend on."""
    follows_profile_zone: bool
    """weir's own connection tells the time in the zone that the profile sets for dbt's."""
    is_shared: bool
    """The generations are on a server, which workspaces on several machines may use."""
