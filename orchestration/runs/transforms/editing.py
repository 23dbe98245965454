"""Reads and writes a transform's spec for a program, which must not overwrite an edit that it has not seen."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestration.config.text_files import MAX_BYTES, read_text
from orchestration.config.yaml import dump_yaml, parse_yaml, with_key
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.results import Result
from orchestration.core.storage import write_atomically
from orchestration.errors import ConflictError, UsageError, WeirError
from orchestration.runs.transforms.lifecycle import editing, find, survey
from orchestration.transforms.acceptance import is_pending
from orchestration.transforms.hydration.discovery import MAX_NAME, name_of
from orchestration.transforms.hydration.store import file_hash

Spec = str | Mapping[str, Any]


@dataclass
class SpecFile(Result):
    """A transform's spec, as its file now is."""

    name: str
    file: str
    version: str
    """It changes with any edit of the file."""
    text: str | None
    """None if the file cannot be read."""
    spec: dict[str, Any] | None
    """None if the text is not a YAML mapping."""


def read_spec(workspace: WorkspaceFolder, name: str) -> SpecFile:
    entry = find(survey(workspace), name)
    # The version is taken first, so that an edit meanwhile makes it stale.
    found = SpecFile(name, entry.file, entry.seen, None, None)
    with contextlib.suppress(WeirError):
        found.text = read_text(workspace.root / entry.file, entry.file)
        data, _ = parse_yaml(found.text, entry.file)
        found.spec = data if isinstance(data, dict) else None
    return found


def create(workspace: WorkspaceFolder, spec: Spec, name: str | None, *, confined: bool) -> SpecFile:
    text = _as_yaml(spec)
    data, _ = parse_yaml(text, "spec")
    name = name or (data.get("name") if isinstance(data, dict) else None)
    if not isinstance(name, str) or not re.fullmatch(rf"[a-z][a-z0-9_]{{0,{MAX_NAME - 1}}}", name):
        fix = (
            f"Give a `name` of up to {MAX_NAME} lower-case letters, digits and _, which starts with a letter."
        )
        raise UsageError("A new transform needs a valid name.", place="name", fix=fix)
    with editing(workspace):
        store = survey(workspace)
        path = store.specs_dir / f"{name}.yaml"
        if name in store.entries or path.exists() or path.is_symlink():
            file = store.entries[name].file if name in store.entries else workspace.shown(path)
            raise ConflictError(
                f"{name} already exists.", place=file, fix="Update it, or choose another name."
            )
        _refuse_name_of_model(workspace, name)
        _save(workspace, path, name, "draft", text, confined)
    return read_spec(workspace, name)


def _refuse_name_of_model(workspace: WorkspaceFolder, name: str) -> None:
    """dbt can't read a project in which two models have one name, so such a spec would stop every run."""
    from orchestration.project.shadow import Shadow

    try:
        layout = Shadow(workspace, {}, "transforms")
    except WeirError:
        return  # Its folders depend on a variable, or it is broken. Hydration will say which.
    for key, endings in (("model-paths", (".sql", ".py")), ("seed-paths", (".csv",))):
        for file in (file for folder in layout.folders(key) for file in folder.rglob(f"{name}*")):
            if file.suffix in endings and file.stem in (name, f"{name}_quarantine"):
                raise ConflictError(
                    f"The project already has a table named {file.stem}.",
                    place=workspace.shown(file),
                    fix="Choose another name.",
                )


def update(workspace: WorkspaceFolder, name: str, spec: Spec, version: str, *, confined: bool) -> SpecFile:
    with editing(workspace):
        entry = find(survey(workspace), name)
        if file_hash(workspace.root / entry.file) != version:
            raise ConflictError(
                f"{name} has changed since the version {version} was read.",
                place=entry.file,
                fix="Read it again, and make your edit to that.",
            )
        text = _as_yaml(spec)
        if (
            entry.pending
            and isinstance(data := parse_yaml(text, entry.file)[0], dict)
            and not is_pending(data)
        ):
            fix = "Keep its `generated` key, add no `acceptance`, and accept it afterwards."
            raise WeirError("An edit cannot accept a generated draft.", place=entry.file, fix=fix)
        _save(workspace, workspace.root / entry.file, name, entry.stage, text, confined)
    return read_spec(workspace, name)


def _save(workspace: WorkspaceFolder, path: Path, name: str, stage: str, text: str, confined: bool) -> None:
    """Write a spec that is valid, and that leaves the transform's name and stage as they are."""
    from orchestration.transforms.confinement import Allowed, require_confined
    from orchestration.transforms.library.catalog import Catalog
    from orchestration.transforms.spec.load import from_document

    shown, catalog = workspace.shown(path), Catalog(workspace.root)
    if len(text.encode(errors="surrogatepass")) > MAX_BYTES:
        raise UsageError(f"The spec is larger than {MAX_BYTES:,} bytes.", place=shown, fix="Make it shorter.")
    data, place = parse_yaml(text, shown)
    if confined:
        allowed = Allowed(root=workspace.root, python="library", own_patterns=True)
        require_confined(data, place, path, catalog, allowed)
    else:
        from_document(data, place, path, catalog)
    if (named := name_of(data, path)) != name:
        raise (place / "name").error(
            f"The spec would be named {named}, and not {name}.", f"Set `name: {name}`."
        )
    if (data.get("stage") or stage) != stage:
        fix = f"Leave `stage` as {stage}, and then promote or retire the transform."
        raise (place / "stage").error("An edit cannot change a transform's stage.", fix)
    if stage != (data.get("stage") or "draft"):
        text = with_key(text, shown, "stage", stage)
    write_atomically(path.resolve(), text, durable=True)


def _as_yaml(spec: Spec) -> str:
    """JSON that is given as text is written as YAML too, as `promote` edits a spec line by line."""
    if not isinstance(spec, str):
        return dump_yaml(dict(spec))
    data, place = parse_yaml(spec, "spec")
    return dump_yaml(data) if isinstance(data, dict) and place.node.flow_style else spec
