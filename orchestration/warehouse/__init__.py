"""Generations, candidates and the ledger."""
