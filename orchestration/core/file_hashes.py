"""Content hashes of files, read again only when a file's stamp has changed."""

import hashlib
import time
from pathlib import Path

from orchestration.core.storage import read_cache, write_cache

_CACHE_VERSION = 1

Stamp = list[int]


def stamp(path: Path) -> Stamp:
    """Any write to the file, or its replacement, changes this. It is empty for a file that is not there."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def file_sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


class FileHashes:
    def __init__(self, cache_file: Path) -> None:
        self._cache_file = cache_file
        self._stored = read_cache(cache_file, _CACHE_VERSION) or {}
        self._asked: dict[str, list] = {}

    def of(self, name: str, path: Path) -> str:
        """`name` is the file's key in the cache."""
        before = stamp(path)
        is_settled = bool(before) and _is_settled(before[2])
        known = self._asked.get(name) or self._stored.get(name)
        hash_ = known[1] if known and known[0] == before else file_sha256(path)[:32]
        if is_settled:
            self._asked[name] = [before, hash_]
        return str(hash_)

    def save(self) -> None:
        """Keep the hashes that were asked for, and forget the others."""
        if self._asked != self._stored:
            write_cache(self._cache_file, _CACHE_VERSION, self._asked)
            self._stored = dict(self._asked)


def _is_settled(changed_ns: int) -> bool:
    """Whether a further write would get another timestamp: file systems' clocks tick coarsely."""
    tick = 20_000_000 if changed_ns % 1_000_000_000 else 2_000_000_000
    return time.time_ns() - changed_ns > tick
