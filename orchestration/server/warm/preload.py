"""Loads what workers need, and tells whether a command that loaded it afresh would get the same."""

import contextlib
import gc
import importlib
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import orchestration
from orchestration.core.startup import long_lived_objects

_MODULES = (
    "orchestration.runs.status",
    "orchestration.runs.previews.build",
    "orchestration.runs.transforms.suggest.drafting",
    "orchestration.server.api.app",
)
_READ_OUTSIDE_PYTHON = (
    "PYTHON",
    "LANG",
    "LC_",
    "TZ",
    "LD_",
    "DYLD_",
    "MALLOC_",
    "OMP_",
    "OPENBLAS_",
    "ARROW_",
)
"""How the variables start that the interpreter and native libraries read as they load."""


@dataclass(frozen=True)
class Loaded:
    """All that the loaded code depends on."""

    environment: dict[str, str]
    read: set[str]
    """The variables that Python code looked at while it was loading."""
    stamps: dict[str, int | None]
    """When each of weir's files, and each folder of packages, was last changed."""

    def difference(self, environment: Mapping[str, str]) -> str | None:
        """Say why a process with this environment would not load the same."""
        if _stamps(self.stamps) != self.stamps:
            return "weir or another package has changed since this server started, so restart it"
        native = {name for name in (*self.environment, *environment) if name.startswith(_READ_OUTSIDE_PYTHON)}
        names = sorted(n for n in native | self.read if environment.get(n) != self.environment.get(n))
        return f"its {', '.join(names)} is not the server's" if names else None


def preload(*more: str) -> Loaded:
    """Import dbt, Dagster and these modules. Nothing is read from a workspace."""
    package = Path(orchestration.__file__).parent
    installed = [folder for folder in sys.path if folder.endswith("-packages")]
    stamps = _stamps([*map(str, package.rglob("*.py")), *installed])
    environment = dict(os.environ)
    with _recording_reads() as read, long_lived_objects():
        from orchestration.defs import preload as dagster
        from orchestration.project import preload as dbt
        from orchestration.runs import preload as runs

        dbt.preload()
        dagster.preload()
        runs.preload()
        for name in (*more, *_MODULES):
            importlib.import_module(name)
    # A worker's garbage collector would otherwise look at each of these objects, and so copy its page.
    gc.freeze()
    return Loaded(environment, read, stamps)


def _stamps(paths: Iterable[str]) -> dict[str, int | None]:
    found: dict[str, int | None] = dict.fromkeys(paths)
    for path in found:
        with contextlib.suppress(OSError):
            found[path] = os.stat(path).st_mtime_ns  # noqa: PTH116
    return found


class _Listed(str):
    """The name of a variable that was met in a walk through them all, as in a copy for a subprocess."""


@contextlib.contextmanager
def _recording_reads() -> Iterator[set[str]]:
    read: set[str] = set()

    class Recording(os._Environ):
        def __iter__(self) -> Iterator[str]:
            return map(_Listed, super().__iter__())

        def __getitem__(self, name: str) -> str:
            if not isinstance(name, _Listed):
                read.add(name)
            return super().__getitem__(name)

    os.environ.__class__ = Recording
    try:
        yield read
    finally:
        os.environ.__class__ = os._Environ
