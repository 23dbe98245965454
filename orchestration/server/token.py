"""The API's bearer token."""

import os
import re
import secrets
import stat
from pathlib import Path

from orchestration.core.storage import write_atomically
from orchestration.errors import UsageError

VARIABLE = "WEIR_API_TOKEN"


def api_token(path: Path) -> tuple[str, Path | None]:
    """Return the variable's token, or else the file's and that file. One that others could read is replaced."""
    if token := os.environ.get(VARIABLE, "").strip():
        if not re.fullmatch(r"[!-~]+", token):
            raise UsageError(
                "The token has a character that an HTTP header cannot carry.",
                place=VARIABLE,
                fix="Use ASCII letters, digits and punctuation, with no spaces.",
            )
        return token, None
    if not _is_private(path) or not re.fullmatch(rb"[!-~]+\s*", path.read_bytes()):
        write_atomically(path, secrets.token_urlsafe(32) + "\n", private=True)
    return path.read_text().strip(), path


def _is_private(path: Path) -> bool:
    if not path.is_file():
        return False
    status = path.lstat()
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
