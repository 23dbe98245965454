"""`weir report`."""

from pathlib import Path
from typing import Annotated

import typer

from orchestration.cli.options import Json, ReadTarget, open_workspace
from orchestration.cli.output import plain, print_json

app = typer.Typer()


@app.command(epilog="Example: weir report report.html")
def report(
    context: typer.Context,
    out: Annotated[
        Path | None, typer.Argument(metavar="[OUT.html]", help="Default: report.html in the workspace.")
    ] = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Write one self-contained page: the graph, checks, measures, drills, lineage and generations."""
    from orchestration.report.page import write_report

    workspace = open_workspace(context, target)
    path = (out or workspace.root / "report.html").expanduser().absolute()
    sections = write_report(workspace, path)
    if as_json:
        print_json({"path": str(path), "sections": sections})
    else:
        print(plain(f"Wrote {path}"))
