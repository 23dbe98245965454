"""Reads lineage's settings, and words each mistake in them."""

import re
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.project import Node
from orchestration.core.stored import require_format
from orchestration.errors import WeirError, did_you_mean
from orchestration.lineage.folder import FIXTURES, POLICY, REVIEWS, files, folder
from orchestration.lineage.settings import (
    FORMAT,
    Audience,
    Declared,
    Fixture,
    Governance,
    Policy,
    Release,
    Review,
    SmallGroups,
    Spec,
    TableSettings,
)
from orchestration.project.profile import read_yaml


def read_governance(workspace: WorkspaceFolder) -> Governance:
    found = Governance()
    for path in files(workspace):
        part = path.relative_to(folder(workspace)).parts[0]
        if part == FIXTURES:
            name = "impact_" + re.sub(r"[^A-Za-z0-9]+", "_", path.stem)
            if name in found.fixtures:
                cause = f"Two fixtures would both be the check {name}."
                raise WeirError(cause, place=workspace.shown(path), fix="Rename one of the files.")
            found.fixtures[name] = fixture = _read(Fixture, path, workspace)
            if not fixture.reaches and not fixture.does_not_reach:
                fix = "Give it `reaches` or `does_not_reach`."
                raise WeirError("This fixture expects nothing.", place=workspace.shown(path), fix=fix)
        elif part == REVIEWS:
            found.reviews.append(_read(Review, path, workspace))
        elif Path(part).stem == POLICY:
            found.policy = _read(Policy, path, workspace)
        else:
            raise WeirError(
                "weir does not know what this file is for.",
                place=workspace.shown(path),
                fix=f"The folder holds {POLICY}.yml, {FIXTURES}/ and {REVIEWS}/. Rename or move it.",
            )
    return found


def table_settings(node: Node) -> TableSettings:
    given = {
        key: node.settings[key] for key in ("classification", "release", "lineage") if key in node.settings
    }
    columns = {}
    for name, column in node.columns.items():
        settings = (column.get("meta") or {}).get("weir")
        if settings is None:
            continue
        where = f"meta.weir of {node.name}.{name}"
        if not isinstance(settings, dict):
            fix = "Write, for example, `weir: {classification: restricted}`."
            raise WeirError(f"{where} is not a mapping.", place=node.path, fix=fix)
        if "classification" in settings:
            own = {"classification": settings["classification"]}
            columns[name.strip().strip('"')] = _validated(TableSettings, own, where, node.path).classification
    return _validated(TableSettings, given | {"columns": columns}, f"meta.weir of {node.name}", node.path)


S = TypeVar("S", bound=Spec)


def _read(kind: type[S], path: Path, workspace: WorkspaceFolder) -> S:
    is_empty = all(line.lstrip()[:1] in (b"", b"#") for line in path.read_bytes().splitlines())
    content, place = {} if is_empty else read_yaml(path, workspace), workspace.shown(path)
    if isinstance(content.get("version"), int):
        require_format(content["version"], FORMAT, place)
    return _validated(kind, content, f"This {kind.__name__.lower()} is not valid", place)


def _validated(kind: type[S], content: dict[str, Any], what: str, place: str) -> S:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        known = {f.alias or name for spec in _specs(kind) for name, f in spec.model_fields.items()}
        raise WeirError(
            f"{what}: unknown key '{key}'.", place=place, fix=did_you_mean(str(problem["loc"][-1]), known)
        )
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "model_type":
        message = "it should be a mapping"
    elif problem["type"].startswith("date"):
        message = "write it as 2026-07-14"
    cause = f"'{key}' is missing" if problem["type"] == "missing" else f"{key}: {message}"
    raise WeirError(
        f"{what}: {cause}.",
        place=place,
        fix="Correct it; docs/lineage.md and docs/release.md list every key.",
    )


def _specs(kind: type[Spec]) -> list[type[Spec]]:
    nested: dict[type[Spec], list[type[Spec]]] = {
        Policy: [Audience],
        TableSettings: [Release, SmallGroups, Declared],
    }
    return [kind, *nested.get(kind, [])]
