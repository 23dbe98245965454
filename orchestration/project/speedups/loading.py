"""Imports dbt, with the patches of this package."""

import multiprocessing
from functools import cache

from orchestration.core.startup import long_lived_objects


@cache
def load_dbt() -> None:
    """Call this before importing anything else of dbt's, as its classes are slow to define otherwise."""
    with long_lived_objects():
        from orchestration.project.speedups import class_code, serializers

        with class_code.compiled_once(), serializers.generated_on_first_use():
            _lock_without_a_tracker()
            import dbt.adapters.duckdb
            import dbt.cli.main  # noqa: F401

        from orchestration.project.speedups import events, lookups, schemas, templates

        events.install()
        lookups.install()
        schemas.install()
        templates.install()


def _lock_without_a_tracker() -> None:
    """dbt starts no process, but takes its locks from a context that starts an interpreter to watch over them."""
    from dbt import mp_context

    mp_context._MP_CONTEXT = multiprocessing.get_context("fork")  # type: ignore[assignment]
