"""Reads lineage's settings: the project's `lineage` folder, and each table's `meta.weir`."""

import re
from pathlib import Path

from orchestration.config.settings import ModelSettings
from orchestration.config.text_files import read_text
from orchestration.config.validation import M, validate
from orchestration.config.yaml import parse_yaml
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.project import Node
from orchestration.core.stored import require_format
from orchestration.errors import WeirError
from orchestration.lineage.folder import FIXTURES, POLICY, REVIEWS, files, folder
from orchestration.lineage.settings import FORMAT, Fixture, Governance, Policy, Review, TableSettings
from orchestration.project.describe_settings import column_classifications, validated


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
        key: value for key, value in node.settings.items() if key in ("classification", "release", "lineage")
    }
    own = validated(ModelSettings, given, node.name, node.path)
    return TableSettings(**{key: getattr(own, key) for key in given}, columns=column_classifications(node))


def _read(kind: type[M], path: Path, workspace: WorkspaceFolder) -> M:
    shown = workspace.shown(path)
    # A review's hash may look like a number. pydantic reads the fields that are numbers.
    content, place = parse_yaml(read_text(path, shown), shown, numbers=False)
    if isinstance(content, dict) and str(content.get("version")).isdecimal():
        require_format(int(content["version"]), FORMAT, shown)
    return validate(kind, {} if content is None else content, place, f"This {kind.__name__.lower()}")
