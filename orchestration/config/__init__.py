"""Reads and validates what users write: YAML files, and the settings in their dbt project."""
