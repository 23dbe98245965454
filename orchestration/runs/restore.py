"""`weir restore`: publishes what a backup holds, and keeps what was there.

Each step is a commit of its own that can be made again, so a restore that was killed is finished by another.
"""

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from orchestration.core.cancelling import last_chance_to_cancel
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.locks import locked
from orchestration.core.request import RunRequest
from orchestration.core.results import Result
from orchestration.core.storage import write_atomically
from orchestration.core.stored import DamagedError
from orchestration.engines.backups import TargetRestore
from orchestration.engines.choose import ENGINES, open_warehouse, remember_target
from orchestration.errors import WeirError
from orchestration.runs.artifacts import link_published
from orchestration.runs.backup import SIGNED_FOLDERS, new_index, project_name, published_members
from orchestration.runs.backup_file import LINEAGE, WAREHOUSES, BackupFile, write_file
from orchestration.runs.calls import Progress
from orchestration.runs.dagster_sync.remote import RemoteHost
from orchestration.runs.exports import write_exports
from orchestration.runs.host import Host
from orchestration.runs.resolve import state_after
from orchestration.runs.result import RunResult
from orchestration.runs.run import begin
from orchestration.runs.session import Session
from orchestration.transforms.hydration.store import TransformStore


@dataclass
class RestoredTarget(Result):
    """What a restore did to one target."""

    target: str
    outcome: str
    """`restored`, or `unchanged` if the backup's generation was published already."""
    generation: int
    """Its number here, which is higher than in the backup if that was taken."""
    warehouse: str
    replaced: int | None = None
    """The generation that was published before. `weir rollback` goes back to it."""
    replaced_backup: str | None = None
    """A backup of that generation, which pruning leaves alone."""


@dataclass
class Restore(Result):
    """What came of a restore."""

    path: str
    created_at: str
    """When the backup was taken."""
    left_out: list[str]
    """What the backup does not hold."""
    targets: list[RestoredTarget] = field(default_factory=list)
    transforms: list[str] = field(default_factory=list)
    """Those whose state came from the backup."""
    reviews: list[str] = field(default_factory=list)
    """The files that were missing."""
    notices: list[str] = field(default_factory=list)


def recorded_restore(workspace: WorkspaceFolder, path: Path, progress: Progress) -> Restore:
    with RemoteHost(workspace, progress, job="restore") as host:
        return restore(workspace, path, host)


def restore(workspace: WorkspaceFolder, path: Path, host: Host | None = None) -> Restore:
    """With a `host`, it is recorded as a run."""
    progress = (host or Host()).progress
    with BackupFile.open(path.expanduser().absolute()) as backup:
        progress(f"Verifying {path.name}")
        backup.verify()
        _require_own_project(workspace, backup)
        index = backup.index
        result = Restore(str(backup.path), index.created_at, index.left_out)
        with _unpacked(workspace, backup, progress) as staged, contextlib.ExitStack() as writers:
            stores = _verified_transforms(staged, backup)
            reviews = _verified_reviews(workspace, staged, backup)
            targets = _verified_targets(workspace, staged, backup)
            is_fresh = workspace.last_run[0] is None and not any(t.warehouse.kept() for t in targets)
            for target in targets:
                writers.enter_context(target.warehouse.writing(lambda: progress("Waiting for another run")))
            last_chance_to_cancel()
            # Everything that is about to be replaced is saved before anything is.
            result.targets = [_plan(workspace, target, result.notices) for target in targets]
            for store in stores:
                result.transforms += _restore_transforms(workspace, store)
            _restore_reviews(workspace, reviews, result)
            request = RunRequest()
            for target, done in zip(targets, result.targets, strict=True):
                _restore_target(workspace, target, done, request.run_id, progress)
                result.notices += target.warehouse.notices
            result.notices += [_unreachable(target) for target in targets if not target.is_reachable()]
            if is_fresh and index.last_target:
                # The profile may have lost that target since.
                with contextlib.suppress(WeirError):
                    remember_target(workspace, open_warehouse(replace(workspace, target=index.last_target)))
            result.notices += _announce(workspace, targets, result, request, host)
    return result


def _require_own_project(workspace: WorkspaceFolder, backup: BackupFile) -> None:
    if (theirs := backup.index.project) != (ours := project_name(workspace)):
        raise WeirError(
            f"This is a backup of the project '{theirs}', and the workspace's project is '{ours}'.",
            place=backup.path,
            fix="Restore it in that project. If this is that project renamed, give it the old `name` while you do.",
        )


@contextlib.contextmanager
def _unpacked(
    workspace: WorkspaceFolder, backup: BackupFile, progress: Progress
) -> Iterator[WorkspaceFolder]:
    """Unpack it in the cache, as the state folder of a workspace of its own."""
    workspace.prepare()
    root = workspace.cache_dir / "restore"
    with locked(root.with_suffix(".lock"), lambda: progress("Waiting for another restore")):
        shutil.rmtree(root, ignore_errors=True)
        if (needed := sum(backup.index.files.values())) > shutil.disk_usage(workspace.cache_dir).free:
            raise WeirError(
                f"The disk has no room for the backup's {needed:,} bytes.",
                place=workspace.state_dir,
                fix="Free that much, and restore again. Nothing was changed.",
            )
        try:
            staged = WorkspaceFolder(root, root)
            backup.unpack(staged.state_dir)
            yield staged
        finally:
            shutil.rmtree(root, ignore_errors=True)


def _verified_targets(
    workspace: WorkspaceFolder, staged: WorkspaceFolder, backup: BackupFile
) -> list[TargetRestore]:
    """The one that had `warehouse.duckdb` comes first, so that it has that link again."""
    saved = sorted(backup.index.targets, key=lambda target: not target.has_main_link)
    try:
        return [TargetRestore(workspace, t, staged.state_dir / WAREHOUSES / t.label, saved) for t in saved]
    except DamagedError as error:
        raise backup.damaged(error) from None


def _verified_transforms(staged: WorkspaceFolder, backup: BackupFile) -> list[TransformStore]:
    """An artifact names the files that a later run lays out, so those are members too."""
    stores = [TransformStore(staged, engine) for engine in ENGINES.values()]
    for store in stores:
        for entry in store.entries.values():
            try:
                artifact = store.artifact(entry)
            except DamagedError as error:
                raise backup.damaged(error) from None
            models = [entry.name, *(artifact.models if artifact else ())]
            for name in (*(artifact.files if artifact else ()), *(f"models/{model}" for model in models)):
                if not (store.folder / name).resolve().is_relative_to(store.folder.resolve()):
                    raise backup.escaping(name)
    return [store for store in stores if store.entries]


def _verified_reviews(
    workspace: WorkspaceFolder, staged: WorkspaceFolder, backup: BackupFile
) -> dict[str, bytes]:
    reviews = {}
    for name in (name for name in backup.index.files if name.startswith(f"{LINEAGE}/")):
        is_signed = name.split("/")[1] in SIGNED_FOLDERS and name.lower().endswith((".yml", ".yaml"))
        # A link in the workspace could lead out of it.
        if not is_signed or not (workspace.project_dir / name).resolve().is_relative_to(
            workspace.project_dir.resolve()
        ):
            raise backup.escaping(name)
        reviews[name] = (staged.state_dir / name).read_bytes()
    return reviews


def _plan(workspace: WorkspaceFolder, target: TargetRestore, notices: list[str]) -> RestoredTarget:
    """Decide whether a target changes, and back up the generation that it would replace."""
    done, current = RestoredTarget(target.saved.name, "restored", 0, ""), target.warehouse.published()
    if target.is_in_place():
        return replace(done, outcome="unchanged")
    if current is None:
        return done
    done.replaced, index = current.number, new_index(workspace, ["All but the generation of one target."])
    with contextlib.ExitStack() as stack:
        try:
            members = published_members(workspace, [target.here], index, stack)
        except (WeirError, FileNotFoundError):
            notices.append(
                f"Generation {current.number} of '{done.target}' cannot be read, so it has no backup of its own. "
                "Its files stay until it is pruned."
            )
            return done
        [saved] = index.targets
        path = workspace.state_dir / "replaced" / f"{saved.label}-{saved.generation}-{saved.run_id[:8]}.zip"
        path.parent.mkdir(exist_ok=True)
        write_file(path, index, members)
    return replace(done, replaced_backup=workspace.shown(path))


def _restore_target(
    workspace: WorkspaceFolder, target: TargetRestore, done: RestoredTarget, run_id: str, progress: Progress
) -> None:
    if done.outcome == "unchanged":
        done.generation = target.complete(run_id)
    else:
        progress(f"Restoring {done.target}")
        done.generation = target.publish(run_id, done.replaced)
    done.warehouse = workspace.shown(target.warehouse.file)
    link_published(workspace, target.warehouse)


def _restore_transforms(workspace: WorkspaceFolder, saved: TransformStore) -> list[str]:
    """Take the state of each transform that has no artifact here. The next command lays out its files."""
    store = TransformStore(workspace, saved.engine)
    with store.changing():
        taken = [
            entry
            for name, entry in saved.entries.items()
            if name not in store.entries
            or (saved.artifact(entry) and not store.artifact(store.entries[name]))
        ]
        wanted = {id_ for entry in taken for id_ in (entry.artifact, *entry.earlier)}
        for path in saved.folder.glob("artifacts/*.json"):
            if path.stem in wanted:
                write_atomically(store.folder / "artifacts" / path.name, path.read_bytes(), durable=True)
        if taken:
            store.entries |= {entry.name: entry for entry in taken}
            store.laid_out = ""
            store.save()
    return [entry.name for entry in taken]


def _restore_reviews(workspace: WorkspaceFolder, reviews: dict[str, bytes], result: Restore) -> None:
    for name, content in reviews.items():
        path = workspace.project_dir / name
        if not path.exists():
            write_atomically(path, content, durable=True)
            result.reviews.append(workspace.shown(path))
        elif path.is_dir() or path.read_bytes() != content:
            result.notices.append(
                f"{workspace.shown(path)} differs from the backup's, and is left as it is. "
                f"The backup is a zip file, and has its own at {name}."
            )


def _unreachable(target: TargetRestore) -> str:
    saved = target.saved
    chosen = f" with the database {saved.variant}" if saved.variant else ""
    return (
        f"The profile has no target '{saved.name}'{chosen} today. Its generation is used once there is one."
    )


def _announce(
    workspace: WorkspaceFolder,
    targets: list[TargetRestore],
    done: Restore,
    request: RunRequest,
    host: Host | None,
) -> list[str]:
    """As after a rollback, bring external models' files and Dagster in line with the target that commands use."""
    changed = {
        t.warehouse.file for t, d in zip(targets, done.targets, strict=True) if d.outcome == "restored"
    }
    try:
        session = Session(WorkspaceFolder.open(workspace.root, workspace.target), host=host)
        if session.warehouse.file not in changed:
            return []
        ledger = session.warehouse.require_published().ledger
    except WeirError:
        # The profile is broken, and the first run after it is fixed does this.
        return []
    result = RunResult("published", request.run_id, ledger.generation, checks=ledger.checks, ledger=ledger)
    result.rolled_back = True
    result.notices += write_exports(session)
    if host:
        begin(session, request)
        with contextlib.suppress(WeirError, OSError):
            result.state = state_after(Session.as_published(session.workspace, host, request.run_id), result)
        host.finish(result)
    return result.notices
