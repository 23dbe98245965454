"""The Python API."""

from orchestration.core.folder import WorkspaceFolder

Workspace = WorkspaceFolder
