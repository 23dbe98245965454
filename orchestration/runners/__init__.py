"""Python steps: each runs in a process of its own, and talks to weir through Dagster Pipes."""
