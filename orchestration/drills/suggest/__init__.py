"""Finds the checks and unit tests that catch what drills and mutants show to be missed, and writes them."""
