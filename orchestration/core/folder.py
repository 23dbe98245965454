"""A workspace: a folder with a dbt project, and where weir keeps things in it."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from orchestration.core.storage import read_cache, write_cache
from orchestration.errors import WeirError

_TARGET_VARIABLES = ("DBT_ENGINE_TARGET", "DBT_TARGET")


@dataclass(frozen=True)
class WorkspaceFolder:
    root: Path
    project_dir: Path
    target: str | None = None
    """The dbt target that commands work on. None is the profile's default."""

    @classmethod
    def open(cls, folder: Path, target: str | None = None) -> Self:
        """With no target, it has the one that was last remembered."""
        root = folder.expanduser().resolve()
        for project_dir in (root / "dbt_project", root):
            if (project_dir / "dbt_project.yml").is_file():
                opened = cls(root, project_dir)
                remembered = None if any(map(os.environ.get, _TARGET_VARIABLES)) else opened.last_run[0]
                return replace(opened, target=target or remembered)
        problem = "has no dbt_project.yml, in it or in dbt_project/" if root.is_dir() else "does not exist"
        raise WeirError(
            f"This is not a workspace: the folder {problem}.",
            place=root,
            fix="Name a dbt project's folder with `weir -C DIR`, or make a sample with `weir init DIR`.",
        )

    @property
    def landing_dir(self) -> Path:
        return self.root / "landing"

    @property
    def state_dir(self) -> Path:
        return self.root / ".weir"

    @property
    def cache_dir(self) -> Path:
        """Only what can be worked out again."""
        return self.state_dir / "cache"

    def as_dbt_reads(self, folder: Path) -> Path:
        """What dbt is given for a folder of the project. A trial of edits to its files gives a stand-in."""
        return folder

    @property
    def published_path(self) -> Path:
        return self.root / "warehouse.duckdb"

    @property
    def last_run(self) -> tuple[str | None, str]:
        """The target that commands work on if they name none, and the engine of the last run."""
        target, engine = read_cache(self._target_path, 1) or (None, "duckdb")
        return target or (self._shared_target if engine == "duckdb" else None), engine

    @property
    def _shared_target(self) -> str | None:
        """While all targets still share one warehouse, as they once did, its ledger names the last that ran."""
        if (self.state_dir / "targets.json").exists():
            return None
        try:
            return (
                json.loads(self.published_path.resolve().with_name("ledger.json").read_bytes())["target"]
                or None
            )
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def remember(self, target: str | None, engine: str) -> None:
        if (target, engine) != self.last_run:
            write_cache(self._target_path, 1, [target, engine])

    @property
    def _target_path(self) -> Path:
        return self.state_dir / "target.json"

    def shown(self, path: Path) -> str:
        """A path as messages give it: relative to the workspace where it is inside."""
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def prepare(self) -> None:
        """Make the state folder, and keep it out of git."""
        ignore = self.state_dir / ".gitignore"
        if not ignore.exists():
            self.state_dir.mkdir(exist_ok=True)
            ignore.write_text("*\n")
