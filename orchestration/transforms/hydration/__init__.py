"""Hydration: from a spec to a stored artifact, whose files are dbt models and tests."""
