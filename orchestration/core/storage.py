"""Small files that weir keeps: written atomically, and versioned."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any


def digest(*parts: object) -> str:
    """A short, stable hash of JSON-like values."""
    text = json.dumps(parts, sort_keys=True, default=str, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def fsync(path: Path) -> None:
    """Flush a file, or a folder's entries, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_atomically(path: Path, text: str | bytes, *, durable: bool = False, private: bool = False) -> None:
    """Replace a file, so that a reader sees the old text or the new and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        partial.touch(mode=0o600 if private else 0o666)
        partial.write_bytes(text.encode() if isinstance(text, str) else text)
        if durable:
            fsync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_cache(path: Path, version: object) -> Any:
    """What `write_cache` stored, or None if it is missing, damaged or of another version."""
    try:
        stored = json.loads(path.read_bytes())
        return stored["value"] if stored["version"] == version else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def write_cache(path: Path, version: object, value: object) -> None:
    """Store something that can be worked out again. A read-only or full disk only costs time."""
    try:
        write_atomically(path, json.dumps({"version": version, "value": value}, default=str))
    except OSError:
        return
