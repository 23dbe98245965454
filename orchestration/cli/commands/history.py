from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from orchestration.cli.options import Json, ReadTarget, open_workspace, pasteable
from orchestration.cli.output import print_json, print_table, progress_display
from orchestration.cli.summary import print_notices

if TYPE_CHECKING:
    from orchestration.engines.journal import JournalEntry

app = typer.Typer()


@app.command(epilog="Example: weir history --limit 5")
def history(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=1, help="How many of the latest to show.")] = 50,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """List generations, failed runs and rollbacks, oldest first."""
    from orchestration.engines.choose import open_warehouse

    warehouse = open_warehouse(open_workspace(context, target))
    entries, kept, current = warehouse.history()[-limit:], warehouse.kept(), warehouse.published()

    def state(entry: "JournalEntry") -> str | None:
        if entry.outcome != "published":
            return None
        generation = kept.get(entry.generation or 0)
        return "pruned" if generation is None else "current" if generation == current else "kept"

    if as_json:
        print_json([asdict(entry) | {"state": state(entry)} for entry in entries])
    elif entries:
        rows = [
            (
                e.at,
                e.run_id[:8],
                e.outcome.replace("_", " "),
                f"{e.generation or ''} {state(e) or ''}",
                _story(e),
            )
            for e in entries
        ]
        print_table(["when", "run", "outcome", "generation", ""], rows)
    else:
        print(pasteable(context, "There have been no runs. Next: weir run"))


def _story(entry: "JournalEntry") -> str:
    if entry.error:
        return entry.error.splitlines()[0]
    if blocking := [check["name"] for check in entry.failed_checks if check["blocking"]]:
        return f"by {', '.join(blocking)}"
    waived = dict.fromkeys(f"; waived {waiver['check']}: {waiver['reason']}" for waiver in entry.waivers)
    return (f"{len(entry.built)} built" if entry.outcome != "rolled_back" else "") + "".join(waived)


@app.command(epilog="Example: weir rollback 2")
def rollback(
    context: typer.Context,
    number: Annotated[
        int | None, typer.Argument(metavar="[N]", help="The generation to go to. Default: the one before.")
    ] = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Publish an earlier generation again."""
    from orchestration.core.request import RunRequest
    from orchestration.runs.dagster_sync.remote import RemoteHost
    from orchestration.runs.rollback import roll_back

    workspace = open_workspace(context, target)
    with progress_display() as progress, RemoteHost(workspace, progress, job="rollback") as host:
        result = roll_back(workspace, number, RunRequest(), host)
    if as_json:
        outcome = "rolled_back" if result.rolled_back else "unchanged"
        print_json({"outcome": outcome, "run_id": result.run_id, "generation": result.generation})
    elif result.rolled_back:
        print_notices(result.notices)
        print(f"Generation {result.generation} is published again.")
        print("The files and models are as they were, so correct them before the next `weir run`.")
    else:
        print(f"Generation {result.generation} is already published.")
