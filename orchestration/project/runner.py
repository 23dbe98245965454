"""dbt in this process, through `dbtRunner`: parsed once, then invoked on any candidate."""

import contextlib
import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.cli.main import dbtRunner, dbtRunnerResult

from orchestration.core.locks import locked
from orchestration.core.selection import Selection
from orchestration.core.storage import write_atomically
from orchestration.errors import BuildError, WeirError
from orchestration.project import dbt_environment, dbt_patches, messages
from orchestration.project.dbt_environment import PATH_VARIABLE
from orchestration.project.dbt_patches import Listener
from orchestration.project.fingerprint import Watched, files_in
from orchestration.project.profile import DbtTarget, profile_locations, read_yaml
from orchestration.project.rules import ENV_VAR
from orchestration.project.shadow import Shadow

SELECTED = "weir_selected"
_QUIET = ["--log-level", "none", "--log-level-file", "info", "--no-use-colors", "--no-write-json"]
_PRIVATE = ["--no-send-anonymous-usage-stats", "--no-fail-fast"]

# A log that cannot be written, as on a full disk, is no reason to print a traceback.
logging.raiseExceptions = False

Callback = Callable[[Any], None]


@dataclass
class NodeOutcome:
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
        self._undo: list[Callable[[], object]] = []
        self._listener: Listener | None = None
        self.manifest: Any = None
        self.differs_by_run = False
        """Whether the project's description holds something of this run's own, and so must not be cached."""
        workspace.prepare()
        with self.shadow_lock():
            write_atomically(folder / "profiles.yml", self.target.for_candidates(), private=True)
            self._install_packages()
            self.shadow.write(self.target)
            self.watched = self._watched()
            self.version = self.watched.fingerprint(workspace)
            self.manifest = self.read("parse").result
            # dbt has now seen the variables whose names are computed.
            self.watch_variables({name for name in self.manifest.env_vars if not name.startswith("WEIR_")})
        for node in self.manifest.nodes.values():
            # Partial parsing remembers where a seed was, though the workspace may have moved.
            if node.resource_type == "seed" and node.package_name == self.manifest.metadata.project_name:
                node.root_path = str(self.shadow.folder)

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

    def execute(
        self, command: str, database: Path | None, run: RunContext, callback: Callback = lambda _: None
    ) -> dict[str, NodeOutcome]:
        """Run `build`, `run`, `test` or `compile` on a candidate, for the nodes given to `changing`.

        `database` is its DuckDB file. On Trino, the nodes must have been pointed at its schemas.
        """
        selection = ["--select", f"tag:{SELECTED}", "--indirect-selection", "empty"]
        selection += [] if database else ["--cache-selected-only"]
        selection += ["--threads", str(run.threads)] if run.threads else []
        selection += ["--full-refresh"] if run.full_refresh and command in ("run", "build") else []
        with dbt_patches.compiling_past_errors():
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
            outcome = NodeOutcome(
                str(result.status), messages.clean(result.message or ""), result.failures or 0
            )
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

    @contextlib.contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        """Have the listener hear what the nodes read, in the invocations within."""
        self._listener = listener
        try:
            with dbt_patches.reporting_to(listener):
                yield
        finally:
            self._listener = None

    def silence_start_hooks(self) -> None:
        """Leave them out, until `changing` ends."""
        for node in self.manifest.nodes.values():
            if node.resource_type == "operation" and "on-run-start" in node.tags:
                self.change(node, raw_code="")

    def with_ephemerals(self, entry: Any) -> list[Any]:
        """A node, and the ephemeral models that it takes in."""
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
        """Until dbt starts on them."""
        return SELECTED in _tag_holder(node).tags

    def _remove_selecting_tag(self) -> None:
        """dbt has chosen its nodes by now, and the project's own Jinja must not see the tag."""
        manifest = self.manifest
        for node in filter(self.is_selected, (*manifest.nodes.values(), *manifest.unit_tests.values())):
            _tag_holder(node).tags.remove(SELECTED)
            if "tags" in (flat := manifest.flat_graph.get("nodes", {}).get(node.unique_id, {})):
                flat["tags"] = list(node.tags)

    @contextlib.contextmanager
    def changing(self, selected: Iterable[str], raw_code: Mapping[str, str] | None = None) -> Iterator[None]:
        """Select nodes for one invocation, and afterwards leave the manifest as it was parsed.

        They are selected by a tag, since dbt matches a list of names in quadratic time.
        """
        try:
            for node in map(self.node, selected):
                holder = _tag_holder(node)
                tags = [holder.tags] if isinstance(holder.tags, str) else holder.tags
                self.change(holder, tags=[*tags, SELECTED])
                for constraint in getattr(node, "all_constraints", ()):
                    # dbt replaces a foreign key's ref() as it compiles, and could then not compile it again.
                    self.change(constraint, to=constraint.to)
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

    def shadow_lock(self) -> contextlib.AbstractContextManager[None]:
        return locked(self.workspace.cache_dir / "dbt.lock")

    def read(self, *arguments: str, allows_failures: bool = False) -> dbtRunnerResult:
        """Invoke a command that needs no data. Its database has a fixed path, or dbt would parse afresh."""
        empty = self.folder / "empty" / f"{self.profile.catalog}.duckdb"
        empty.parent.mkdir(parents=True, exist_ok=True)
        for leftover in empty.parent.glob("*.duckdb*"):
            leftover.unlink()
        relative = Path(os.path.relpath(empty, self.workspace.project_dir))
        invoked = self._invoke(list(arguments), relative, RunContext())
        self.release()
        if isinstance(invoked.exception, KeyboardInterrupt | OSError):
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
            elif event.info.name == "ConcurrencyLine":
                dbt_patches.pose_as_build()
                self._remove_selecting_tag()
            elif event.info.name == "SQLQuery" and self._listener and not dbt_patches.is_looking_up():
                self._listener.statement(event.data.node_info.unique_id, event.data.sql)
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
        with (
            contextlib.chdir(self.workspace.project_dir),
            contextlib.redirect_stdout(sys.stderr),
            dbt_environment.for_invocation(is_listing=arguments[0] == "ls"),
        ):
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


def _tag_holder(node: Any) -> Any:
    return node.config if node.resource_type == "unit_test" else node
