import inspect
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestration.cli.documents import result_json
from orchestration.cli.options import Json, Select, Target, Vars, open_workspace, parse_variables, pasteable
from orchestration.cli.output import print_json, progress_display
from orchestration.cli.summary import print_models, print_notices, print_result
from orchestration.core import periods

if TYPE_CHECKING:
    from orchestration.core.request import RunRequest

app = typer.Typer()

Full = Annotated[bool, typer.Option("--full", help="Land and rebuild what is selected, stale or not.")]
FullRefresh = Annotated[
    bool, typer.Option("--full-refresh", help="As --full, and incremental models start again from nothing.")
]
Accept = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CHECK",
        help="Let this check's present failure through. May be MODEL.CHECK, end in @PERIOD, and be repeated.",
    ),
]
Reason = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Why, for the ledger. Needed with --accept.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what may be built, and build nothing.")]


@app.command(epilog="Example: weir run --select tag:meters --period 2026-07")
def run(
    context: typer.Context,
    select: Select = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="S", help="A dbt selector for what to leave alone; may be repeated."),
    ] = None,
    selector: Annotated[str | None, typer.Option(metavar="NAME", help="A selector of selectors.yml.")] = None,
    period: Annotated[
        str | None, typer.Option(metavar="P[..Q]", help="Only these periods; others stay as published.")
    ] = None,
    full: Full = False,
    full_refresh: FullRefresh = False,
    variables: Vars = None,
    accept: Accept = None,
    reason: Reason = None,
    target: Target = None,
    threads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many models dbt builds at once.")
    ] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Build what is stale, check it, and publish it."""
    from orchestration.core.request import RunRequest

    request = RunRequest(
        select=select,
        periods=None if period is None else periods.parse(period),
        force=full,
        full_refresh=full_refresh,
        variables=parse_variables(variables),
        target=target,
        accept=accept or [],
        reason=reason,
        exclude=exclude or [],
        selector=selector,
        threads=threads,
    )
    (_plan if dry_run else execute)(context, request, as_json)


def _with_flags_of_run(command: Callable[..., None]) -> Callable[..., None]:
    """Have Typer see, in place of `**flags`, each of `run`'s parameters that the command does not declare."""
    own = inspect.signature(command).parameters
    parameters = {**inspect.signature(run).parameters, **own}
    del parameters["flags"]
    by_keyword = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters.values()]
    command.__signature__ = inspect.Signature(by_keyword)  # type: ignore[attr-defined]
    return command


@app.command(epilog="Example: weir backfill 2026-01..2026-06 --dry-run")
@_with_flags_of_run
def backfill(
    context: typer.Context,
    period: Annotated[str, typer.Argument(metavar="P..Q", help="The periods to rebuild.")],
    full: Annotated[bool, typer.Option("--full", hidden=True)] = False,
    **flags: Any,
) -> None:
    """Rebuild periods, and what depends on them, in one run."""
    run(context, period=period, full=True, **flags)


def execute(context: typer.Context, request: "RunRequest", as_json: bool) -> None:
    """Do a run, print its result, and exit with its status."""
    from orchestration.runs.dagster_sync.remote import RemoteHost
    from orchestration.runs.run import run

    workspace = open_workspace(context)
    with progress_display() as progress, RemoteHost(workspace, progress) as host:
        result = run(workspace, request, host)
    result.advice = [pasteable(context, line) for line in result.advice]
    if result.error:
        print(f"error: {result.error}", file=sys.stderr)
    if as_json:
        print_json(result_json(result))
    elif result.error:
        print_notices(result.notices)
    else:
        print_result(result)
    raise typer.Exit(result.exit_status)


def _plan(context: typer.Context, request: "RunRequest", as_json: bool) -> None:
    from orchestration.runs.forecast import forecast
    from orchestration.runs.host import Host
    from orchestration.runs.result import RunResult
    from orchestration.runs.session import Session

    with progress_display() as progress:
        session = Session(
            replace(open_workspace(context), target=request.target), request.variables, None, Host(progress)
        )
        plan = forecast(session, request)
    if as_json:
        result = RunResult("unchanged", request.run_id, session.ledger.generation or None, built=plan)
        print_json(result_json(result) | {"dry_run": True})
    elif plan:
        print_models("would build", plan)
        print("\nNothing was built. A reader whose parents come out unchanged may be skipped.")
    else:
        print("Nothing is stale.")
