"""A project with its variables and target: from the cache while nothing has changed, else from dbt."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.problems import Problems, refuse_blocking
from orchestration.core.project import Project
from orchestration.core.selection import Chosen, Selection
from orchestration.core.startup import long_lived_objects
from orchestration.core.storage import digest, read_cache, write_cache
from orchestration.errors import UsageError, WeirError, did_you_mean
from orchestration.project import dbt_environment, state
from orchestration.project.adapter import Adapter
from orchestration.project.fingerprint import Watched
from orchestration.project.speedups.loading import load_dbt
from orchestration.project.state import ComparedState
from orchestration.project.written_manifest import Document, written_manifest

if TYPE_CHECKING:
    from orchestration.project.reports import Report
    from orchestration.project.runner import Dbt

_CACHE_VERSION = 4


class ProjectLoader:
    """`before_dbt` is called when dbt is about to be imported, which takes seconds.

    `compared_state` gives what `state:` and `result:` selectors compare with, unless the environment names that.
    """

    def __init__(
        self,
        workspace: WorkspaceFolder,
        adapters: Mapping[str, Adapter],
        variables: dict[str, Any] | None = None,
        before_dbt: Callable[[], None] = lambda: None,
        compared_state: Callable[[], ComparedState] = ComparedState,
    ) -> None:
        self.workspace = workspace
        self.variables = variables or {}
        self._adapters = adapters
        # Two targets may run at once, so each has its own profile and artifacts here, however it was chosen.
        chosen = [workspace.target or dbt_environment.value("TARGET"), dbt_environment.value("PROFILE")]
        self.folder = workspace.cache_dir / "projects" / digest(self.variables, chosen)
        self._before_dbt, self.compared_state = before_dbt, compared_state
        self._watched_variables: list[str] = []
        self.problems = Problems()
        """What was found before an error that left no project to describe."""

    @cached_property
    def dbt(self) -> "Dbt":
        self._before_dbt()
        with long_lived_objects():
            load_dbt()
            from orchestration.project.profile import DbtTarget
            from orchestration.project.runner import Dbt

            target = DbtTarget(self.workspace, self.workspace.target, self.variables, self._adapters)
            return Dbt(target, self.variables, self.folder)

    @cached_property
    def project(self) -> Project:
        """Raises the first problem that stops it from running."""
        try:
            project = self.described
        except WeirError:
            refuse_blocking(self.problems.found)
            raise
        refuse_blocking(project.problems)
        return project

    @cached_property
    def described(self) -> Project:
        """The project, with any problems that it has."""
        cached = read_cache(self.folder / "project.json", _CACHE_VERSION)
        if (
            cached
            and Watched(**cached["watched"]).fingerprint(self.workspace) == cached["project"]["version"]
        ):
            self._watched_variables = cached["watched"]["variables"]
            return msgspec.convert(cached["project"], Project)
        dbt = self.dbt
        from orchestration.project.describe import describe

        # Through JSON, so that it is the same project as a later command reads from the cache.
        stored = json.loads(json.dumps(asdict(describe(dbt, self.problems)), default=str))
        # Files that changed while they were being read may not be the ones that the version is of.
        if dbt.is_current and not dbt.differs_by_run:
            watched = asdict(dbt.watched)
            write_cache(self.folder / "project.json", _CACHE_VERSION, {"watched": watched, "project": stored})
        return msgspec.convert(stored, Project)

    def runner(self) -> "Dbt":
        """dbt, holding the very files that `project` describes."""
        project = self.project
        self.dbt.watch_variables(set(self._watched_variables))
        if self.dbt.version != project.version:
            raise WeirError(
                "The project's files changed while this run was starting.",
                place=self.workspace.project_dir,
                fix="Run it again.",
            )
        return self.dbt

    def written_manifest(self) -> Document:
        """Return the contents of dbt's `manifest.json` for the project. The caller may change them."""
        path = self.folder / "written_manifest.json"
        version = [_CACHE_VERSION, self.project.version, str(self.workspace.project_dir)]
        if (document := read_cache(path, version)) is None:
            document = written_manifest(self.runner())
            write_cache(path, version, document)
        return dict(document)

    @property
    def reports(self) -> Mapping[str, "Report"]:
        """What dbt last said of each node that it ran, by unique id."""
        return self.dbt.reports if "dbt" in self.__dict__ else {}

    def release(self) -> None:
        """Close dbt's connection, if dbt has been used."""
        if "dbt" in self.__dict__:
            self.dbt.release()

    def choose(self, selection: Selection) -> Chosen:
        """What dbt would build and test with these flags."""
        project, listed = self.project, self.listed(selection)
        nodes = {name for name, node in project.nodes.items() if node.unique_id in listed}
        # A selection of tests alone stands for the tables that they read.
        nodes = nodes or {n for c in project.checks if c.unique_id in listed for n in (c.model, *c.parents)}
        # That nothing has been modified, or has failed, is an answer and no mistake.
        if not nodes and not state.may_compare(self.workspace, selection.arguments):
            tags = {f"tag:{tag}" for node in project.models for tag in node.tags}
            asked = " ".join(selection.select if not selection.exclude else selection.arguments)
            raise UsageError(
                f"'{asked or selection.selector or 'The default selection'}' selects no model.",
                place=next(iter(selection.arguments), "selectors.yml"),
                fix=did_you_mean(asked, tags | {node.name for node in project.models}),
            )
        chosen = Chosen(nodes)
        if selection.exclude:
            named = self.listed(Selection(selection.exclude))
            chosen.excluded = {node.name for node in project.models if node.unique_id in named} - nodes
        chosen.excluded_checks = {
            check.unique_id
            for check in project.checks
            if check.unique_id not in listed
            and not check.unresolved
            and {check.model, *check.parents} <= nodes
        }
        return chosen

    def listed(self, selection: Selection) -> set[str]:
        """The unique ids that dbt lists for these flags, with those of ephemeral models and tests."""
        if state.is_named():
            # Another run's state is no part of the project's version, so no answer is kept.
            return self.runner().select(selection)
        path, version = self.folder / "selections.json", [_CACHE_VERSION, self.project.version]
        compared = self.compared_state() if state.may_compare(self.workspace, selection.arguments) else None
        if compared:
            path, version = self.folder / "compared_selections.json", [*version, compared.version]
        key = digest(selection.arguments, dbt_environment.selection_flags())
        known = read_cache(path, version) or {}
        if key not in known:
            known[key] = sorted(self._select(selection, compared))
            write_cache(path, version, known)
        return set(known[key])

    def _select(self, selection: Selection, compared: ComparedState | None) -> set[str]:
        dbt = self.runner()
        if compared is None:
            return dbt.select(selection)
        try:
            with compared.given_to(dbt):
                return dbt.select(selection)
        except WeirError as error:
            compared.explain(error.cause)
            raise
