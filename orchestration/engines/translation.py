"""How a transform's SQL, which is DuckDB's, is rewritten for another engine."""


class Translation:
    """One engine's rewriting."""
