"""What an engine tells dbt so that it reads a published generation, and cannot change it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Output = dict[str, Any]
"""A target of profiles.yml."""


@dataclass(frozen=True)
class ReadAccess:
    writes: Callable[[str], bool]
    """Whether a script might write something, and the engine would not refuse it by itself."""
    file: Path | None = None
    """The database file, if the generation is one."""
    output: Callable[[Output], Output] = dict
    """Rewrites the target that dbt is given for candidates."""
    shown_in: Callable[[str, str, str], str | None] = lambda *_: None
    """From a table's catalog, schema and name: the schema in which it is published, if that is another."""
