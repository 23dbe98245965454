"""What dbt derives from its own installed files, kept for all of a user's workspaces as Python keeps bytecode.

It holds nothing of any project. One that is missing, damaged or read-only only costs time.
"""

import contextlib
import marshal
import os
import sys
import zlib
from functools import cached_property
from importlib import import_module
from pathlib import Path

from orchestration.core.storage import digest, write_atomically

FOLDER_VARIABLE = "WEIR_CACHE_DIR"

_PACKAGES = (
    *("dbt", "dbt_common", "dbt_semantic_interfaces", "jinja2", "mashumaro"),
    "orchestration.project.speedups",
)
_KEPT_FILES = 16
_OTHERS_MAY_WRITE = 0o022


class UserCache:
    """One file for each installation of Python and these packages."""

    def __init__(self) -> None:
        self._is_changed = False

    def get(self, key: str) -> bytes | None:
        return self._entries.get(key)

    def put(self, key: str, value: bytes) -> None:
        self._entries[key], self._is_changed = value, True

    def covers(self, module: str) -> bool:
        """Whether a change to this module starts a new cache."""
        return module.partition(".")[0] in (*_PACKAGES, *sys.stdlib_module_names)

    def save(self) -> None:
        """Store any new entries, beside those that other processes have stored meanwhile."""
        if not self._is_changed:
            return
        self._is_changed = False
        with contextlib.suppress(OSError, RuntimeError):
            path, content = self._path(), marshal.dumps(self._read() | self._entries)
            write_atomically(path, _checksum(content) + content, private=True)
            files = sorted(path.parent.glob("dbt-*.cache"), key=lambda file: file.stat().st_mtime)
            for old in files[:-_KEPT_FILES]:
                old.unlink()

    @cached_property
    def _entries(self) -> dict[str, bytes]:
        return self._read()

    def _read(self) -> dict[str, bytes]:
        # A user who has no home folder gets a RuntimeError.
        with contextlib.suppress(OSError, RuntimeError), self._path().open("rb") as file:
            status = os.fstat(file.fileno())
            # It holds code, so it must be the user's alone.
            if status.st_uid == os.geteuid() and not status.st_mode & _OTHERS_MAY_WRITE:
                checksum, content = file.read(4), file.read()
                if content and checksum == _checksum(content):
                    return dict(marshal.loads(content))
        return {}

    def _path(self) -> Path:
        return cache_folder() / f"dbt-{self._version}.cache"

    @cached_property
    def _version(self) -> str:
        folders = {folder for name in _PACKAGES for folder in import_module(name).__path__}
        return digest(sys.version, sorted(mark for folder in folders for mark in _marks(folder)))


def cache_folder() -> Path:
    """A relative path is ignored, as the XDG specification asks: dbt changes the current folder as it runs."""
    own, shared = (
        Path(os.environ.get(name, "")).expanduser() for name in (FOLDER_VARIABLE, "XDG_CACHE_HOME")
    )
    if own.is_absolute():
        return own
    return (shared if shared.is_absolute() else Path.home() / ".cache") / "weir"


def _marks(folder: str) -> list[tuple[str, int, int]]:
    found = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(".py"):
                found.append((entry.path, entry.stat().st_size, entry.stat().st_mtime_ns))
            elif entry.name != "__pycache__" and entry.is_dir():
                found += _marks(entry.path)
    return found


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


CACHE = UserCache()
