"""`weir alerts`."""

from typing import TYPE_CHECKING, Annotated

import typer

from orchestration.cli.options import Json, ReadTarget, open_workspace
from orchestration.cli.output import finish, plain, styled
from orchestration.cli.summary import print_notices

if TYPE_CHECKING:
    from orchestration.runs.alerts.command import AlertSetup

app = typer.Typer()


@app.command(epilog="Example: weir alerts --test")
def alerts(
    context: typer.Context,
    test: Annotated[
        bool, typer.Option("--test", help="Send a test to each, and exit 1 if one fails.")
    ] = False,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Show where alerts go, as WEIR_ALERT_URLS says."""
    finish(open_workspace(context, target).alerts(test=test), as_json, _print_setup)


def _print_setup(setup: "AlertSetup") -> None:
    for destination in setup.destinations:
        print(f"{plain(destination.name)}: {', '.join(destination.events)}")
        if destination.failure:
            print(f"  {styled('The test was not delivered', 'red')}: {destination.failure}.")
        elif destination.delivered:
            print(f"  {styled('The test was delivered', 'green')}.")
        for title in destination.owed:
            print(f"  The next run sends: {plain(title)}")
    if not setup.destinations:
        print("No alerts are sent. Set WEIR_ALERT_URLS to one or more of Apprise's URLs.")
    print_notices(setup.notices)
