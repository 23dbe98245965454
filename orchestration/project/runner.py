"""dbt in this process, through `dbtRunner`: parsed once, then invoked on any candidate."""

import contextlib
import json
import logging
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.cli.main import dbtRunner, dbtRunnerResult

from orchestration.config.yaml import dbt_yaml_line, read_dbt_yaml
from orchestration.core.locks import locked
from orchestration.core.selection import Selection
from orchestration.core.storage import write_atomically
from orchestration.errors import WeirError
from orchestration.project import dbt_environment, dbt_patches, messages
from orchestration.project.dbt_environment import PATH_VARIABLE
from orchestration.project.fingerprint import Watched, files_in
from orchestration.project.local_modules import forget_edited_modules
from orchestration.project.manifest import find_node, locate_seeds
from orchestration.project.profile import DbtTarget, profile_locations
from orchestration.project.reports import Report
from orchestration.project.rules import ENV_VAR
from orchestration.project.shadow import Shadow
from orchestration.project.stopping import invoke_until_cancelled

_QUIET = ["--log-level", "none", "--log-level-file", "info", "--no-use-colors", "--no-write-json"]
_PRIVATE = ["--no-send-anonymous-usage-stats", "--no-fail-fast"]

# A log that cannot be written, as on a full disk, is no reason to print a traceback.
logging.raiseExceptions = False

Callback = Callable[[Any], None]


@dataclass(frozen=True)
class RunContext:
    """What `env_var('WEIR_RUN_ID')` and `env_var('WEIR_RUN_STARTED_AT')` give. Outside a run they are fixed."""

    run_id: str = "none"
    started_at: str = "1970-01-01T00:00:00+00:00"
    threads: int | None = None
    full_refresh: bool = False


class Dbt:
    def __init__(self, target: DbtTarget, variables: dict[str, Any], folder: Path) -> None:
        self.target, self.adapter = target, target.adapter
        self.workspace = workspace = target.workspace
        self.variables = variables
        self.folder = folder
        self.profile = self.adapter.describe(target)
        self.shadow = Shadow(workspace, variables, self.adapter.transforms_folder)
        self.manifest: Any = None
        self.reports: dict[str, Report] = {}
        """What dbt last said of each node that it ran, by unique id."""
        self.differs_by_run = False
        """Whether the project's description holds something of this run's own, and so must not be cached."""
        workspace.prepare()
        forget_edited_modules(workspace.root, [workspace.project_dir / each for each in self.plugin_folders])
        with self.shadow_lock():
            write_atomically(folder / "profiles.yml", self.target.for_candidates(), private=True)
            self._install_packages()
            self.shadow.write(self.target)
            self.watched = self._watched()
            self.version = self.watched.fingerprint(workspace)
            self.manifest = self.read("parse").result
            # dbt has now seen the variables whose names are computed.
            self.watch_variables({name for name in self.manifest.env_vars if not name.startswith("WEIR_")})
        locate_seeds(self.manifest, self.shadow.folder)

    @property
    def plugin_folders(self) -> list[str]:
        return [str(folder) for folder in self.target.get("module_paths", [])]

    @property
    def is_current(self) -> bool:
        """Whether the project's files are still those that were parsed."""
        return self.watched.fingerprint(self.workspace) == self.version

    def watch_variables(self, names: set[str]) -> None:
        """Make the project's version depend on these environment variables too."""
        if not names <= set(self.watched.variables):
            was_current = self.is_current
            self.watched.variables = sorted(names.union(self.watched.variables))
            self.version = self.watched.fingerprint(self.workspace) if was_current else self.version

    def select(self, selection: Selection) -> set[str]:
        """The unique ids that a selection names."""
        output = ["--output", "json", "--output-keys", "unique_id"]
        with self.shadow_lock():
            listed = self.read("ls", *selection.arguments, *output)
        return {json.loads(line)["unique_id"] for line in listed.result or []}  # type: ignore[union-attr]

    def release(self) -> None:
        """Close dbt's connection. It stays open between invocations, as what plugins define lives on it."""
        DuckDBConnectionManager.close_all_connections()

    def with_ephemerals(self, entry: Any) -> list[Any]:
        """List a node and the ephemeral models that it takes in. Their order is part of its rule version."""
        found, pending, seen = [], [entry], set()
        while pending:
            found.append(pending.pop())
            for unique_id in getattr(found[-1].depends_on, "nodes", []):
                parent = self.manifest.nodes.get(unique_id)
                if parent is not None and parent.is_ephemeral_model and unique_id not in seen:
                    seen.add(unique_id)
                    pending.append(parent)
        return found

    def node(self, unique_id: str) -> Any:
        return find_node(self.manifest, unique_id)

    def redefines_materialization(self, name: str) -> bool:
        """Whether the project or a package has a materialization of this name."""
        return any(
            macro.name.startswith(f"materialization_{name}_")
            for macro in self.manifest.macros.values()
            if macro.package_name not in ("dbt", f"dbt_{self.adapter.name}")
        )

    def shadow_lock(self) -> contextlib.AbstractContextManager[None]:
        return locked(self.workspace.cache_dir / "dbt.lock")

    def read(
        self, *arguments: str, allows_failures: bool = False, callback: Callback = lambda _: None
    ) -> dbtRunnerResult:
        """Invoke a command that needs no data. Its database has a fixed path, or dbt would parse afresh."""
        empty = self.folder / "empty" / f"{self.profile.catalog}.duckdb"
        empty.parent.mkdir(parents=True, exist_ok=True)
        for leftover in empty.parent.glob("*.duckdb*"):
            leftover.unlink()
        relative = Path(os.path.relpath(empty, self.workspace.project_dir))
        invoked = self.invoke(list(arguments), relative, RunContext(), callback)
        self.release()
        if isinstance(invoked.exception, OSError):
            raise invoked.exception
        if isinstance(invoked.exception, UnicodeDecodeError):
            files = (file for path in self.shadow.watched for _, file in files_in(path))
            culprit = next((file for file in files if file.read_bytes() == invoked.exception.object), None)
            place = self.workspace.shown(culprit or self.workspace.project_dir)
            raise WeirError("A file of the project is not in UTF-8.", place=place, fix="Save it as UTF-8.")
        if not invoked.success and not (allows_failures and invoked.exception is None):
            raise self.project_error(str(invoked.exception))
        return invoked

    def project_error(self, text: str) -> WeirError:
        models = [path.stem for folder in self.shadow.watched for _, path in files_in(folder)]
        return messages.project_error(self.adapter.scrub(self.target, text), self.shadow, models)

    def invoke(
        self, arguments: list[str], database: Path | None, run: RunContext, callback: Callback
    ) -> dbtRunnerResult:
        """Run a dbt command on the parsed manifest. `callback` hears each of dbt's events."""

        def on_event(event: Any) -> None:
            # dbt moves to the shadow project, and users' relative paths start at their own.
            if event.info.name == "FoundStats":
                os.chdir(self.workspace.project_dir)
            elif event.info.name == "ConcurrencyLine":
                dbt_patches.pose_as_build()
            callback(event)

        options = {
            "--project-dir": self.shadow.folder,
            "--profiles-dir": self.folder,
            "--target": self.target.name,
            "--target-path": self.folder / "target",
            "--log-path": self.folder / "logs",
            "--vars": dbt_yaml_line(self.variables),
        }
        os.environ[PATH_VARIABLE] = str(database)
        os.environ.update(WEIR_RUN_ID=run.run_id, WEIR_RUN_STARTED_AT=run.started_at)
        command = [*arguments, *(str(part) for pair in options.items() for part in pair), *_QUIET, *_PRIVATE]
        with (
            contextlib.chdir(self.workspace.project_dir),
            contextlib.redirect_stdout(sys.stderr),
            dbt_environment.for_invocation(is_listing=arguments[0] == "ls"),
        ):
            return invoke_until_cancelled(dbtRunner(self.manifest, [on_event]), command)

    def _install_packages(self) -> None:
        """Run `dbt deps` in the user's project if it lists packages that are not installed."""
        project = self.workspace.project_dir
        lists = [project / name for name in ("packages.yml", "dependencies.yml")]
        lists = [path for path in lists if path.is_file() and "packages:" in path.read_text(errors="replace")]
        wanted = sum(len(read_dbt_yaml(path, self.workspace).get("packages") or []) for path in lists)
        if len(list(self.shadow.packages_dir.glob("*/dbt_project.yml"))) >= wanted:
            return
        options = ["--project-dir", str(project), "--profiles-dir", str(self.folder)]
        options += ["--log-path", str(self.folder / "logs"), *_QUIET, *_PRIVATE]
        with contextlib.chdir(project), contextlib.redirect_stdout(sys.stderr):
            invoked = invoke_until_cancelled(dbtRunner(), ["deps", *options])
        if not invoked.success:
            raise WeirError(
                f"The project's packages could not be installed: {messages.clean(str(invoked.exception))}",
                place=self.workspace.shown(lists[0]),
                fix="Correct the list, or run `dbt deps` where the packages can be reached.",
            )

    def _watched(self) -> Watched:
        paths = [*self.shadow.watched, *profile_locations(self.workspace), self.shadow.folder / "weir_macros"]
        paths += [
            self.workspace.project_dir / folder for folder in self.plugin_folders if folder not in (".", "")
        ]
        variables = {
            name
            for path in (*paths, self.shadow.packages_dir)
            for _, file in files_in(path)
            if file.suffix in (".sql", ".yml", ".yaml")
            for name in ENV_VAR.findall(file.read_text(encoding="utf-8", errors="replace"))
        }
        shown = self.workspace.shown
        return Watched([shown(path) for path in paths], shown(self.shadow.packages_dir), sorted(variables))
