"""Warm workers: processes that are forked from a parent which has dbt and Dagster loaded.

dbt needs a process's folder, variables and globals to itself, so a worker does one job and exits.
"""
