"""Options that several commands share."""

from typing import Annotated

import typer

from orchestration.workspace import Workspace

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def open_workspace(context: typer.Context) -> Workspace:
    """The workspace that `-C` names."""
    return Workspace.open(context.obj)
