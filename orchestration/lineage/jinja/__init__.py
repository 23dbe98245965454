"""Adds to a query's lineage what its Jinja read from the database and wrote into it."""
