"""Spares dbt work whose result is always the same. Nothing here changes what dbt reads, builds or says.

These patches last for the life of the process. `tests/project/test_speedups.py` compares each with plain dbt.
"""
