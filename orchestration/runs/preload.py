"""Does weir's own one-time work in a process that then forks a worker for each command."""

import pkgutil
from importlib import import_module

from orchestration.config.settings import Settings
from orchestration.core.startup import long_lived_objects

_PACKAGES = ("config", "drift", "engines.duckdb", "lineage", "sql", "transforms.hydration")
_RUNS = ("advice", "build", "commands", "drift", "evaluate", "lineage", "pipeline", "dagster_sync.launching")


def preload() -> None:
    """Import what a run does, and work out what is the same in every run. It leaves no database open."""
    with long_lived_objects():
        for name in _PACKAGES:
            package = import_module(f"orchestration.{name}")
            for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
                import_module(module.name)
        for name in _RUNS:
            import_module(f"orchestration.runs.{name}")
        _fill_caches()


def _fill_caches() -> None:
    from orchestration.lineage.extract import parser
    from orchestration.sql import trees

    for model in _descendants(Settings):
        model.model_rebuild()
    trees.identifier("name")
    parser.builtin_functions()
    parser.connection().close()
    parser.connection.cache_clear()


def _descendants(cls: type[Settings]) -> list[type[Settings]]:
    return [found for child in cls.__subclasses__() for found in (child, *_descendants(child))]
