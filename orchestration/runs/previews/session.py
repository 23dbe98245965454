"""A session that builds on a preview's base, and leaves the workspace's transforms as they are."""

import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.locks import locked
from orchestration.core.request import RunRequest
from orchestration.runs.host import Host
from orchestration.runs.session import Session
from orchestration.runs.transforms.hydration import hydrate_for, is_up_to_date
from orchestration.transforms.hydration.store import TransformStore, transforms_folder


@dataclass(frozen=True)
class _ScratchFolder(WorkspaceFolder):
    """The workspace with another state folder, for hydrated transforms and for dbt's reading of them."""

    @property
    def state_dir(self) -> Path:
        return super().state_dir / "cache" / "preview"


class PreviewSession(Session):
    def __init__(self, workspace: WorkspaceFolder, request: RunRequest, host: Host, stack: ExitStack) -> None:
        """`stack` lasts as long as the preview is being built."""
        super().__init__(workspace, request.variables, None, host, request.run_id)
        self.building = True
        self.base_file: Path | None = None
        self._own_folder, self._stack = self.workspace, stack

    @property
    def hydrates_for_itself(self) -> bool:
        return self.workspace is not self._own_folder

    @cached_property
    def transforms(self) -> TransformStore:
        """Hydrating changes what runs and `weir status` see, so it is done on a copy."""
        store = TransformStore(self.workspace, self.warehouse.engine)
        if not self.hydrates_for_itself and not is_up_to_date(self, store, edits=True):
            self._move_to_scratch(store)
        return hydrate_for(self)

    def _move_to_scratch(self, store: TransformStore) -> None:
        own = self._own_folder
        scratch = _ScratchFolder(own.root, own.project_dir, own.target)
        lock = locked(scratch.state_dir / "lock", lambda: self.host.progress("Waiting for another preview"))
        self._stack.enter_context(lock)
        shutil.rmtree(transforms_folder(scratch), ignore_errors=True)
        if store.folder.is_dir():
            with store.changing():
                shutil.copytree(store.folder, scratch.state_dir / store.engine.transforms_folder)
        self.workspace = scratch

    @property
    def profile_database(self) -> Path | None:
        """Neither a generation nor a downloaded copy of one is the profile's own file, though it has its path."""
        path = super().profile_database
        is_weirs = path and (
            path.resolve().is_relative_to(self._own_folder.state_dir)
            or (self.base_file is not None and path.samefile(self.base_file))
        )
        return None if is_weirs else path
