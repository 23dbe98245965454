"""From SQL to edges.

The tree comes from DuckDB's own parser, so it is the tree that runs. Each construct in it is either on a
list of those understood, or makes what depends on it unknown. Trino's SQL is first restated for that
parser, and then traced by Trino's rules for names wherever `Context.on_trino` is asked.
"""
