"""The `lineage` folder of a dbt project: its policy, impact fixtures and reviews."""

from pathlib import Path

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.storage import digest
from orchestration.project.fingerprint import files_in

POLICY = "policy"
FIXTURES = "fixtures"
REVIEWS = "reviews"


def folder(workspace: WorkspaceFolder) -> Path:
    return workspace.project_dir / "lineage"


def files(workspace: WorkspaceFolder) -> list[Path]:
    return [path for _, path in files_in(folder(workspace)) if path.suffix.lower() in (".yml", ".yaml")]


def version(workspace: WorkspaceFolder) -> str:
    """Hash the names and the contents of the folder's files."""
    return digest([(workspace.shown(path), path.read_bytes().hex()) for path in files(workspace)])
