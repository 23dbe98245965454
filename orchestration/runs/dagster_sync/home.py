"""Where Dagster keeps a workspace's runs, and what it has been told so far. This does not import Dagster."""

import contextlib
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from orchestration.core.bundled import bundled
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.locks import is_locked
from orchestration.core.storage import digest, write_atomically, write_cache
from orchestration.core.stored import DamagedError, StoredFormat
from orchestration.errors import WeirError


def dagster_home(workspace: WorkspaceFolder) -> Path:
    """Return `DAGSTER_HOME` if it is set, else a folder of the workspace."""
    return Path(os.environ.get("DAGSTER_HOME") or workspace.state_dir / "dagster").expanduser().resolve()


def prepare_home(workspace: WorkspaceFolder) -> Path:
    home = dagster_home(workspace)
    workspace.prepare()
    home.mkdir(parents=True, exist_ok=True)
    if not (home / "dagster.yaml").exists():
        write_atomically(home / "dagster.yaml", bundled("dagster.yaml").read_text())
    return home


def recordings(workspace: WorkspaceFolder) -> Path:
    """The folder in which the recorder of each command's run holds a lock that is named after the run."""
    return workspace.cache_dir / "recording"


def killed_recordings(workspace: WorkspaceFolder) -> list[Path]:
    return [path for path in recordings(workspace).glob("*") if not is_locked(path)]


@dataclass
class DagsterSyncState:
    """What one Dagster instance shows of one workspace. Any run tells it the rest, so a run that was
    killed between publishing and recording leaves nothing wrong for long. Tables are by name."""

    version: str = ""
    """The `WorkspaceState.version` that the instance agrees with, if any."""
    warehouse: str = ""
    generation: int = 0
    """The warehouse and the generation that it shows."""
    watched: str = ""
    """The warehouse of the code location's target. Runs on any other leave the assets alone."""
    keys: dict[str, list[str]] = field(default_factory=dict)
    slices: dict[str, dict[str, str]] = field(default_factory=dict)
    """The version of each partition that is shown as materialized."""
    checks: dict[str, dict[str, str]] = field(default_factory=dict)
    """By `table/check`: a hash of each partition's result. An empty one stands for a result that has been lost."""
    red: list[str] = field(default_factory=list)
    """The tables that are shown as failed."""
    last_runs: dict[str, str | None] = field(default_factory=dict)
    last_materializations: dict[str, int | None] = field(default_factory=dict)
    last_evaluations: dict[str, int] = field(default_factory=dict)
    """These three are Dagster's latest ids as weir left them, by which it notices what else has happened."""
    settings: str = ""
    """A hash of dagster.yaml, which may come to name another storage."""

    def shows(self, warehouse: str) -> bool:
        return self.watched in ("", warehouse)

    @staticmethod
    def _path(workspace: WorkspaceFolder, home: Path) -> Path:
        return home / (
            "weir.json" if home.is_relative_to(workspace.root) else f"weir-{digest(workspace.root)}.json"
        )

    @classmethod
    def read(cls, workspace: WorkspaceFolder, home: Path) -> "DagsterSyncState":
        """Read the state. One that cannot be read is empty, so that the next run tells Dagster everything."""
        path = cls._path(workspace, home)
        with contextlib.suppress(OSError, DamagedError, WeirError):
            state = _FORMAT.load(path.read_bytes(), path).value
            return state if state.settings == _settings(home) else replace(state, version="")
        return cls()

    def write(self, workspace: WorkspaceFolder, home: Path) -> None:
        write_cache(
            self._path(workspace, home), _FORMAT.version, asdict(replace(self, settings=_settings(home)))
        )


def _settings(home: Path) -> str:
    path = home / "dagster.yaml"
    return digest(path.read_bytes()) if path.is_file() else ""


@dataclass
class _StoredState:
    value: DagsterSyncState


_FORMAT = StoredFormat(_StoredState, 2, {1: lambda stored: stored}, version_key="version")
