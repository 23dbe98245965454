"""Rewrites DuckDB's SQL as Trino's."""

from orchestration.engines.translation import Translation


class TrinoTranslation(Translation):
    """What cannot keep DuckDB's meaning is refused."""
