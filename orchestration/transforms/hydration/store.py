"""What weir keeps of a workspace's transforms, under .weir/transforms/. It loads quickly.

`artifacts/` holds what hydration made, each file named by its content. `state.json` says which is
current. `models/` and `macros/` are the current artifacts' files, laid out for dbt.
Each engine has its own folder of these, so that a change of target hydrates nothing twice.
"""

import contextlib
import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from orchestration.core.bundled import bundled
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.locks import locked
from orchestration.core.storage import digest, write_atomically
from orchestration.core.stored import DamagedError, StoredFormat
from orchestration.engines.choose import open_warehouse
from orchestration.engines.engine import Engine
from orchestration.errors import WeirError
from orchestration.sql.type_names import Schema

FORMAT = 1
COMPILER_VERSION = 4
"""Raise this whenever the same spec would hydrate to other files, so that each is hydrated again."""
KEPT_ARTIFACTS = 5
WATERMARK_SCHEMA = "weir_watermarks"
WATERMARKS = "watermarks"
"""The name of the ledger's document that holds them."""
_SHIPPED = "weir:"


@dataclass
class Artifact:
    """A hydrated transform: its dbt files, and what they were compiled from."""

    name: str
    description: str
    tags: list[str]
    owner: str | None
    tenant: str | None
    schedule: str | None
    strategy: str
    reads: dict[str, str]
    """The model or source behind each alias."""
    schemas: dict[str, Schema]
    """The columns of each of those, when this was hydrated."""
    patterns: dict[str, int]
    engines: list[str] = field(default_factory=list)
    models: dict[str, Schema] = field(default_factory=dict)
    rules: list[dict[str, Any]] = field(default_factory=list)
    watermarks: dict[str, str] = field(default_factory=dict)
    """The cursor column, by alias."""
    files: dict[str, str] = field(default_factory=dict)
    log_only: dict[str, Any] | None = None
    """The Python call of a transform that creates no table."""
    notes: list[str] = field(default_factory=list)
    evolution: str = "allow"
    """The schema policy for the table's stored rows."""
    required_fields: list[str] = field(default_factory=list)
    masks: dict[str, str] = field(default_factory=dict)
    format: int = FORMAT


@dataclass
class TransformState:
    """A spec file, and how its last hydration went."""

    name: str
    file: str
    """Relative to the workspace."""
    seen: str = ""
    """The file's hash when `name`, `stage`, `creates_table` and `pending` were read from it."""
    stage: str = "draft"
    creates_table: bool = True
    pending: bool = False
    """It is a generated draft that no one has accepted. Like a retired one, it is no part of the project."""
    uses: list[str] = field(default_factory=list)
    """The other files that hydration read: patterns, a JSON Schema, Python."""
    tried: str = ""
    """The version of all those files when hydration was last tried."""
    reads: dict[str, str] = field(default_factory=dict)
    schemas: dict[str, Schema] = field(default_factory=dict)
    error: dict[str, Any] | None = None
    """Why that try failed."""
    artifact: str | None = None
    earlier: list[str] = field(default_factory=list)

    @property
    def failure(self) -> WeirError | None:
        error = self.error
        return WeirError(error["cause"], place=error["place"], fix=error["fix"]) if error else None


@dataclass
class _State:
    format: int
    laid_out: str
    transforms: list[TransformState]


_STATE, _ARTIFACT = StoredFormat(_State, FORMAT), StoredFormat(Artifact, FORMAT)


def portable(workspace: WorkspaceFolder, path: Path) -> str:
    """A path that still holds when the workspace is moved, or weir is installed elsewhere."""
    library = bundled("patterns").resolve()
    path = path.resolve()
    return (
        _SHIPPED + str(path.relative_to(library)) if path.is_relative_to(library) else workspace.shown(path)
    )


def located(workspace: WorkspaceFolder, path: str) -> Path:
    return (
        bundled("patterns") / path.removeprefix(_SHIPPED)
        if path.startswith(_SHIPPED)
        else workspace.root / path
    )


def file_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return "unreadable"


def change_macro_file(model: str) -> str:
    """The file of an artifact that can write only the changed rows of this model."""
    return f"macros/{model}__changes.sql"


def transforms_folder(workspace: WorkspaceFolder) -> Path:
    return workspace.state_dir / "transforms"


class TransformStore:
    def __init__(self, workspace: WorkspaceFolder, engine: Engine | None = None) -> None:
        """Read one engine's transforms: by default, those of the workspace's target."""
        self.workspace, self.engine = workspace, engine or open_warehouse(workspace).engine
        self.folder = workspace.state_dir / self.engine.transforms_folder
        self.specs_dir = workspace.project_dir / "transforms"
        self.as_stored_types = self.engine.dialect.as_stored_types
        self._artifacts: dict[str, Artifact | None] = {}
        self.entries: dict[str, TransformState] = {}
        self.laid_out = ""
        self._read()

    def _read(self) -> None:
        """Load `state.json`. A missing or damaged one only costs a hydration."""
        path, self.entries = self.folder / "state.json", {}
        with contextlib.suppress(OSError, DamagedError):
            state = _STATE.load(path.read_bytes(), path)
            self.entries, self.laid_out = {entry.name: entry for entry in state.transforms}, state.laid_out

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Read the state under a lock, which is held until the block ends."""
        self.workspace.prepare()
        with locked(self.folder / "lock"):
            self._read()
            yield

    def save(self) -> None:
        """Write `state.json`, and delete the artifacts that it does not name."""
        state = _State(FORMAT, self.laid_out, list(self.entries.values()))
        write_atomically(self.folder / "state.json", json.dumps(asdict(state), indent=1))
        kept = {id_ for entry in self.entries.values() for id_ in (entry.artifact, *entry.earlier)}
        for path in self.folder.glob("artifacts/*.json"):
            if path.stem not in kept:
                path.unlink()

    def spec_files(self) -> list[Path]:
        """Every YAML file in transforms/, at any depth, unless it is hidden."""
        found = (path for ending in ("yaml", "yml") for path in self.specs_dir.rglob(f"*.{ending}"))
        return sorted(
            path for path in found if "/." not in f"/{path.relative_to(self.specs_dir)}" and path.is_file()
        )

    def version(self, entry: TransformState) -> str:
        """A hash that changes when the spec, or anything that it uses, is edited."""
        own_patterns = sorted(
            path.parent.name for path in self.workspace.root.glob("patterns/*/*/pattern.py")
        )
        hashes = [file_hash(located(self.workspace, path)) for path in (entry.file, *entry.uses)]
        return digest(COMPILER_VERSION, entry.file, hashes, own_patterns)

    def artifact(self, entry: TransformState) -> Artifact | None:
        """The current artifact, unless it is missing or is not what its name says."""
        id_ = entry.artifact
        if id_ is not None and id_ not in self._artifacts:
            path = self.folder / "artifacts" / f"{id_}.json"
            self._artifacts[id_] = None
            if file_hash(path) == id_:
                self._artifacts[id_] = _ARTIFACT.load(path.read_bytes(), path)
        return self._artifacts.get(id_ or "")

    def make_current(self, entry: TransformState, artifact: Artifact) -> None:
        """Store the artifact. It is current for others once the state is saved."""
        text = json.dumps(asdict(artifact), indent=1)
        id_ = hashlib.sha256(text.encode()).hexdigest()[:16]
        write_atomically(self.folder / "artifacts" / f"{id_}.json", text, durable=True)
        if entry.artifact and entry.artifact != id_:
            entry.earlier = [entry.artifact, *entry.earlier][:KEPT_ARTIFACTS]
        entry.artifact, self._artifacts[id_] = id_, artifact

    def active(self) -> Iterable[TransformState]:
        return [entry for entry in self.entries.values() if entry.stage != "retired" and not entry.pending]


def hydration_state(store: TransformStore, entry: TransformState) -> str:
    """`hydrated`, `edited` since, `failed`, `new`, or `pending` acceptance."""
    if entry.pending:
        return "pending"
    if not entry.tried or (not entry.error and store.artifact(entry) is None):
        return "new"
    if store.version(entry) != entry.tried:
        return "edited"
    return "failed" if entry.error else "hydrated"
