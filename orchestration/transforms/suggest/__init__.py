"""Suggests the mappings from some inputs to a target, and writes them as a draft spec."""
