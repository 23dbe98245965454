"""Has Python import the project's own modules again once they are edited.

A process that builds twice, as `weir watch` or a notebook does, would otherwise give a Python model or a plugin the
code that it had the first time.
"""

import importlib
import os
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType

_INSTALLED = tuple(f"{folder}{os.sep}" for folder in (Path(__file__).parents[1], Path(os.__file__).parent))

_checked_at = 0
_plugin_folders: Sequence[Path] = ()


def forget_edited_modules(root: Path, plugin_folders: Sequence[Path]) -> None:
    """One edit makes them all stale, as each may hold another's functions. So are another project's plugins."""
    global _checked_at, _plugin_folders
    since, _checked_at = _checked_at, time.time_ns()
    earlier, _plugin_folders = _plugin_folders, plugin_folders
    if not since:
        return
    own = dict(_loaded_from([root, *plugin_folders]))
    stale = set(own) if any(_has_changed(file, since) for file in own.values()) else set()
    stale |= {name for name, _ in _loaded_from([each for each in earlier if each not in plugin_folders])}
    for name in stale:
        del sys.modules[name]
    if stale:
        importlib.invalidate_caches()


def _loaded_from(folders: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """Give names and files, but not of what is installed, though a virtual environment be in such a folder."""
    starts = tuple(f"{os.path.normpath(folder)}{os.sep}" for folder in folders)
    for name, module in list(sys.modules.items()) if starts else ():
        # Asking a lazy module for any attribute would load it.
        is_module = isinstance(module, ModuleType)
        file = object.__getattribute__(module, "__dict__").get("__file__") if is_module else None
        if not isinstance(file, str) or name == "__main__" or f"-packages{os.sep}" in file:
            continue
        file = os.path.normpath(file)
        if file.endswith(".py") and file.startswith(starts) and not file.startswith(_INSTALLED):
            yield name, file


def _has_changed(file: str, since: int) -> bool:
    try:
        return Path(file).stat().st_ctime_ns >= since
    except OSError:
        return True
