"""Options that several commands share, and the workspace that they name."""

import contextlib
import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from orchestration import Library, Workspace
from orchestration.cli.output import progress, progress_display
from orchestration.errors import UsageError, WeirError

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Select = Annotated[
    list[str] | None,
    typer.Option(
        "--select",
        "-s",
        metavar="S",
        help="A dbt selector; may be repeated. What it reads is brought up to date too.",
    ),
]
Vars = Annotated[
    str | None, typer.Option("--vars", metavar="YAML", help="dbt variables, for this command only.")
]
TargetOption = Annotated[
    str | None, typer.Option("--target", "-t", metavar="T", help="A target of the dbt profile.")
]
ReadTarget = Annotated[
    str | None,
    typer.Option("--target", "-t", metavar="T", help="A target of the dbt profile. Default: the last run's."),
]
CandidateFlag = Annotated[bool, typer.Option("--candidate", help="Read the last blocked candidate.")]
TransformName = Annotated[str, typer.Argument(metavar="NAME", help="The transform.")]
PreviewOption = Annotated[str | None, typer.Option("--preview", metavar="NAME", help="Read a preview.")]


class Format(StrEnum):
    csv = "csv"
    parquet = "parquet"


@contextlib.contextmanager
def working(context: typer.Context, target: str | None = None) -> Iterator[Workspace]:
    """Open the workspace, and show the progress of its calls until the block ends."""
    workspace = open_workspace(context, target)
    with progress_display() as show:
        yield replace(workspace, progress=show)


def open_workspace(context: typer.Context, target: str | None = None) -> Workspace:
    """Open the workspace that `-C` names."""
    try:
        workspace = Workspace.open(context.obj, target)
    except WeirError as error:
        if context.obj.is_dir() and (root := _enclosing(context.obj)):
            error.fix = f"It is inside one. Name that with `weir -C {_from_here(root)}`."
        raise
    above = workspace.root.parent
    if (
        workspace.root.name == "dbt_project"
        and (above / "landing").is_dir()
        and not workspace.landing_dir.exists()
    ):
        progress(
            "note: dbt_project/ is taken for a workspace of its own, without the landing/ beside it. "
            f"You may have meant `weir -C {_from_here(above)}`."
        )
    return workspace


def open_library(context: typer.Context) -> Library:
    """Open weir's patterns, with the workspace's own if this folder is one."""
    try:
        return Workspace.open(context.obj)
    except WeirError:
        return Library()


def _enclosing(folder: Path) -> Path | None:
    for parent in folder.resolve().parents:
        if any((parent / name).is_file() for name in ("dbt_project.yml", "dbt_project/dbt_project.yml")):
            return parent.parent if parent.name == "dbt_project" else parent
    return None


def _from_here(folder: Path) -> str:
    return shlex.quote(os.path.relpath(folder))


def pasteable(context: typer.Context, advice: str) -> str:
    """Add the `-C` that this command was given to advice, which is a label, a colon and a `weir` command."""
    if context.obj == Path():
        return advice
    return advice.replace(": weir ", f": weir -C {shlex.quote(str(context.obj))} ", 1)


def parse_variables(text: str | None) -> dict[str, Any]:
    if text is None:
        return {}
    from orchestration.config.yaml import parse_dbt_yaml

    try:
        variables = parse_dbt_yaml(text, "--vars")
    except WeirError:
        variables = None
    if not isinstance(variables, dict) or any(
        value is None and ":" in str(key) for key, value in variables.items()
    ):
        raise UsageError(
            f"{text!r} is not a YAML mapping.",
            place="--vars",
            fix="Write, for example, --vars '{factor: 1.05}', with a space after the colon.",
        )
    return variables
