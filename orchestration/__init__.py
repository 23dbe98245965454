"""weir: build a dbt project on Dagster, check it, and publish all or nothing."""
