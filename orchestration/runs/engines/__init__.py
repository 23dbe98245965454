"""The steps of a run that differ by engine: how rows get in, and how dbt is pointed at a candidate."""
