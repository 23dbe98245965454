"""Reads the user's dbt profile, and makes the copy of it that points dbt at a candidate."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from orchestration.config.yaml import parse_dbt_yaml, read_dbt_yaml
from orchestration.core.folder import WorkspaceFolder
from orchestration.errors import UsageError, WeirError, did_you_mean
from orchestration.project import dbt_environment
from orchestration.project.read_access import Output

if TYPE_CHECKING:
    from orchestration.project.adapter import Adapter


def profile_locations(workspace: WorkspaceFolder) -> list[Path]:
    """List where profiles.yml may be, in dbt's order, with the workspace's root before the home folder."""
    chosen = dbt_environment.value("PROFILES_DIR")
    folders = [Path(chosen)] if chosen else [workspace.project_dir, workspace.root, Path.home() / ".dbt"]
    return [folder / "profiles.yml" for folder in folders]


def render(value: Any, variables: Mapping[str, Any], place: str) -> Any:
    """Render the `env_var()` and `var()` calls in a setting, as dbt would."""
    if isinstance(value, dict):
        return {key: render(item, variables, place) for key, item in value.items()}
    if isinstance(value, list):
        return [render(item, variables, place) for item in value]
    if not isinstance(value, str) or "{" not in value:
        return value
    from jinja2 import TemplateError
    from jinja2.sandbox import SandboxedEnvironment

    def look_up(where: Mapping[str, Any], name: str, default: Any, fix: str) -> Any:
        if name not in where and default is None:
            raise WeirError(f"'{name}' is needed, and is not set.", place=place, fix=fix)
        return where.get(name, default)

    environment = SandboxedEnvironment()
    typed = ("as_number", "as_bool", "as_native")
    environment.filters.update(dict.fromkeys((*typed, "as_text"), str))
    try:
        text = environment.from_string(value).render(
            env_var=lambda name, default=None: look_up(os.environ, name, default, f"export {name}=..."),
            var=lambda name, default=None: look_up(variables, name, default, "Give it with --vars."),
        )
    except TemplateError as error:
        raise WeirError(f"A setting's Jinja fails: {error}.", place=place, fix="Correct it there.") from None
    return parse_dbt_yaml(text, place) if any(name in value for name in typed) else text


class DbtTarget:
    """One target of the project's profile. A project with no profile gets a plain DuckDB one."""

    def __init__(
        self,
        workspace: WorkspaceFolder,
        name: str | None,
        variables: Mapping[str, Any],
        adapters: Mapping[str, "Adapter"],
    ) -> None:
        self.workspace, self._variables = workspace, variables
        self.place = workspace.shown(workspace.project_dir / "dbt_project.yml")
        project = read_dbt_yaml(workspace.project_dir / "dbt_project.yml", workspace)
        self.projects_profile = project.get("profile") or "weir"
        self.profile_name = dbt_environment.value("PROFILE") or self._rendered(self.projects_profile)
        profile: Any = {"target": "dev", "outputs": {"dev": {"type": "duckdb"}}}
        for path in filter(Path.is_file, profile_locations(workspace)):
            profiles = read_dbt_yaml(path, workspace)
            if self.profile_name in profiles:
                profile, self.place = profiles[self.profile_name], workspace.shown(path)
                break
            if path.is_relative_to(workspace.root):
                raise WeirError(
                    f"There is no profile '{self.profile_name}', which dbt_project.yml names.",
                    place=workspace.shown(path),
                    fix=did_you_mean(self.profile_name, map(str, profiles)),
                )
        outputs = profile.get("outputs") if isinstance(profile, dict) else None
        if not isinstance(outputs, dict):
            raise WeirError(
                "The profile has no outputs.", place=self.place, fix="Add one with `type: duckdb`."
            )
        self.outputs = {key: output for key, output in outputs.items() if isinstance(output, dict)}
        """Every target of the profile, as it is written."""
        self._default = profile.get("target", "default")
        self.name = name or dbt_environment.value("TARGET") or self._rendered(self._default)
        if not isinstance(outputs.get(self.name), dict):
            raise UsageError(
                f"There is no target '{self.name}'.", place=self.place, fix=did_you_mean(self.name, outputs)
            )
        self._output: dict[str, Any] = outputs[self.name]
        if (engine := self.get("type")) not in list(adapters):
            titles = " and ".join(adapter.title for adapter in adapters.values())
            raise WeirError(
                f"The target '{self.name}' is of type '{engine}', and weir publishes to {titles}.",
                place=self.place,
                fix=f"Name a target with {' or '.join(f'`type: {name}`' for name in adapters)} in --target.",
            )
        self.adapter = adapters[engine]
        self.adapter.require_installed(self)

    def _rendered(self, value: Any) -> Any:
        return render(value, self._variables, self.place)

    @property
    def is_default(self) -> bool:
        """Whether profiles.yml chooses it, whatever the variables and the environment say."""
        return bool(self.name == self._default)

    @property
    def default_name(self) -> str:
        """The target that the profile chooses today, or this one if that needs a variable."""
        try:
            return str(self._rendered(self._default))
        except WeirError:
            return str(self.name)

    @property
    def keys(self) -> list[str]:
        return list(self._output)

    def value(self, key: str) -> Any:
        return self._rendered(self._output.get(key))

    def get(self, key: str, default: Any = None) -> Any:
        return self.value(key) or default

    def require(self, key: str) -> Any:
        if not (value := self.get(key)):
            raise WeirError(
                f"The target '{self.name}' has no `{key}`.", place=self.place, fix="Add it there."
            )
        return value

    def shown_to_jinja(self, key: str) -> Any:
        """Return the value that `target.<key>` depends on in a template."""
        if key in ("name", "target_name"):
            return self.name
        if key in ("database", "catalog"):
            return self.adapter.describe(self).catalog
        return self.profile_name if key == "profile_name" else self.value(key)

    def connection_logic(self) -> list[Any]:
        """Return the other settings of dbt's connection that can change what a query returns."""
        return [self.value(key) for key in ("session_properties", "attach", "plugins", "extensions")]

    def logic(self) -> dict[str, Any]:
        """Return the engine's settings that can change what a query returns."""
        return self.adapter.result_settings(self)

    def for_candidates(self, change: Callable[[Output], Output] = dict) -> str:
        """Return profiles.yml for the shadow project. It keeps `env_var()` calls, so no secret is copied."""
        output = change(self.adapter.for_candidates(self._output))
        return yaml.safe_dump({self.profile_name: {"target": self.name, "outputs": {self.name: output}}})
