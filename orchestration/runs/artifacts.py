"""Finds the `manifest.json` and `run_results.json` that generations keep."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.results import Result
from orchestration.engines.artifact_files import MANIFEST, RUN_RESULTS
from orchestration.engines.choose import open_warehouse
from orchestration.engines.warehouse import Generation, Warehouse
from orchestration.errors import WeirError
from orchestration.project.state import ComparedState


@dataclass
class Artifacts(Result):
    """Where a generation's dbt artifacts are."""

    generation: int
    path: str
    """The folder, which dbt takes in `--state`. For the published generation, it follows later ones."""
    manifest: str
    run_results: str


def find_artifacts(workspace: WorkspaceFolder, generation: Generation) -> Artifacts:
    if (folder := generation.artifacts()) is None:
        raise WeirError(
            f"{_why_none(generation)}.",
            place=workspace.root,
            fix="Run `weir run`. The generation that it leaves published has them.",
        )
    warehouse = open_warehouse(workspace)
    if generation == warehouse.published():
        # A writer may be about to publish another, and moves the link itself.
        if not warehouse.has_writer:
            link_published(workspace, warehouse)
        link = _link_of(workspace, warehouse)
        folder = link if link.resolve() == folder.resolve() else folder
    return Artifacts(generation.number, str(folder), str(folder / MANIFEST), str(folder / RUN_RESULTS))


def link_published(workspace: WorkspaceFolder, warehouse: Warehouse) -> None:
    """Point `.weir/artifacts/<target>` at the published generation's artifacts. Remove it if that has none."""
    if (published := warehouse.published()) is None:
        return
    link, folder = _link_of(workspace, warehouse), published.artifacts()
    if folder is None:
        link.unlink(missing_ok=True)
    elif link.resolve() != folder.resolve():
        _replace_link(link, folder)


def compared_state(warehouse: Warehouse, published: Generation | None) -> ComparedState:
    """Return the published manifest, with the results of the blocked candidate while there is one."""
    blocked = warehouse.blocked()
    folder = published.artifacts() if published else None
    results = (blocked.artifacts() if blocked else None) or folder
    missing = _why_none(published) if published else ComparedState.missing
    return ComparedState(folder and folder / MANIFEST, results and results / RUN_RESULTS, missing)


def _why_none(generation: Generation) -> str:
    return (
        f"Generation {generation.number} has no {MANIFEST} or {RUN_RESULTS}, "
        "as an earlier release of weir stored it or it was copied without them"
    )


def _link_of(workspace: WorkspaceFolder, warehouse: Warehouse) -> Path:
    # A target's name is its user's text, and must not become a path.
    name = quote(warehouse.target_name or "default", safe="").replace(".", "%2E")
    return workspace.state_dir / "artifacts" / name


def _replace_link(link: Path, folder: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    if link.is_dir() and not link.is_symlink():
        # A copy of the workspace that followed links left a real folder here.
        shutil.rmtree(link)
    staged = link.with_name(f".{os.urandom(4).hex()}.tmp")
    staged.symlink_to(os.path.relpath(folder, link.parent))
    staged.replace(link)
