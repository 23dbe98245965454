"""A project with its variables and target: from the cache while nothing has changed, else from dbt."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

from orchestration.errors import UsageError, WeirError, did_you_mean
from orchestration.project.fingerprint import Watched
from orchestration.project.model import Project
from orchestration.startup import long_lived_objects
from orchestration.storage import digest, read_cache, write_cache
from orchestration.workspace import Workspace

if TYPE_CHECKING:
    from orchestration.project.runner import Dbt

_CACHE_VERSION = 1


class ProjectLoader:
    """`before_dbt` is called when dbt is about to be imported, which takes seconds."""

    def __init__(
        self,
        workspace: Workspace,
        variables: dict[str, Any] | None = None,
        target: str | None = None,
        before_dbt: Callable[[], None] = lambda: None,
    ) -> None:
        self.workspace = workspace
        self.variables = variables or {}
        self.target = target
        self.folder = workspace.cache_dir / "projects" / digest(self.variables, target)
        self._before_dbt = before_dbt

    @cached_property
    def dbt(self) -> "Dbt":
        self._before_dbt()
        with long_lived_objects():
            from orchestration.project.runner import Dbt

            return Dbt(self.workspace, self.variables, self.target, self.folder)

    @cached_property
    def project(self) -> Project:
        cached = read_cache(self.folder / "project.json", _CACHE_VERSION)
        if (
            cached
            and Watched(**cached["watched"]).fingerprint(self.workspace) == cached["project"]["version"]
        ):
            return Project.from_json(cached["project"])
        dbt = self.dbt
        from orchestration.project.describe import describe

        stored = describe(dbt).to_json()
        write_cache(
            self.folder / "project.json", _CACHE_VERSION, {"watched": asdict(dbt.watched), "project": stored}
        )
        return Project.from_json(stored)

    def runner(self) -> "Dbt":
        """dbt, holding the very files that `project` describes."""
        if self.dbt.version != self.project.version:
            raise WeirError(
                "The project's files changed while this run was starting.",
                place=self.workspace.project_dir,
                fix="Run it again.",
            )
        return self.dbt

    def release(self) -> None:
        """Close dbt's connection, if dbt has been used."""
        if "dbt" in self.__dict__:
            self.dbt.release()

    def select(self, selector: str) -> set[str]:
        """The models, seeds, snapshots and sources that a dbt selector names."""
        path = self.folder / "selections.json"
        known = read_cache(path, self.project.version) or {}
        if selector not in known:
            chosen = self.runner().select(selector)
            known[selector] = [name for name, node in self.project.nodes.items() if node.unique_id in chosen]
            write_cache(path, self.project.version, known)
        if not known[selector]:
            tags = {f"tag:{tag}" for node in self.project.models for tag in node.tags}
            options = tags | {node.name for node in self.project.models}
            raise UsageError(
                f"'{selector}' selects no model.", place="--select", fix=did_you_mean(selector, options)
            )
        return set(known[selector])
