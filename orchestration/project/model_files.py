"""A project's model files, ephemeral ones included, and its unit tests' subjects. `Project` has only tables."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from orchestration.core.project import Project

if TYPE_CHECKING:
    from orchestration.project.runner import Dbt


@dataclass
class ModelFile:
    name: str
    unique_id: str
    path: str
    template: str
    """The text of its file."""
    identifier: str
    language: str
    package: str | None
    """None for the project's own."""
    is_ephemeral: bool
    tables: list[str] = field(default_factory=list)
    """The nodes whose SQL has its own in it: itself, or those that take an ephemeral model in."""
    tests: list[str] = field(default_factory=list)
    """By unique id, the data tests that take an ephemeral model in."""
    unit_tests: dict[str, list[str]] = field(default_factory=dict)
    """By unique id, each with the columns that it compares. With none, it compares them all."""


def model_files(dbt: "Dbt", project: Project) -> list[ModelFile]:
    """List the models, each ephemeral one before the first table that takes it in."""
    manifest, names = dbt.manifest, {node.unique_id: node.name for node in project.models}
    files = {}
    for entry in manifest.nodes.values():
        if entry.resource_type != "model" or not (entry.is_ephemeral_model or entry.unique_id in names):
            continue
        is_own = entry.package_name == manifest.metadata.project_name
        file = dbt.shadow.folder / entry.original_file_path
        # dbt strips a file's first empty lines.
        text = file.read_text(encoding="utf-8") if is_own and file.is_file() else ""
        files[entry.unique_id] = ModelFile(
            names.get(entry.unique_id, entry.name),
            entry.unique_id,
            dbt.shadow.original(entry.original_file_path) if is_own else entry.original_file_path,
            text[: len(text) - len(text.lstrip())] + entry.raw_code.lstrip() if text else entry.raw_code,
            entry.identifier,
            str(entry.language),
            None if is_own else entry.package_name,
            entry.is_ephemeral_model,
        )
    for node in project.models:
        for entry in dbt.with_ephemerals(dbt.node(node.unique_id)):
            if entry.unique_id in files:
                files[entry.unique_id].tables.append(node.name)
    for check in project.checks:
        test = dbt.node(check.unique_id)
        if check.kind != "unit":
            for entry in dbt.with_ephemerals(test)[1:]:
                files[entry.unique_id].tests.append(check.unique_id)
        elif tested := files.get(test.depends_on.nodes[0]):
            rows = test.expect.rows
            tested.unit_tests[check.unique_id] = list(rows[0]) if rows and isinstance(rows, list) else []
    place = {name: number for number, name in enumerate(project.nodes)}
    return sorted(
        files.values(),
        key=lambda file: (
            place[file.tables[0]] if file.tables else len(place),
            not file.is_ephemeral,
            file.name,
        ),
    )
