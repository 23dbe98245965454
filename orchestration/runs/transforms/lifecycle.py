"""A transform's life: hydrate it, promote it, retire it, run it, delete it."""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence

from orchestration.config.text_files import read_text
from orchestration.config.yaml import parse_yaml, with_key
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.locks import is_locked, locked
from orchestration.errors import ConflictError, NotFoundError, WeirError, did_you_mean
from orchestration.runs.session import Session
from orchestration.runs.transforms.hydration import refresh
from orchestration.transforms.acceptance import not_accepted
from orchestration.transforms.hydration.discovery import discover
from orchestration.transforms.hydration.store import (
    Artifact,
    TransformState,
    TransformStore,
    hydration_state,
    transforms_folder,
)


def survey(workspace: WorkspaceFolder) -> TransformStore:
    """Read the transforms as their files are now. Nothing is hydrated or saved."""
    store = TransformStore(workspace)
    discover(store)
    return store


def find(store: TransformStore, name: str) -> TransformState:
    if name not in store.entries:
        place = store.workspace.shown(store.specs_dir)
        raise NotFoundError(
            f"There is no transform '{name}'.", place=place, fix=did_you_mean(name, store.entries)
        )
    return store.entries[name]


def is_scheduled(entry: TransformState, artifact: Artifact | None) -> bool:
    return (
        entry.stage == "ready"
        and not entry.pending
        and artifact is not None
        and artifact.schedule is not None
    )


def hydrate(session: Session, names: Sequence[str]) -> tuple[TransformStore, list[TransformState]]:
    """Hydrate these transforms, or all that are not retired. Each failure is in its entry."""
    store = survey(session.workspace)
    chosen = [_buildable(find(store, name)).name for name in names] or [
        entry.name for entry in store.active()
    ]
    store = refresh(session, edits=False, names=chosen)
    return store, [store.entries[name] for name in chosen]


def promote(session: Session, name: str) -> TransformState:
    """Make a draft, or a retired transform, ready. Its spec must hydrate as it stands, and be reviewed."""
    from orchestration.transforms.review import require_reviewed

    entry = _not_pending(find(survey(session.workspace), name))
    with _staged(session.workspace, entry, "ready"):
        try:
            _, [entry] = hydrate(session, [name])
            if failure := entry.failure:
                raise failure
        except WeirError as error:
            raise WeirError(
                f"{name} stays as it was. {error.cause}", place=error.place, fix=error.fix
            ) from None
        text = read_text(session.workspace.root / entry.file, entry.file)
        require_reviewed(name, *parse_yaml(text, entry.file))
    return entry


def retire(session: Session, name: str) -> TransformState:
    """Stop building a transform. Its spec and its table stay."""
    entry = find(survey(session.workspace), name)
    refuse_if_read(session, entry, "retired")
    with _staged(session.workspace, entry, "retired"):
        return refresh(session, edits=False).entries[name]


def remove_spec(session: Session, entry: TransformState) -> str:
    """Take the spec out of the project. Returns where a copy of it is."""
    workspace = session.workspace
    spec = workspace.root / entry.file
    kept = transforms_folder(workspace) / "deleted" / f"{entry.name}.{entry.seen[:8]}.yaml"
    kept.parent.mkdir(parents=True, exist_ok=True)
    with editing(workspace):
        kept.write_bytes(spec.read_bytes())
        spec.unlink()
    refresh(session, edits=False)
    return workspace.shown(kept)


def refuse_if_read(session: Session, entry: TransformState, action: str) -> None:
    project, store = session.project, survey(session.workspace)
    owners = {name: node.settings.get("transform", name) for name, node in project.nodes.items()}
    own = {entry.name} | {name for name, owner in owners.items() if owner == entry.name}
    readers = {owners[child] for name in own for child in project.children.get(name, [])}
    readers |= {f"the exposure {item.name}" for item in project.exposures if own & set(item.parents)}
    readers |= {f"the check {c.name}" for c in project.checks if c.model not in own and own & set(c.parents)}
    readers |= {
        other.name for other in store.active() if own & {*other.reads.values(), *_written_reads(store, other)}
    }
    if others := sorted(readers - {entry.name}):
        raise WeirError(
            f"{entry.name} can't be {action}, because it is read by {', '.join(others)}.",
            place=entry.file,
            fix="Change, retire or delete those first.",
        )


def _written_reads(store: TransformStore, entry: TransformState) -> list[str]:
    """List the tables that an edited spec reads, though it is not hydrated yet."""
    from orchestration.transforms.library.catalog import Catalog
    from orchestration.transforms.spec.load import load

    with contextlib.suppress(WeirError):
        if hydration_state(store, entry) != "hydrated":
            transform = load(store.workspace.root / entry.file, Catalog(store.workspace.root))
            return [read.table for read in transform.reads.values()]
    return []


def runnable(session: Session, name: str) -> tuple[TransformState, Artifact | None]:
    """Hydrate a transform's edits for a run. It has no artifact yet if its inputs must first be built."""
    _buildable(find(survey(session.workspace), name))
    store = refresh(session, edits=True)
    entry = store.entries[name]
    artifact = store.artifact(entry)
    if artifact is None and not (entry.creates_table and entry.reads) and (failure := entry.failure):
        raise failure
    return entry, artifact


def is_claimed(workspace: WorkspaceFolder, name: str) -> bool:
    return is_locked(transforms_folder(workspace) / "running" / f"{name}.lock")


def claimed(workspace: WorkspaceFolder, name: str) -> contextlib.AbstractContextManager[None]:
    """Refuse to run a transform twice at once. The lock dies with its process, so it never blocks a retry."""

    return locked(transforms_folder(workspace) / "running" / f"{name}.lock", lambda: _refuse_second_run(name))


def _refuse_second_run(name: str) -> None:
    fix = f"Wait for it to end. `weir transform logs {name}` shows how far it is."
    raise ConflictError(f"{name} is already running.", fix=fix) from None


def require_startable(workspace: WorkspaceFolder, name: str) -> TransformState:
    """Refuse at once what a run of the transform would refuse when its turn came."""
    entry = _buildable(find(survey(workspace), name))
    if is_claimed(workspace, name):
        _refuse_second_run(name)
    return entry


def editing(workspace: WorkspaceFolder) -> contextlib.AbstractContextManager[None]:
    """Hold this while a spec's file is read and written again."""
    workspace.prepare()
    return locked(transforms_folder(workspace) / "editing.lock")


def _not_pending(entry: TransformState) -> TransformState:
    if entry.pending:
        raise not_accepted(entry.name, entry.file)
    return entry


def _buildable(entry: TransformState) -> TransformState:
    if entry.stage == "retired":
        fix = f"Bring it back with `weir transform promote {entry.name}`."
        raise ConflictError(f"{entry.name} is retired.", place=entry.file, fix=fix)
    return _not_pending(entry)


def _staged(
    workspace: WorkspaceFolder, entry: TransformState, stage: str
) -> contextlib.AbstractContextManager[None]:
    """Write the stage into the spec, changing no other line."""
    return rewritten(workspace, entry, lambda text: with_key(text, entry.file, "stage", stage))


@contextlib.contextmanager
def rewritten(
    workspace: WorkspaceFolder, entry: TransformState, edit: Callable[[str], str]
) -> Iterator[None]:
    """Edit a spec's text, in its own encoding. If the block fails, the spec is as it was."""
    path = workspace.root / entry.file
    with editing(workspace):
        text, before = read_text(path, entry.file), path.read_bytes()
        edited = edit(text)
        path.write_bytes(edited.encode(json.detect_encoding(before)))
        try:
            yield
        except BaseException:
            path.write_bytes(before)
            raise
