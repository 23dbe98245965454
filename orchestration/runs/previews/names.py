"""A preview's name: the one that is given, or the git branch's."""

import subprocess
import unicodedata
from pathlib import Path

from orchestration.errors import UsageError

WITHOUT_GIT = "preview"
_LONGEST = 255
_ASKED_OF_GIT = (("branch", "--show-current"), ("rev-parse", "--short", "HEAD"))


def preview_name(given: str | None, folder: Path) -> str:
    """Check a name. The default is the branch, or the commit if no branch is checked out."""
    name = _from_git(folder) if given is None else given
    if not name.strip() or len(name) > _LONGEST or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise UsageError(
            f"{name[:40]!r} cannot name a preview.",
            place="NAME",
            fix=f"Give one line of text, of at most {_LONGEST} characters.",
        )
    # macOS and Linux compose accents differently.
    return unicodedata.normalize("NFC", name)


def _from_git(folder: Path) -> str:
    for arguments in _ASKED_OF_GIT:
        try:
            done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
        except FileNotFoundError:
            break
        if done.returncode == 0 and (answer := done.stdout.decode(errors="replace").strip()):
            return answer
    return WITHOUT_GIT
