"""`weir serve` and `watch`, which run until they are interrupted."""

import json
import sys
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestration.cli.commands.preview import print_preview
from orchestration.cli.commands.run import with_flags_of_run
from orchestration.cli.options import Json, TargetOption, open_workspace, parse_variables, pasteable
from orchestration.cli.output import progress, progress_display, styled
from orchestration.core.cancelling import cancellable
from orchestration.errors import UsageError

if TYPE_CHECKING:
    from orchestration.runs.serving import Server

app = typer.Typer()


@app.command(epilog="Example: weir serve --port 8741")
def serve(
    context: typer.Context,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="On 127.0.0.1. 0 takes a free one.")
    ] = 8740,
    target: TargetOption = None,
    as_json: Json = False,
) -> None:
    """Serve the REST API, and keep dbt and Dagster loaded for this workspace's commands."""
    from orchestration.server.serve import serve

    def announce(server: "Server") -> None:
        print(json.dumps(server.to_json()) if as_json else "\n".join(describe_server(server)), flush=True)

    serve(open_workspace(context, target), port, "orchestration.cli.warm", announce)


def describe_server(server: "Server") -> list[str]:
    return [
        f"The API is at {server.url}/api/v1, and its reference at {server.url}/docs",
        f"The page for mapping inputs to a target is at {server.url}/mappings",
        f"The bearer token is {f'in {server.token_file}' if server.token_file else 'that of WEIR_API_TOKEN'}",
        "Commands in this workspace now start warm. Ctrl-C stops the server.",
    ]


@app.command(epilog="Example: weir watch --select tag:meters")
@with_flags_of_run
def watch(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="Of the preview.")] = "watch",
    base: Annotated[
        str | None,
        typer.Option(metavar="TARGET|FILE", help="Start from another target, or a copy of a published file."),
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="OUT", help="Write each review as a page.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", hidden=True)] = False,
    **flags: Any,
) -> None:
    """Preview now and each time that a file is saved, and print what moved. Nothing is published."""
    if dry_run:
        raise UsageError("A preview has no --dry-run.", fix="`weir run --dry-run` shows what it would build.")
    as_json, workspace = flags.pop("as_json"), open_workspace(context, flags.pop("target"))
    flags["vars"] = parse_variables(flags.pop("variables"))
    show: list[Callable[[str], None]] = [progress]
    previews = replace(workspace, progress=lambda message: show[0](message)).watch(
        name, on_change=progress, base=base, html=html, **flags
    )
    with cancellable() as cancellation:
        try:
            while True:
                with progress_display() as show[0]:
                    result = next(previews)
                result.next = [pasteable(context, line) for line in result.next]
                if result.error:
                    print(f"error: {result.error}", file=sys.stderr)
                if as_json:
                    print(json.dumps(result.to_json()), flush=True)
                    continue
                print_preview(result)
                print(styled(f"{datetime.now():%X} Watching for saves. Ctrl-C stops.\n", "dim"), flush=True)
        except KeyboardInterrupt:
            cancellation.dismiss()
