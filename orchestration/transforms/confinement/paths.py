"""Keeps the files that a spec names inside one folder, and away from those in it that hold secrets."""

import re
from itertools import takewhile
from pathlib import Path

from orchestration.config.yaml import Place
from orchestration.transforms.confinement.allowed import NotAllowed

_URL = re.compile(r"[A-Za-z][\w+.-]*://")
_WILDCARD = re.compile(r"[*?\[]")


def refuse_url(text: str, place: Place) -> None:
    if _URL.match(text.strip()):
        # The message leaves out the URL, which may hold a secret.
        raise NotAllowed("This spec may not read a URL.", place=place, fix="Read a table under `inputs`.")


def require_named_inside(written: str, folder: Path, root: Path | None, place: Place) -> None:
    """Check a file, a folder or a pattern of files, as a spec in `folder` names it."""
    refuse_url(written, place)
    parts = Path(written).parts
    fixed = list(takewhile(lambda part: not _WILDCARD.search(part), parts))
    if ".." in parts[len(fixed) :]:
        raise _outside(root, place)
    if any(map(_is_private, parts[len(fixed) :])):
        raise _private(place)
    require_inside(folder.joinpath(*fixed), root, place)


def require_inside(path: Path, root: Path | None, place: Place) -> None:
    """Check a file, or a folder with all that it holds. The error is the same whether or not it exists."""
    if root is None:
        raise _outside(root, place)
    waiting, seen, inside = [path], set(), root.resolve()
    while waiting:
        try:
            real = (found := waiting.pop()).resolve()
            if not real.is_relative_to(inside):
                raise _outside(root, place)
            # A folder of data may have a `.gitkeep` or the like, which nobody has asked for.
            is_incidental = found is not path and found.parent != inside and found == real and real.is_file()
            if any(map(_is_private, real.relative_to(inside).parts)) and not is_incidental:
                raise _private(place)
            if real not in seen and real.is_dir():
                seen.add(real)
                waiting += real.iterdir()
        except (OSError, RuntimeError, ValueError):
            raise NotAllowed("This path can't be followed.", place=place, fix="Correct it.") from None


def _is_private(name: str) -> bool:
    return name.startswith(".") or name.lower() == "profiles.yml"


def _private(place: Place) -> NotAllowed:
    return NotAllowed(
        "This leads to a hidden file or to profiles.yml, which this spec may not read, as they hold secrets.",
        place=place,
        fix="Name a file of data, in a folder that is not hidden.",
    )


def _outside(root: Path | None, place: Place) -> NotAllowed:
    if root is None:
        return NotAllowed("This spec may not read a file.", place=place, fix="Read a table under `inputs`.")
    return NotAllowed(
        f"This leads to a file outside the folder '{root.resolve().name}', which this spec may not read.",
        place=place,
        fix="Copy the file into that folder, and give its path relative to the spec.",
    )
