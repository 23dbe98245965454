"""Where each DuckDB target of a workspace keeps its generations, and which link publishes them."""

import json
import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import quote

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.locks import locked
from orchestration.core.storage import digest, write_atomically
from orchestration.core.stored import DamagedError, StoredFormat
from orchestration.errors import WeirError

FORMAT = 1


@dataclass(frozen=True)
class TargetId:
    """A target as the profile describes it today."""

    name: str
    file: str = ""
    """The path of its own database."""
    variant: str = ""
    """What tells apart the databases that one name can stand for, as when a variable chooses the path."""
    default: str = ""
    """The name of the profile's default target."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Each DuckDB target of the profile, with its path as it is written."""


@dataclass
class TargetSlot:
    """A target as the workspace remembers it."""

    name: str
    file: str
    variant: str
    label: str
    """Its name in the name of its link."""
    folder: str = ""
    """Within the state folder. The first target's generations are directly in that."""
    has_main_link: bool = False


@dataclass
class _Slots:
    targets: list[TargetSlot]


_SLOTS = StoredFormat(_Slots, FORMAT)


def _label(name: str) -> str:
    """A target's name is its user's text, and must not become a path."""
    return quote(name, safe="").replace(".", "%2E")


class Targets:
    """The first target to publish has `warehouse.duckdb`, for good. With no `target`, the profile cannot be read."""

    def __init__(self, workspace: WorkspaceFolder, target: TargetId | None) -> None:
        self._workspace, self._target = workspace, target
        self._path = workspace.state_dir / "targets.json"
        self._slots = self._read()
        self._follow_files()
        self.slot = self._find()

    @property
    def slots(self) -> list[TargetSlot]:
        return list(self._slots)

    @property
    def folder(self) -> Path:
        return self._folder_of(self.slot)

    @property
    def link(self) -> Path:
        """The link whose move publishes a generation."""
        is_free = not any(slot.has_main_link for slot in self._slots)
        return self._workspace.published_path if self.slot.has_main_link or is_free else self.own_link

    @property
    def own_link(self) -> Path:
        return self._link_of(self.slot)

    @property
    def is_one_of_several(self) -> bool:
        return len(self._slots) > 1 or bool(self._target and len(self._target.files) > 1)

    def register(self) -> None:
        """Remember the target, before anything is written for it."""
        self._update(lambda: None)

    def claim_link(self) -> None:
        """Settle which link is this target's, just before it first publishes."""

        def claim() -> None:
            self.slot.has_main_link |= not any(slot.has_main_link for slot in self._slots)

        self._update(claim)

    def _update(self, change: Callable[[], None]) -> None:
        if self._target is None:
            return
        self._workspace.prepare()
        with locked(self._workspace.state_dir / "targets.lock"):
            is_new = not self._path.exists()
            self._slots = self._read()
            if is_new:
                self._separate_shared_generations()
            before = [asdict(slot) for slot in self._slots]
            for slot in self._follow_files():
                self._relabel(slot)
            self.slot = self._find()
            if not any(slot is self.slot for slot in self._slots):
                self._slots.append(self.slot)
            self.slot.name, self.slot.file = self._target.name, self._target.file
            self.slot.variant = self._target.variant
            change()
            slots = [asdict(slot) for slot in self._slots]
            if is_new or slots != before:
                write_atomically(self._path, json.dumps({"format": FORMAT, "targets": slots}), durable=True)

    def _follow_files(self) -> list[TargetSlot]:
        """Generations go with their database: to another target that now has its path, if their own has not."""
        files, moved = self._target.files if self._target else {}, []
        settled = {slot.name for slot in self._slots if files.get(slot.name) == slot.file}
        for slot in self._slots:
            successors = [name for name, file in files.items() if file == slot.file and name not in settled]
            if slot.file and successors and files.get(slot.name, slot.file) != slot.file and not slot.variant:
                slot.name = successors[0]
                moved.append(slot)
        return moved

    def _relabel(self, slot: TargetSlot) -> None:
        """Its old name is now another target's."""
        old, slot.label = self._link_of(slot), self._new_slot(slot.name, "", "").label
        if old.is_symlink() and not os.path.lexists(self._link_of(slot)):
            old.rename(self._link_of(slot))

    def _read(self) -> list[TargetSlot]:
        try:
            return _SLOTS.load(self._path.read_bytes(), self._path).targets
        except FileNotFoundError:
            return self._shared_slot()
        except DamagedError as error:
            raise WeirError(
                f"The list of targets cannot be read: {error}.",
                place=self._path,
                fix="Restore the file. Without it, the root's generations go to the target that last published there.",
            ) from None

    def _find(self) -> TargetSlot:
        target = self._target
        if target is None:
            named = (slot for slot in self._slots if slot.name == self._workspace.target)
            main = (slot for slot in self._slots if slot.has_main_link or not slot.folder)
            return next(named, None) or next(main, None) or TargetSlot("", "", "", "")
        same_name = [slot for slot in self._slots if slot.name == target.name]
        same_file = [slot for slot in self._slots if slot.file == target.file]
        found = (
            *(slot for slot in same_name if slot.variant == target.variant),
            # Its path has come to be chosen by a variable, or has ceased to be.
            *(slot for slot in same_name if slot in same_file or not slot.file),
            # It has been renamed.
            *(slot for slot in same_file if slot.name not in target.files),
        )
        return found[0] if found else self._new_slot(target.name, target.file, target.variant)

    def _new_slot(self, name: str, file: str, variant: str) -> TargetSlot:
        label = _label(name)
        if any(slot.label.lower() == label.lower() for slot in self._slots):
            label = f"{label}-{digest(name, variant)[:8]}"
        folder = f"targets/{label}"
        if any(slot.folder.lower() == folder.lower() for slot in self._slots):
            folder += f"-{len(self._slots)}"
        return TargetSlot(name, file, variant, label, folder if self._slots else "")

    def _folder_of(self, slot: TargetSlot) -> Path:
        return self._workspace.state_dir / slot.folder

    def _link_of(self, slot: TargetSlot) -> Path:
        return self._workspace.root / f"warehouse.{slot.label}.duckdb"

    def _shared_generations(self) -> dict[Path, str]:
        """Before targets were apart, all published to the root. This gives each kept generation's target."""
        found = {}
        for folder in sorted((self._workspace.state_dir / "generations").glob("[0-9]*")):
            try:
                ledger = json.loads((folder / "ledger.json").read_bytes())
                name, catalog = ledger["target"], ledger["catalog"]
            except (OSError, ValueError, KeyError, TypeError):
                name, catalog = "", ""
            if not (folder / "pending").exists():
                found[folder] = name or self._unnamed_target(catalog)
        return found

    def _unnamed_target(self, catalog: str) -> str:
        """The ledger named none, so it was the default, or one that the environment chose. Its file tells which."""
        if self._target is None:
            return ""
        names = [name for name, file in self._target.files.items() if Path(file).stem == catalog]
        return names[0] if len(names) == 1 else self._target.default

    def _shared_slot(self) -> list[TargetSlot]:
        """The root belongs to the target of the generation that is published there."""
        shared, link = self._shared_generations(), self._workspace.published_path
        if not shared or self._target is None:
            return []
        current = link.readlink().parent.name if link.is_symlink() else None
        name = next(
            (name for folder, name in shared.items() if folder.name == current), [*shared.values()][-1]
        )
        # A target that has left the profile was most likely renamed.
        name = name if name in self._target.files else self._target.default
        return [TargetSlot(name, "", "", _label(name), has_main_link=True)]

    def _separate_shared_generations(self) -> None:
        """Give each other target the last generation that it published, so that its history goes on from there."""
        latest = {name: folder for folder, name in self._shared_generations().items()}
        for name, source in latest.items():
            if any(slot.name == name for slot in self._slots) or not (
                self._target and name in self._target.files
            ):
                continue
            slot = self._new_slot(name, "", "")
            self._slots.append(slot)
            folder = self._folder_of(slot) / "generations" / source.name
            if not folder.exists():
                partial = folder.with_name("partial")
                shutil.copytree(source, partial, dirs_exist_ok=True)
                partial.rename(folder)
            if not os.path.lexists(link := self._link_of(slot)):
                link.symlink_to(next(folder.glob("*.duckdb")).relative_to(self._workspace.root))
