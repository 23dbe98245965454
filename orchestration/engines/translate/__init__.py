"""A plan's queries as SQL that gives DuckDB's values and types on another engine. What is not known to is refused.

The translator writes standard SQL, with Trino's names for functions. An engine's `Target` has what differs.
"""
