"""Generations, candidates and the ledger: one interface, with DuckDB and Trino behind it."""
