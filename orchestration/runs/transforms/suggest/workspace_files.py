"""Which files of a workspace a confined suggestion may read, and which tables they belong to."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from orchestration.config.yaml import Place
from orchestration.core.project import Node
from orchestration.landing.files import is_ignored
from orchestration.lineage.classification import RESTRICTED
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.masking import restricted_columns
from orchestration.lineage.read_settings import table_settings
from orchestration.project.shadow import Shadow
from orchestration.runs.files_read import FilesRead
from orchestration.runs.session import Session
from orchestration.transforms.confinement import NotAllowed
from orchestration.transforms.confinement.paths import require_inside

_INSTALLED = ("dbt_packages", "node_modules")


class WorkspaceFiles:
    """A file carries no classification. So the files of a table with a restricted column are not read at all."""

    def __init__(self, session: Session) -> None:
        self._session, self._workspace = session, session.workspace

    def require_readable(self, path: Path) -> None:
        place = Place(str(path))
        require_inside(path, self._workspace.root, place)
        real = path.resolve()
        if any(map(real.is_relative_to, self._dbt_output)):
            fix = "Copy the file to another folder."
            raise NotAllowed("This is dbt's output, which may quote a secret.", place=place, fix=fix)
        if table := self._restricted.get(real):
            raise NotAllowed(
                f"This file has rows of {table}, which has restricted columns.",
                place=place,
                fix=f"Use the table {table}, in which weir can mask them.",
            )

    def walk(self) -> Iterator[Path]:
        """Yield the files that the user keeps here, nearer ones first. They may not all be readable."""
        waiting = [self._workspace.root]
        for folder in waiting:
            _, folders, names = next(os.walk(folder), ("", [], []))
            if "pyvenv.cfg" in names:
                continue
            yield from (folder / name for name in sorted(names) if not is_ignored(name))
            below = (
                folder / name for name in sorted(folders) if not (is_ignored(name) or name in _INSTALLED)
            )
            waiting += [each for each in below if not (each.is_symlink() or each in self._dbt_output)]

    def table_of(self, path: Path) -> str | None:
        """Name the seed or the landing table that is loaded from this file."""
        path = self._workspace.root / path
        return next(filter(None, map(self._loaded.get, (path, *path.parents))), None)

    @cached_property
    def layout(self) -> Shadow:
        """Where dbt_project.yml puts things."""
        return Shadow(self._workspace, self._session.variables, "transforms")

    @cached_property
    def _loaded(self) -> dict[Path, str]:
        return {
            path: name for name, node in self._session.project.nodes.items() if (path := self._place_of(node))
        }

    def _place_of(self, node: Node) -> Path | None:
        if node.origin == "landing":
            return self._session.landing_folder(node)
        return self._workspace.root / node.path if node.kind == "seed" else None

    @cached_property
    def _dbt_output(self) -> list[Path]:
        return [self.layout.target_dir.resolve(), (self._workspace.project_dir / "logs").resolve()]

    @cached_property
    def _restricted(self) -> dict[Path, str]:
        """By real path, the files that a table with a restricted column is read from or written to."""
        graph, read = FieldGraph.stored_in(self._session.ledger), FilesRead(self._workspace)
        found: dict[Path, str] = {}
        for name, node in self._session.project.nodes.items():
            patterns = [*node.files, self._place_of(node), (node.export or {}).get("location")]
            if any(patterns) and (_declares_restricted(node) or (graph and restricted_columns(graph, name))):
                files = (file for pattern in filter(None, patterns) for file in read.stamps(str(pattern)))
                found = {(self._workspace.root / file).resolve(): name for file in files} | found
        return found


def _declares_restricted(node: Node) -> bool:
    settings = table_settings(node)
    return RESTRICTED in (settings.classification, *settings.columns.values())
