"""Adds the files that a draft needs to a workspace: an uploaded target, and a landing table for an input file."""

import re
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from orchestration.config.yaml import Place, dump_yaml
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.results import Result
from orchestration.core.storage import write_atomically
from orchestration.errors import ConflictError, UsageError, WeirError
from orchestration.landing.files import is_ignored, kind_of
from orchestration.runs.session import Session
from orchestration.runs.transforms.lifecycle import editing
from orchestration.runs.transforms.suggest.inputs import as_identifier
from orchestration.runs.transforms.suggest.workspace_files import WorkspaceFiles
from orchestration.transforms.confinement.paths import require_inside
from orchestration.transforms.confinement.spec import refuse_jinja
from orchestration.transforms.files import reader_settings
from orchestration.transforms.spec.load import stem

_UPLOADS = "uploads"
_PLAIN_NAME = re.compile(r"\w[\w .,()+-]*")
_LONGEST_NAME_BYTES = 200


@dataclass
class UploadedFile(Result):
    """A file that has been saved in `uploads/`."""

    path: str


@dataclass
class LandedFile(Result):
    """A file of a seed or of a landing table, which a transform can therefore read."""

    path: str
    table: str
    written: list[str]
    """The copy of the file and the source's declaration, unless it was a table's file already."""


def upload(workspace: WorkspaceFolder, name: str, content: bytes, *, replace: bool) -> UploadedFile:
    if not _PLAIN_NAME.fullmatch(name) or is_ignored(name) or len(name.encode()) > _LONGEST_NAME_BYTES:
        fix = "Use letters, digits, spaces, - and _, with no folder, as in weather.schema.json."
        raise UsageError("This is not a name that an upload can have.", place="name", fix=fix)
    path = workspace.root / _UPLOADS / name
    shown = workspace.shown(path)
    if path.suffix.lower() not in (".yaml", ".yml"):
        kind_of(Path(name))
    if not content.strip():
        raise UsageError("The file is empty.", place=name, fix="Check that it is the right file.")
    require_inside(path, workspace.root, Place(shown))
    with editing(workspace):
        if path.exists() and not replace and path.read_bytes() != content:
            fix = (
                "Give this one another name, or replace that one, which changes each transform that uses it."
            )
            raise ConflictError("Another file has this name.", place=shown, fix=fix)
        write_atomically(path, content, durable=True)
    return UploadedFile(shown)


def land(session: Session, file: str, read: Sequence[str]) -> LandedFile:
    """If the project does not load with the new source, nothing is left of it."""
    workspace, files = session.workspace, WorkspaceFiles(session)
    files.require_readable(path := workspace.root / file)
    if not path.is_file():
        raise WeirError("There is no such file.", place=file, fix="Give one file of the workspace.")
    if table := files.table_of(path):
        return LandedFile(file, table, [])
    kind_of(Path(file))
    name, settings = as_identifier(stem(path)), reader_settings(read)
    refuse_jinja(settings, Place("read"))
    copy = workspace.landing_dir / name / path.name
    declaration = files.layout.folders("model-paths")[0] / f"landing_{name}.yml"
    landed = LandedFile(
        workspace.shown(copy), f"landing.{name}", list(map(workspace.shown, (copy, declaration)))
    )
    for each in (copy, declaration):
        require_inside(each, workspace.root, Place(workspace.shown(each)))
    source = {"name": name} | ({"config": {"meta": {"weir": settings}}} if settings else {})
    with editing(workspace), ExitStack() as undo:
        if landed.table in session.project.nodes or copy.parent.exists() or declaration.exists():
            fix = f"Choose a file of that table as the input, or rename {file}."
            raise ConflictError(f"{landed.table} already exists.", place=file, fix=fix)
        copy.parent.mkdir(parents=True)
        undo.callback(_remove, copy, declaration)
        shutil.copyfile(path, copy)
        write_atomically(
            declaration, dump_yaml({"version": 2, "sources": [{"name": "landing", "tables": [source]}]})
        )
        if landed.table not in session.new_loader().project.nodes:
            fix = "Check the project's model-paths and .dbtignore."
            raise WeirError("dbt does not read this file.", place=landed.written[1], fix=fix)
        undo.pop_all()
    return landed


def _remove(copy: Path, declaration: Path) -> None:
    for file in (copy, declaration):
        file.unlink(missing_ok=True)
    with suppress(OSError):
        copy.parent.rmdir()
