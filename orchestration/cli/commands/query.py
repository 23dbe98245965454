"""`weir query`, `report` and `ui`."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from orchestration.cli.commands.serve import describe_server
from orchestration.cli.options import CandidateFlag, Json, PreviewOption, ReadTarget, open_workspace
from orchestration.cli.output import finish, plain, print_table, progress

app = typer.Typer()


@app.command(epilog='Example: weir query "select * from region_serving order by region"')
def query(
    context: typer.Context,
    sql: Annotated[str, typer.Argument(metavar="SQL")],
    candidate: CandidateFlag = False,
    generation: Annotated[int | None, typer.Option(metavar="N", help="Read an earlier generation.")] = None,
    preview: PreviewOption = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Read the published generation."""
    found = open_workspace(context, target).rows(
        sql, generation=generation, candidate=candidate, preview=preview
    )
    finish(found, as_json, lambda _: print_table(found.columns, found.rows))


@app.command(epilog="Example: weir report report.html")
def report(
    context: typer.Context,
    out: Annotated[
        Path | None, typer.Argument(metavar="[OUT.html]", help="Default: report.html in the workspace.")
    ] = None,
    preview: PreviewOption = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Write one self-contained HTML file: what needs attention, the tables, checks, lineage and history."""
    written = open_workspace(context, target).report(out, preview=preview)
    finish(written, as_json, lambda _: print(plain(f"Wrote {written.path}")))


@app.command(epilog="Example: weir ui --port 3001")
def ui(
    context: typer.Context,
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535, help="On 127.0.0.1.")] = 3000,
    target: ReadTarget = None,
    serve: Annotated[bool, typer.Option("--serve", help="Also run `weir serve`.")] = False,
    api_port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="That of --serve.")] = 8740,
) -> None:
    """Start Dagster's UI and daemon, with the CLI's run history."""
    workspace = replace(open_workspace(context, target), progress=progress)
    with workspace.serve(api_port) if serve else contextlib.nullcontext() as server:
        for line in describe_server(server) if server else ():
            progress(line)
        raise typer.Exit(workspace.ui(port))
