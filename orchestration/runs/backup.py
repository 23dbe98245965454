"""`weir backup`: writes all that cannot be rebuilt as one file. It takes no lock, so a run may be going on."""

import contextlib
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from orchestration.config.yaml import read_dbt_yaml
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.results import Result
from orchestration.engines import backups, journal
from orchestration.engines.backups import SavedTarget
from orchestration.engines.choose import ENGINES, open_warehouse
from orchestration.errors import UsageError, WeirError
from orchestration.lineage import folder as lineage_folder
from orchestration.runs.backup_file import WAREHOUSES, BackupFile, Index, write_file
from orchestration.runs.calls import Progress

SIGNED_FOLDERS = (lineage_folder.REVIEWS, lineage_folder.FIXTURES)
_ALWAYS_LEFT_OUT = [
    "The project and the landing files.",
    "Earlier generations, blocked candidates and previews.",
    "Dagster's runs and logs.",
]


@dataclass
class BackedUpTarget(Result):
    """The generation of one target that a backup holds."""

    target: str
    generation: int
    run_id: str


@dataclass
class Backup(Result):
    """What a backup file holds, and what it does not."""

    path: str
    bytes: int
    targets: list[BackedUpTarget]
    transforms: list[str]
    """The files of transforms' state, as the backup names them."""
    reviews: list[str]
    """The reviews and impact fixtures that are not committed to git."""
    left_out: list[str]
    notices: list[str]


def back_up(workspace: WorkspaceFolder, out: Path, progress: Progress) -> Backup:
    out = out.expanduser().resolve()
    targets, on_servers = backups.local_targets(workspace), backups.kept_elsewhere(workspace)
    transforms, reviews = _transform_files(workspace), _uncommitted_reviews(workspace)
    left_out = [
        f"The target '{name}': its tables, history, ledger and journal are in its catalog on {engine}."
        for name, engine in on_servers.items()
    ]
    for path in dict.fromkeys(filter(None, (backups.own_database(workspace, target) for target in targets))):
        left_out.append(f"The profile's own database, {workspace.shown(path)}, which weir only reads.")
    index = new_index(workspace, [*left_out, *_ALWAYS_LEFT_OUT])
    with contextlib.ExitStack() as stack:
        members = transforms | reviews | published_members(workspace, targets, index, stack)
        is_on_server = _works_on_server(workspace)
        if not (index.targets or reviews or is_on_server):
            raise WeirError(
                "Nothing is published in this workspace, so there is nothing to back up.",
                place=workspace.root,
                fix="Run `weir run`, or `weir restore FILE` if its history has been deleted.",
            )
        _require_replaceable(workspace, out, index.project)
        progress(f"Writing {out.name}")
        write_file(out, index, members)
    notices = []
    if is_on_server:
        notices.append(
            "The current target publishes to a server. Back up that catalog too: its rows are not in this file."
        )
    if _git(out.parent, "rev-parse", "--is-inside-work-tree") == "true\n":
        notices.append(
            "The file is in a git working tree, where `git clean` can delete it. Keep it elsewhere."
        )
    saved = [BackedUpTarget(target.name, target.generation, target.run_id) for target in index.targets]
    return Backup(str(out), out.stat().st_size, saved, [*transforms], [*reviews], index.left_out, notices)


def new_index(workspace: WorkspaceFolder, left_out: list[str]) -> Index:
    return Index(project_name(workspace), journal.now(), [], left_out, workspace.last_run[0])


def published_members(
    workspace: WorkspaceFolder, targets: list[SavedTarget], index: Index, stack: contextlib.ExitStack
) -> dict[str, bytes | BinaryIO]:
    """Open each target's published files for as long as the stack lasts, and list the target in the index."""
    members: dict[str, bytes | BinaryIO] = {}
    for target in targets:
        saved, files = stack.enter_context(backups.published_files(workspace, target))
        index.targets += [saved] if files else []
        members |= {f"{WAREHOUSES}/{target.label}/{name}": content for name, content in files.items()}
    return members


def project_name(workspace: WorkspaceFolder) -> str:
    return str(read_dbt_yaml(workspace.project_dir / "dbt_project.yml", workspace).get("name") or "")


def _works_on_server(workspace: WorkspaceFolder) -> bool:
    """Whether the target that commands work on keeps its generations in a catalog. The server is not asked."""
    try:
        engine = open_warehouse(workspace).engine
    except WeirError:
        engine = ENGINES[workspace.last_run[1]]
    return engine.capabilities.is_shared


def _require_replaceable(workspace: WorkspaceFolder, out: Path, project: str) -> None:
    """Replace only an earlier backup of the history that is here. Any other file may be the only copy of something."""
    if out.is_dir():
        raise UsageError("This is a folder.", place=out, fix=f"Name a file, such as {out / 'weir.zip'}.")
    if out.is_relative_to(workspace.state_dir.resolve()):
        raise UsageError("A backup in .weir would be lost with it.", place=out, fix="Name a file elsewhere.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not out.exists() or (out.is_file() and not out.stat().st_size):
        return
    fix = "Choose another name, or delete that file first."
    try:
        with BackupFile.open(out) as earlier:
            index = earlier.index
    except WeirError:
        raise UsageError(
            "A file is there, and is no backup that weir can read.", place=out, fix=fix
        ) from None
    if index.project != project or {t.run_id for t in index.targets} - backups.known_runs(workspace):
        cause = "A backup is there, and it holds a history that this workspace does not have."
        raise UsageError(cause, place=out, fix=f"{fix} `weir restore` brings that history back.")


def _transform_files(workspace: WorkspaceFolder) -> dict[str, bytes | BinaryIO]:
    """Read each state before the artifacts that it names, which are written before it and never change."""
    files: dict[str, bytes | BinaryIO] = {}
    for engine in ENGINES.values():
        for pattern in ("state.json", "artifacts/*.json"):
            for path in sorted((workspace.state_dir / engine.transforms_folder).glob(pattern)):
                with contextlib.suppress(FileNotFoundError):
                    files[path.relative_to(workspace.state_dir).as_posix()] = path.read_bytes()
    return files


def _uncommitted_reviews(workspace: WorkspaceFolder) -> dict[str, bytes | BinaryIO]:
    """Leave out what git has, so that a restore cannot bring back a review that a later commit withdrew."""
    folder = lineage_folder.folder(workspace)
    paths = [p for p in lineage_folder.files(workspace) if p.relative_to(folder).parts[0] in SIGNED_FOLDERS]
    if not paths:
        return {}
    committed = _git(folder, "ls-tree", "-rz", "--name-only", "HEAD")
    changed = _git(folder, "diff", "-z", "--name-only", "--no-renames", "--relative", "HEAD")
    in_git = set() if changed is None else set((committed or "").split("\0")) - set(changed.split("\0"))
    return {
        path.relative_to(workspace.project_dir).as_posix(): path.read_bytes()
        for path in paths
        if path.relative_to(folder).as_posix() not in in_git
    }


def _git(folder: Path, *arguments: str) -> str | None:
    """Return git's output, or None if there is no git, no repository or no commit."""
    try:
        command = ["git", "--no-optional-locks", *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        return None
    return done.stdout.decode(errors="surrogateescape") if done.returncode == 0 else None
