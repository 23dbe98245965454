"""Versions of the files, outside landing, that models and checks read."""

import glob
from pathlib import Path

from orchestration.core.file_hashes import FileHashes, Stamp, stamp
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.storage import digest

_HASH_UP_TO_BYTES = 64 << 20


class FilesRead:
    """A pattern is a path, a glob or a folder, relative to the dbt project."""

    def __init__(self, workspace: WorkspaceFolder) -> None:
        self._workspace = workspace

    def stamps(self, pattern: str) -> dict[str, Stamp]:
        """Of each file that matches. Two calls differ if anything was written in between."""
        root = self._workspace.project_dir
        path = root / Path(pattern).expanduser()
        if path.is_file():
            matches = [path]
        else:
            relative = str(path.relative_to(root) if path.is_relative_to(root) else path)
            relative += "/**" if path.is_dir() else ""
            matches = [root / name for name in glob.glob(relative, root_dir=root, recursive=True)]  # noqa: PTH207
        # DuckDB and SQLite keep their latest changes in a log beside the file, and a shapefile is several files.
        beside = [match.with_name(match.name + ending) for match in matches for ending in (".wal", "-wal")]
        beside += [
            m.with_suffix(ending)
            for m in matches
            if m.suffix == ".shp"
            for ending in (".dbf", ".shx", ".prj")
        ]
        matches += beside
        return {self._workspace.shown(match): stamp(match) for match in sorted(matches) if match.is_file()}

    def version(self, pattern: str) -> str | None:
        """Of the files' bytes, or where they are large of their sizes and times. None if no file matches."""
        stamps = self.stamps(pattern)
        if not stamps:
            return None
        if sum(each[0] for each in stamps.values() if each) > _HASH_UP_TO_BYTES:
            return digest(stamps)
        hashes = FileHashes(self._workspace.cache_dir / "files" / f"{digest(pattern)}.json")
        try:
            return digest({name: hashes.of(name, self._workspace.root / name) for name in stamps})
        except OSError:
            return None
        finally:
            hashes.save()
