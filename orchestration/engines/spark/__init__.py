"""Spark, on which `apply` can run a transform. It is no dbt target."""
