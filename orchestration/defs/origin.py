"""The code location that a command's run belongs to."""

import os

from dagster._core.definitions.repository_definition import SINGLETON_REPOSITORY_NAME
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin
from dagster._core.workspace.load import location_origins_from_yaml_paths

from orchestration.core.folder import WorkspaceFolder
from orchestration.runs.dagster_sync.ui import MODULE

LOCATION_VARIABLE = "WEIR_DAGSTER_LOCATION"


def job_origin(workspace: WorkspaceFolder, job_name: str) -> RemoteJobOrigin:
    """Run status sensors skip a run that has no origin, and the UI cannot execute it again."""
    location = RegisteredCodeLocationOrigin(location_name(workspace))
    return RemoteJobOrigin(RemoteRepositoryOrigin(location, SINGLETON_REPOSITORY_NAME), job_name)


def location_name(workspace: WorkspaceFolder) -> str:
    """Name the location as `weir ui` would, unless the environment names another."""
    if named := os.environ.get(LOCATION_VARIABLE):
        return named
    try:
        origins = location_origins_from_yaml_paths([str(workspace.root / "workspace.yaml")])
    except Exception:  # there is no such file, or it has a fault that `weir ui` reports
        return MODULE
    modules = {
        origin.location_name: getattr(getattr(origin, "loadable_target_origin", None), "module_name", None)
        for origin in origins
    }
    return min(modules, key=lambda name: (modules[name] != MODULE, name != "weir"), default=MODULE)
