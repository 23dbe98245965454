"""Declarative transforms: a YAML spec, compiled to SQL, run on a file or as dbt models."""
