"""What a confined spec may use besides its inputs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from orchestration.errors import WeirError


class NotAllowed(WeirError):
    """A spec may be valid, but it reaches for something that it was not allowed."""


@dataclass(frozen=True)
class Allowed:
    """By default, nothing. A URL, Jinja, and SQL that reads a file, a setting or the catalog are never allowed."""

    root: Path | None = None
    """The folder that each file must be in, once symbolic links are followed."""
    python: Literal["none", "library", "files"] = "none"
    """`library` allows the Python steps whose code is weir's. `files` also allows a script, which can do anything."""
    own_patterns: bool = False
    """Allow the workspace's patterns. Their code is trusted, and any parameter may be SQL, a path or a URL."""
