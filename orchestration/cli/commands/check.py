import typer

from orchestration.cli.documents import check_json
from orchestration.cli.options import Json, ReadTarget, open_workspace
from orchestration.cli.output import print_json, progress_display
from orchestration.cli.summary import print_checks, print_notices

app = typer.Typer()


@app.command(epilog="Example: weir check --json")
def check(context: typer.Context, target: ReadTarget = None, as_json: Json = False) -> None:
    """Evaluate every check on the published generation.

    It builds nothing, and exits 1 if a check of error severity fails with no waiver.
    """
    from orchestration.core.request import RunRequest
    from orchestration.runs.check import check_published
    from orchestration.runs.dagster_sync.remote import RemoteHost

    workspace = open_workspace(context, target)
    with progress_display() as progress, RemoteHost(workspace, progress, job="asset_checks") as host:
        result = check_published(workspace, RunRequest(), host)
    if as_json:
        checks = [check_json(check) for check in result.checks]
        print_json({"generation": result.generation, "checks": checks, "notices": result.notices})
    else:
        print_checks(result.checks)
        print_notices(result.notices)
    raise typer.Exit(result.exit_status)
