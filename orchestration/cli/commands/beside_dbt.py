"""`weir dbt` and `artifacts`."""

from typing import Annotated

import typer

from orchestration.cli.options import CandidateFlag, Json, ReadTarget, open_workspace
from orchestration.cli.output import finish

app = typer.Typer()


@app.command(
    epilog="Example: weir dbt show --select region_serving --limit 3",
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False},
)
def dbt(
    context: typer.Context,
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="ARGS...", help="As dbt takes them.")
    ] = None,
) -> None:
    """Run dbt's show, compile, ls or docs over the published generation.

    The flags, the output and the exit status are dbt's. Nothing can be written to the warehouse.
    """
    raise typer.Exit(open_workspace(context).dbt(arguments or []).exit_status)


@app.command(epilog="Example: weir artifacts --target prod")
def artifacts(
    context: typer.Context,
    generation: Annotated[int | None, typer.Option(metavar="N", help="Of an earlier generation.")] = None,
    candidate: CandidateFlag = False,
    preview: Annotated[str | None, typer.Option(metavar="NAME", help="Of a preview.")] = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Print the folder that holds dbt's manifest.json and run_results.json."""
    found = open_workspace(context, target).artifacts(
        generation=generation, candidate=candidate, preview=preview
    )
    finish(found, as_json, lambda _: print(found.path))
