"""A quick hash of everything that a dbt project is read from, to tell when to read it again."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from orchestration.core.folder import WorkspaceFolder
from orchestration.project import dbt_environment

_HASH_UP_TO_BYTES = 1 << 20
_PACKAGE = Path(__file__).parents[1]
_READS_PROJECTS = [str(_PACKAGE / name) for name in ("project", "sql", "config", "core", "engines")]


@dataclass
class Watched:
    """Paths are as `Workspace.shown` gives them, so a workspace can be moved or copied."""

    paths: list[str]
    packages: str
    variables: list[str]

    def fingerprint(self, workspace: WorkspaceFolder) -> str:
        hasher = hashlib.sha256(own_code() + _hash(workspace.root, self.paths))
        for name, file in files_in(workspace.root / self.packages):
            if name.endswith((".sql", ".yml", ".yaml", ".csv", ".py")):
                status = file.stat()
                hasher.update(
                    f"\0{name}{status.st_size},{status.st_mtime_ns}".encode(errors="surrogateescape")
                )
        variables = [os.environ.get(name) for name in self.variables]
        hasher.update(repr([variables, dbt_environment.version(), _installed()]).encode())
        return hasher.hexdigest()[:16]


@cache
def own_code() -> bytes:
    """Hash the code that reads a project, which changes with an upgrade. A process goes on with what it has loaded."""
    return _hash(_PACKAGE, _READS_PROJECTS)


def _hash(root: Path, paths: list[str]) -> bytes:
    hasher = hashlib.sha256()
    for path in paths:
        for name, file in files_in(root / path):
            hasher.update(f"\0{path}/{name}\0".encode(errors="surrogateescape") + _mark(file))
    return hasher.digest()


@cache
def _installed() -> list[str]:
    """The installed releases of dbt, its adapters and DuckDB, by the names of their metadata folders."""
    spec = find_spec("duckdb")
    site = Path(spec.origin or "").parents[1] if spec else Path()
    return sorted(
        path.stem for pattern in ("dbt_*", "duckdb-*") for path in site.glob(f"{pattern}.dist-info")
    )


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
