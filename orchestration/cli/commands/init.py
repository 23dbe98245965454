"""`weir init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from orchestration import Workspace
from orchestration.cli.options import Format, Json
from orchestration.cli.output import print_json, progress_display

app = typer.Typer()


@app.command(epilog="Example: weir init demo --subscribers 10000")
def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to make.")],
    subscribers: Annotated[int, typer.Option(min=1, max=100_000_000, help="How many meters.")] = 200,
    correction: Annotated[bool, typer.Option(help="Deliver December's corrected readings too.")] = True,
    file_format: Annotated[Format, typer.Option("--format", help="Of the meter files.")] = Format.csv,
    as_json: Json = False,
) -> None:
    """Make a sample workspace, with its landing files."""
    folder = context.obj / folder
    with progress_display(quiet=subscribers < 100_000) as progress:
        made = Workspace.init(
            folder,
            subscribers=subscribers,
            correction=correction,
            format=file_format.value,
            progress=progress,
        )
    if as_json:
        print_json(made)
    else:
        print(
            f"Made a sample workspace with {subscribers:,} meters.\nNext: weir -C {shlex.quote(str(folder))} run"
        )
