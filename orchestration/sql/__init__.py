"""SQL as text and as trees: names, types, what a statement reads, and whether a query can be built by period."""

from orchestration.core.quoting import ident, literal, path_literal

__all__ = ["ident", "literal", "path_literal"]
