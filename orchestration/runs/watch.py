"""Tells when a workspace's files have been saved, and previews them then.

It compares their times and sizes, which also works on network and container mounts, and misses no save that comes
while a preview is being built.
"""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from orchestration.core.folder import WorkspaceFolder
from orchestration.errors import WeirError
from orchestration.project.fingerprint import files_in
from orchestration.project.profile import profile_locations
from orchestration.runs.calls import Progress
from orchestration.runs.previews.results import Preview

_POLL_SECONDS = 0.2
_OUTPUT_FOLDERS = ("target", "logs", "node_modules")
_OUTPUT_ENDINGS = (".duckdb", ".wal", ".log", ".html", ".tmp", ".swp", "~", "#")
_CODE_ENDINGS = (".sql", ".yml", ".yaml", ".py", ".jinja")
_TIMES_AN_OUTPUT_CHANGES = 3

Stamps = dict[Path, tuple[int, int]]


def previews(name: str, build: Callable[[], Preview], moments: Iterator[None]) -> Iterator[Preview]:
    """Only the first preview raises. After it, an edit is the cause, as when a selected model is renamed."""
    next(moments)
    yield build()
    for _ in moments:
        try:
            result = build()
        except WeirError as error:
            result = Preview(name=name, outcome="failed", run_id="none", error=error)
        yield result


def saves(workspace: WorkspaceFolder, progress: Progress, written: set[Path]) -> Iterator[None]:
    """Yield at once, and again whenever files have changed and come to rest. Those in `written` do not count."""
    ignored, streaks = set(written), Counter[Path]()
    seen = _stamps(workspace)
    while True:
        yield
        now = _stamps(workspace)
        # A hook or a Python model may write a file in each build, which would start the next without end.
        meanwhile = {path for path in _changed(seen, now) - ignored if path.suffix not in _CODE_ENDINGS}
        streaks = Counter({path: streaks[path] + 1 for path in meanwhile})
        for path in (path for path, count in streaks.items() if count >= _TIMES_AN_OUTPUT_CHANGES):
            ignored.add(path)
            progress(f"{workspace.shown(path)} changes during each preview, so it is no longer watched")
        last = seen
        while not _changed(seen, now) - ignored or _changed(last, now) - ignored:
            last, now = now, _stamps_after_a_pause(workspace, len(now))
        first, *others = sorted(map(workspace.shown, _changed(seen, now) - ignored))
        progress(f"Changed: {first}" + (f" and {len(others)} more" if others else ""))
        seen = now


def _changed(before: Stamps, after: Stamps) -> set[Path]:
    return {path for path, _ in before.items() ^ after.items()}


def _stamps_after_a_pause(workspace: WorkspaceFolder, files: int) -> Stamps:
    time.sleep(_POLL_SECONDS + files / 5000)
    return _stamps(workspace)


def _stamps(workspace: WorkspaceFolder) -> Stamps:
    tops = {*workspace.root.glob("*"), *workspace.project_dir.glob("*")} - {workspace.project_dir}
    tops = {top for top in tops if top.name[0] != "." and top.name not in _OUTPUT_FOLDERS}
    found: Stamps = {}
    for top in (top for top in (*tops, *profile_locations(workspace)) if not (top / "pyvenv.cfg").exists()):
        for _, file in files_in(top):
            with contextlib.suppress(OSError):  # an editor may be replacing it
                if not file.name.endswith(_OUTPUT_ENDINGS):
                    found[file] = (status := file.stat()).st_mtime_ns, status.st_size
    return found
