import os
from typing import Annotated

import typer

from orchestration.cli.options import ReadTarget, open_workspace
from orchestration.cli.output import progress

app = typer.Typer()


@app.command(epilog="Example: weir ui --port 3001")
def ui(
    context: typer.Context,
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535, help="On 127.0.0.1.")] = 3000,
    target: ReadTarget = None,
) -> None:
    """Start Dagster's UI and daemon, with the CLI's run history."""
    from orchestration.defs.ui import serve

    workspace = open_workspace(context, target)
    if workspace.target:
        # Dagster's processes then keep to it, whatever is run in the workspace meanwhile.
        os.environ["DBT_TARGET"] = workspace.target
    raise typer.Exit(serve(workspace, port, progress))
