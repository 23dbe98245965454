"""`weir history`, `rollback` and `diff`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestration.cli.options import Json, ReadTarget, open_workspace, pasteable, working
from orchestration.cli.output import plain, print_json, print_table, progress_display
from orchestration.cli.summary import print_notices

if TYPE_CHECKING:
    from orchestration.runs.history import HistoryEntry

app = typer.Typer()


@app.command(epilog="Example: weir history --limit 5")
def history(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=1, help="How many of the latest to show.")] = 50,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """List generations, failed runs and rollbacks, oldest first."""
    entries = open_workspace(context, target).history(limit)
    if as_json:
        print_json(entries)
    elif entries:
        rows = [
            (
                e.at,
                e.run_id[:8],
                e.outcome.replace("_", " "),
                f"{e.generation or ''} {e.state or ''}",
                _summary(e),
            )
            for e in entries
        ]
        print_table(["when", "run", "outcome", "generation", ""], rows)
    else:
        print(pasteable(context, "There have been no runs. Next: weir run"))


def _summary(entry: "HistoryEntry") -> str:
    if entry.error:
        return entry.error.splitlines()[0]
    if blocking := [check["name"] for check in entry.failed_checks if check["blocking"]]:
        return f"by {', '.join(blocking)}"
    waived = dict.fromkeys(f"; waived {waiver['check']}: {waiver['reason']}" for waiver in entry.waivers)
    made = f"{len(entry.built)} built" if entry.outcome not in ("rolled_back", "restored") else ""
    if about := entry.publication:
        made = f"the preview {about.preview}, by {about.published_by}"
    return made + "".join(waived)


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
    with working(context, target) as workspace:
        result = workspace.rollback(number)
    if as_json:
        print_json(result)
    elif result.outcome == "rolled_back":
        print_notices(result.notices)
        print(f"Generation {result.generation} is published again.")
        print("The files and models are as they were, so correct them before the next `weir run`.")
    else:
        print(f"Generation {result.generation} is already published.")


@app.command(epilog="Example: weir diff 1 2")
def diff(
    context: typer.Context,
    first: Annotated[
        str | None, typer.Argument(metavar="[A]", help="Default: the generation before.")
    ] = None,
    second: Annotated[
        str | None,
        typer.Argument(
            metavar="[B]", help="A number, `candidate` or `preview:NAME`. Default: the published one."
        ),
    ] = None,
    candidate: Annotated[
        bool, typer.Option("--candidate", help="Compare the published generation with the blocked candidate.")
    ] = False,
    preview: Annotated[
        str | None, typer.Option(metavar="NAME", help="Compare a preview with its base, or with A.")
    ] = None,
    limit: Annotated[
        int, typer.Option(min=0, help="Show all of a table's differing rows if there are this few.")
    ] = 20,
    markdown: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write the review as a pull request's comment.")
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="OUT", help="Write the review as a page.")] = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Show what changed between two generations, and why."""
    workspace = open_workspace(context, target)
    with progress_display(quiet=True) as progress:
        progress("Comparing the tables")
        found = workspace.diff(
            first, second, candidate=candidate, preview=preview, limit=limit, markdown=markdown, html=html
        )
    if as_json:
        print_json(found)
        return
    from orchestration.cli.change_review import print_review

    print_review(found, plain(found.span))
    if "candidate" not in (found.from_, found.to) and found.has_candidate:
        print(pasteable(context, "\nThere is also a blocked candidate: weir diff --candidate"))
