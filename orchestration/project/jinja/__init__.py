"""Finds which parts of a node's compiled SQL depend on what its Jinja asked the database."""
