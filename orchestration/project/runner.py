"""dbt in this process, through `dbtRunner`: parsed once, then invoked on any candidate."""

import contextlib
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.cli.main import dbtRunner, dbtRunnerResult

from orchestration.errors import BuildError, WeirError
from orchestration.locks import locked
from orchestration.project import messages
from orchestration.project.fingerprint import Watched, files_in
from orchestration.project.profile import PATH_VARIABLE, Target, profile_locations, read_yaml
from orchestration.project.rules import ENV_VAR
from orchestration.project.shadow import Shadow
from orchestration.project.trino_target import scrub
from orchestration.storage import write_atomically
from orchestration.workspace import Workspace

_SELECTED = "weir_selected"
_NO_TABLE = re.compile(r"Catalog Error|name=(?:TABLE|SCHEMA)_NOT_FOUND")
_QUIET = ["--log-level", "none", "--log-level-file", "info", "--no-use-colors", "--no-write-json"]
_PRIVATE = ["--no-send-anonymous-usage-stats", "--no-fail-fast"]

# A log that cannot be written, as on a full disk, is no reason to print a traceback.
logging.raiseExceptions = False

Callback = Callable[[Any], None]


@dataclass
class Outcome:
    """What dbt says of one node."""

    status: str
    message: str
    failures: int = 0
    sql: str | None = None


@dataclass(frozen=True)
class RunContext:
    """What `env_var('WEIR_RUN_ID')` and `env_var('WEIR_RUN_STARTED_AT')` give. Outside a run they are fixed."""

    run_id: str = "none"
    started_at: str = "1970-01-01T00:00:00+00:00"


class Dbt:
    def __init__(
        self, workspace: Workspace, variables: dict[str, Any], target: str | None, folder: Path
    ) -> None:
        self.workspace = workspace
        self.variables = variables
        self.folder = folder
        self.target = Target(workspace, target, variables)
        self.profile = self.target.describe()
        self.shadow = Shadow(workspace, variables, self.profile.engine)
        self._undo: list[Callable[[], object]] = []
        self.manifest: Any = None
        workspace.prepare()
        with self._shadow_lock():
            write_atomically(folder / "profiles.yml", self.target.for_candidates(), private=True)
            self._install_packages()
            self.shadow.write(self.target)
            self.watched = self._watched()
            self.version = self.watched.fingerprint(workspace)
            self.manifest = self._read("parse").result
            # dbt has now seen the variables whose names are computed.
            seen = {name for name in self.manifest.env_vars if not name.startswith("WEIR_")}
            if not seen <= set(self.watched.variables):
                self.watched.variables = sorted(seen.union(self.watched.variables))
                self.version = self.watched.fingerprint(workspace)
        for node in self.manifest.nodes.values():
            # Partial parsing remembers where a seed was, though the workspace may have moved.
            if node.resource_type == "seed" and node.package_name == self.manifest.metadata.project_name:
                node.root_path = str(self.shadow.folder)

    def select(self, selector: str) -> set[str]:
        """The unique ids that a selector names."""
        with self._shadow_lock():
            listed = self._read("ls", "--select", selector, "--output", "json", "--output-keys", "unique_id")
        return {json.loads(line)["unique_id"] for line in listed.result or []}  # type: ignore[union-attr]

    def compile(self, unique_ids: Iterable[str]) -> dict[str, str]:
        """The SQL of these nodes, as it is when nothing is built yet. One that needs built tables is left out."""
        wanted = set(unique_ids)
        while wanted:
            needs_tables: set[str] = set()
            try:
                with self._shadow_lock(), self.changing(wanted):
                    arguments = "compile", "--select", f"tag:{_SELECTED}", "--no-populate-cache"
                    compiled: Any = self._read(
                        *arguments, callback=partial(_note_missing_table, needs_tables)
                    ).result
                    return {result.node.unique_id: result.node.compiled_code for result in compiled.results}
            except WeirError:
                if not needs_tables & wanted:
                    raise
                wanted -= needs_tables
        return {}

    def execute(
        self, command: str, database: Path | None, run: RunContext, callback: Callback = lambda _: None
    ) -> dict[str, Outcome]:
        """Run `build`, `run` or `test` on a candidate, for the nodes given to `changing`.

        `database` is its DuckDB file. On Trino, the nodes must have been pointed at its schemas.
        """
        selection = ["--select", f"tag:{_SELECTED}", "--indirect-selection", "empty"]
        selection += [] if database else ["--cache-selected-only"]
        invoked = self._invoke([command, *selection], database, run, callback)
        if invoked.exception is not None:
            if isinstance(invoked.exception, KeyboardInterrupt):
                raise invoked.exception
            raise BuildError(
                f"dbt stopped: {messages.clean(str(invoked.exception))}",
                place=self.workspace.shown(self.folder / "logs" / "dbt.log"),
                fix="Correct it and run again. Nothing was published.",
            )
        outcomes = {}
        for result in invoked.result.results:  # type: ignore[union-attr]
            outcome = Outcome(str(result.status), messages.clean(result.message or ""), result.failures or 0)
            outcome.sql = getattr(result.node, "compiled_code", None)
            if result.node.resource_type == "operation" and outcome.status == "error":
                raise BuildError(
                    f"A hook failed: {outcome.message}",
                    place=self.workspace.shown(self.workspace.project_dir / "dbt_project.yml"),
                    fix="Correct the hook and run again. Nothing was published.",
                )
            outcomes[result.node.unique_id] = outcome
        return outcomes

    def release(self) -> None:
        """Close dbt's connection. It stays open between invocations, as what plugins define lives on it."""
        DuckDBConnectionManager.close_all_connections()

    def silence_hooks(self) -> None:
        """Leave out the start and end hooks, until `changing` ends."""
        for node in self.manifest.nodes.values():
            if node.resource_type == "operation":
                self.change(node, raw_code="")

    def node(self, unique_id: str) -> Any:
        manifest = self.manifest
        return (
            manifest.nodes.get(unique_id)
            or manifest.unit_tests.get(unique_id)
            or manifest.functions[unique_id]
        )

    def change(self, target: Any, **values: Any) -> None:
        """Set attributes of a manifest node, or of its config, until `changing` ends."""
        for name, value in values.items():
            self._undo.append(partial(setattr, target, name, getattr(target, name)))
            setattr(target, name, value)

    def configure(self, node: Any, **values: Any) -> None:
        """Set keys of a node's config, an adapter's own among them, until `changing` ends."""
        config = node.config
        for key, value in values.items():
            undo = (
                partial(config.__setitem__, key, config[key])
                if key in config
                else partial(config.__delitem__, key)
            )
            self._undo.append(undo)
            config[key] = value

    def is_selected(self, node: Any) -> bool:
        return _SELECTED in _tag_holder(node).tags

    @contextlib.contextmanager
    def changing(self, selected: Iterable[str], raw_code: Mapping[str, str] | None = None) -> Iterator[None]:
        """Select nodes for one invocation, and afterwards leave the manifest as it was parsed.

        They are selected by a tag, since dbt matches a list of names in quadratic time.
        """
        try:
            for node in map(self.node, selected):
                holder = _tag_holder(node)
                tags = [holder.tags] if isinstance(holder.tags, str) else holder.tags
                self.change(holder, tags=[*tags, _SELECTED])
            for unique_id, code in (raw_code or {}).items():
                self.change(self.node(unique_id), raw_code=code)
            yield
        finally:
            while self._undo:
                self._undo.pop()()
            for node in self.manifest.nodes.values():
                if getattr(node, "compiled", False):
                    node.compiled, node.compiled_code = False, None
                    node.extra_ctes, node.extra_ctes_injected = [], False

    def _shadow_lock(self) -> contextlib.AbstractContextManager[None]:
        return locked(self.workspace.cache_dir / "dbt.lock")

    def _read(self, *arguments: str, callback: Callback = lambda _: None) -> dbtRunnerResult:
        """Invoke a command that needs no data. Its database has a fixed path, or dbt would parse afresh."""
        empty = self.folder / "empty" / f"{self.profile.catalog}.duckdb"
        empty.parent.mkdir(parents=True, exist_ok=True)
        for leftover in empty.parent.glob("*.duckdb*"):
            leftover.unlink()
        relative = Path(os.path.relpath(empty, self.workspace.project_dir))
        invoked = self._invoke(list(arguments), relative, RunContext(), callback)
        self.release()
        if isinstance(invoked.exception, KeyboardInterrupt | OSError):
            raise invoked.exception
        if isinstance(invoked.exception, UnicodeDecodeError):
            files = (file for path in self.shadow.watched for _, file in files_in(path))
            culprit = next((file for file in files if file.read_bytes() == invoked.exception.object), None)
            place = self.workspace.shown(culprit or self.workspace.project_dir)
            raise WeirError("A file of the project is not in UTF-8.", place=place, fix="Save it as UTF-8.")
        if not invoked.success:
            models = [path.stem for folder in self.shadow.watched for _, path in files_in(folder)]
            raise messages.project_error(scrub(self.target, str(invoked.exception)), self.shadow, models)
        return invoked

    def _invoke(
        self,
        arguments: list[str],
        database: Path | None,
        run: RunContext,
        callback: Callback = lambda _: None,
    ) -> dbtRunnerResult:
        def on_event(event: Any) -> None:
            # dbt moves to the shadow project, and users' relative paths start at their own.
            if event.info.name == "FoundStats":
                os.chdir(self.workspace.project_dir)
            callback(event)

        options = {
            "--project-dir": self.shadow.folder,
            "--profiles-dir": self.folder,
            "--target": self.target.name,
            "--target-path": self.folder / "target",
            "--log-path": self.folder / "logs",
            "--vars": json.dumps(self.variables, default=str),
        }
        os.environ[PATH_VARIABLE] = str(database)
        os.environ.update(WEIR_RUN_ID=run.run_id, WEIR_RUN_STARTED_AT=run.started_at)
        command = [*arguments, *(str(part) for pair in options.items() for part in pair), *_QUIET, *_PRIVATE]
        with contextlib.chdir(self.workspace.project_dir), contextlib.redirect_stdout(sys.stderr):
            return dbtRunner(self.manifest, [on_event]).invoke(command)

    def _install_packages(self) -> None:
        """Run `dbt deps` in the user's project if it lists packages that are not installed."""
        project = self.workspace.project_dir
        lists = [project / name for name in ("packages.yml", "dependencies.yml")]
        lists = [path for path in lists if path.is_file() and "packages:" in path.read_text(errors="replace")]
        wanted = sum(len(read_yaml(path, self.workspace).get("packages") or []) for path in lists)
        if len(list(self.shadow.packages_dir.glob("*/dbt_project.yml"))) >= wanted:
            return
        options = ["--project-dir", str(project), "--profiles-dir", str(self.folder)]
        options += ["--log-path", str(self.folder / "logs"), *_QUIET, *_PRIVATE]
        with contextlib.chdir(project), contextlib.redirect_stdout(sys.stderr):
            invoked = dbtRunner().invoke(["deps", *options])
        if not invoked.success:
            raise WeirError(
                f"The project's packages could not be installed: {messages.clean(str(invoked.exception))}",
                place=self.workspace.shown(lists[0]),
                fix="Correct the list, or run `dbt deps` where the packages can be reached.",
            )

    def _watched(self) -> Watched:
        paths = [*self.shadow.watched, *profile_locations(self.workspace), self.shadow.folder / "weir_macros"]
        variables = {
            name
            for path in (*paths, self.shadow.packages_dir)
            for _, file in files_in(path)
            if file.suffix in (".sql", ".yml", ".yaml")
            for name in ENV_VAR.findall(file.read_text(encoding="utf-8", errors="replace"))
        }
        shown = self.workspace.shown
        return Watched([shown(path) for path in paths], shown(self.shadow.packages_dir), sorted(variables))


def _tag_holder(node: Any) -> Any:
    return node.config if node.resource_type == "unit_test" else node


def _note_missing_table(found: set[str], event: Any) -> None:
    if event.info.name == "NodeFinished" and _NO_TABLE.search(event.data.run_result.message):
        found.add(event.data.node_info.unique_id)
