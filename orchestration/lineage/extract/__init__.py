"""Extracts a query's edges from its SQL.

The tree comes from DuckDB's own parser, so it is the tree that runs. Each construct in it is either on a
list of those understood, or makes what depends on it unknown. Another engine's SQL is first restated for that
parser, and then traced by the rules for names that its `Tracing` declares.
"""
