"""What lineage needs to read an engine's SQL."""


class Tracing:
    """Lineage parses with DuckDB, so these defaults are DuckDB's."""
