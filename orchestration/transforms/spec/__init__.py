"""The spec format: a superset of the Open Lakehouse Contract."""
