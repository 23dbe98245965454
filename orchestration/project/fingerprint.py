"""A quick hash of everything that a dbt project is read from, to tell when to read it again."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orchestration.workspace import Workspace

_HASH_UP_TO_BYTES = 1 << 20
_DBT_VARIABLES = ("DBT_PROFILES_DIR", "DBT_ENGINE_PROFILES_DIR", "DBT_PROFILE", "DBT_TARGET")


@dataclass
class Watched:
    """Paths are as `Workspace.shown` gives them, so a workspace can be moved or copied."""

    paths: list[str]
    packages: str
    variables: list[str]

    def fingerprint(self, workspace: Workspace) -> str:
        hasher = hashlib.sha256()
        # weir's own reading of a project changes with an upgrade.
        for path in (*self.paths, str(Path(__file__).parent)):
            for name, file in files_in(workspace.root / path):
                hasher.update(f"\0{path}/{name}\0".encode(errors="surrogateescape") + _mark(file))
        for name, file in files_in(workspace.root / self.packages):
            if name.endswith((".sql", ".yml", ".yaml", ".csv", ".py")):
                status = file.stat()
                hasher.update(
                    f"\0{name}{status.st_size},{status.st_mtime_ns}".encode(errors="surrogateescape")
                )
        hasher.update(repr([os.environ.get(name) for name in (*_DBT_VARIABLES, *self.variables)]).encode())
        return hasher.hexdigest()[:16]


def files_in(path: Path) -> Iterator[tuple[str, Path]]:
    """Each file at or under `path` that is not hidden, by relative name, in a fixed order."""
    if path.is_file():
        yield "", path
    seen = set()
    for folder, folders, names in os.walk(path, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__pycache__")
        for name in sorted(names):
            if name[0] != "." and (file := Path(folder, name)).is_file():
                yield folder[len(str(path)) :] + "/" + name, file


def _mark(file: Path) -> bytes:
    status = file.stat()
    if status.st_size <= _HASH_UP_TO_BYTES:
        return file.read_bytes()
    return f"{status.st_size},{status.st_mtime_ns},{status.st_ctime_ns}".encode()
