"""Keeps the compiled methods of dbt's dataclasses, which Python generates from text at each import."""

import contextlib
import dataclasses
import marshal
from collections.abc import Iterator
from typing import Any

from orchestration.project.speedups.user_cache import CACHE


@contextlib.contextmanager
def compiled_once() -> Iterator[None]:
    """Compile only what is not in the user's cache, for the dataclasses that are defined within the block."""
    vars(dataclasses)["exec"] = _execute
    try:
        yield
    finally:
        del vars(dataclasses)["exec"]


def _execute(source: str, *namespaces: Any) -> None:
    key = f"python {source}"
    if (stored := CACHE.get(key)) is None:
        CACHE.put(key, stored := marshal.dumps(compile(source, "<string>", "exec")))
    exec(marshal.loads(stored), *namespaces)
