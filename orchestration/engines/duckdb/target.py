"""A dbt target of type `duckdb`: its file, its settings, and the copy of it that dbt is given."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestration.core.project import Profile
from orchestration.core.storage import digest
from orchestration.engines.duckdb.targets import TargetId
from orchestration.errors import WeirError
from orchestration.project import dbt_environment
from orchestration.project.dbt_environment import PATH_VARIABLE

if TYPE_CHECKING:
    from orchestration.project.profile import DbtTarget

DEFAULT_CATALOG = "warehouse"
RESOURCE_SETTINGS = {"memory_limit", "max_memory", "threads", "temp_directory", "max_temp_directory_size"}
"""DuckDB settings that cannot change a result."""
_RESULT_SETTINGS = {
    "timezone",
    "calendar",
    "default_collation",
    "default_null_order",
    "default_order",
    "integer_division",
}


def tuning(target: "DbtTarget") -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the target's `config_options` and `settings`."""
    return target.get("config_options", {}), target.get("settings", {})


def result_settings(target: "DbtTarget") -> dict[str, Any]:
    options, settings = tuning(target)
    return {key: value for key, value in (options | settings).items() if key.lower() not in RESOURCE_SETTINGS}


def describe(target: "DbtTarget") -> Profile:
    path = str(target.get("path", ":memory:"))
    in_memory = path.startswith(":memory:")
    if not in_memory and ":" in path.split("/")[0]:
        raise WeirError(
            f"The target '{target.name}' is a remote database, of which weir cannot make a private candidate.",
            place=target.place,
            fix="Give `path` a local file, and list the remote database under `attach`.",
        )
    attached = {
        entry.get("alias") or Path(entry["path"]).stem: entry["path"]
        for entry in target.get("attach", [])
        if ":" not in entry["path"] and "=" not in entry["path"]
    }
    settings = {name.lower(): value for name, value in result_settings(target).items()}
    shaping = {name: value for name, value in settings.items() if name in _RESULT_SETTINGS}
    return Profile(
        target.name,
        target.adapter.name,
        DEFAULT_CATALOG if in_memory else Path(path).stem,
        None if in_memory else path,
        attached,
        shapes_results=bool(shaping),
        zone=str(settings.get("timezone", "UTC")),
        names_zone="timezone" in settings,
        settings_version=digest(shaping),
        has_plugins=bool(target.outputs[target.name].get("plugins")),
    )


def for_candidates(output: Mapping[str, Any]) -> dict[str, Any]:
    changed = {key: value for key, value in output.items() if key != "database"}
    changed |= {"path": f"{{{{ env_var('{PATH_VARIABLE}') }}}}", "keep_open": True}
    if changed.get("attach"):
        changed["attach"] = [_read_only(entry) for entry in changed["attach"]]
    return changed


def _read_only(attachment: dict[str, Any]) -> dict[str, Any]:
    """A candidate may be thrown away, so it must not have written anywhere else."""
    if str(attachment.get("path")).startswith(":memory:"):
        return attachment
    options = {k: v for k, v in (attachment.get("options") or {}).items() if k != "read_only"}
    return attachment | {"read_only": True, "options": options or None}


def identity(target: "DbtTarget") -> TargetId | None:
    """Identify the database that the target names. None if its path needs a variable that is not set."""
    files = {
        name: str(output.get("path") or "")
        for name, output in target.outputs.items()
        if output.get("type") != "trino"
    }
    try:
        file = str(target.get("path", ":memory:"))
    except WeirError:
        return None
    # dbt takes another path for another database. An edited path, though, is a file that has moved.
    variant = file if "{" in files[target.name] else ""
    if profile := dbt_environment.value("PROFILE"):
        variant = variant if profile == target.projects_profile else f"{profile} {variant}"
    return TargetId(target.name, file, variant, target.default_name, files)
