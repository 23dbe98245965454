"""Reads the small text files that users write, and records which ones were read."""

import contextlib
import json
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path

from orchestration.errors import WeirError

MAX_BYTES = 1_000_000

_files_read: ContextVar[set[Path] | None] = ContextVar("files_read", default=None)
_before_reading: ContextVar[Callable[[Path], None] | None] = ContextVar("before_reading", default=None)


@contextlib.contextmanager
def files_read() -> Iterator[set[Path]]:
    """Collect the files that reading and compiling a spec depend on, so that an edit of one is noticed."""
    found: set[Path] = set()
    token = _files_read.set(found)
    try:
        yield found
    finally:
        _files_read.reset(token)


@contextlib.contextmanager
def before_reading(check: Callable[[Path], None]) -> Iterator[None]:
    """Have `read_text` call this before it opens a file. It may raise, to refuse one."""
    token = _before_reading.set(check)
    try:
        yield
    finally:
        _before_reading.reset(token)


def depends_on(path: Path) -> None:
    if (found := _files_read.get()) is not None:
        found.add(path)


def read_text(path: Path, shown: str) -> str:
    """Read a small text file in UTF-8, UTF-16 or UTF-32. Errors name it as `shown`."""
    if check := _before_reading.get():
        check(path)
    depends_on(path)
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise WeirError(
            f"Can't read the file: {error.strerror}.", place=shown, fix="Check the path."
        ) from None
    if len(raw) > MAX_BYTES:
        raise WeirError(
            f"The file is too large: the limit is {MAX_BYTES:,} bytes.",
            place=shown,
            fix="Move long lists of values into a table, and use `lookup`.",
        )
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise WeirError(
            "The file is not UTF-8 text.", place=f"{shown}:{line}", fix="Save it as UTF-8."
        ) from None
