"""How lineage reads Trino's SQL."""

from orchestration.engines.tracing import Tracing


class TrinoTracing(Tracing):
    """Trino's SQL is restated as DuckDB's, and traced by Trino's rules for names."""
