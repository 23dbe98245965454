"""Keeps Dagster's record of runs up to date, from a process that does not import Dagster."""
