"""`weir run`, `backfill` and `check`."""

import inspect
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestration.cli.options import (
    Json,
    ReadTarget,
    Select,
    TargetOption,
    Vars,
    parse_variables,
    pasteable,
    working,
)
from orchestration.cli.output import finish, print_json
from orchestration.cli.summary import print_checks, print_notices, print_plan, print_result

if TYPE_CHECKING:
    from orchestration.runs.result import CheckRun, RunResult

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
    target: TargetOption = None,
    threads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many models dbt builds at once.")
    ] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Build what is stale, check it, and publish it."""
    from orchestration.runs.result import RefusedRunError

    try:
        with working(context, target) as workspace:
            result = workspace.run(
                select,
                exclude=exclude,
                selector=selector,
                period=period,
                full=full,
                full_refresh=full_refresh,
                vars=parse_variables(variables),
                accept=accept,
                reason=reason,
                threads=threads,
                dry_run=dry_run,
            )
    except RefusedRunError as refused:
        result = refused.result
    finish_run(context, result, as_json)


def with_flags_of_run(command: Callable[..., None]) -> Callable[..., None]:
    """Have Typer see, in place of `**flags`, each of `run`'s parameters that the command does not declare."""
    own = inspect.signature(command).parameters
    parameters = {**inspect.signature(run).parameters, **own}
    del parameters["flags"]
    by_keyword = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters.values()]
    command.__signature__ = inspect.Signature(by_keyword)  # type: ignore[attr-defined]
    return command


@app.command(epilog="Example: weir backfill 2026-01..2026-06 --dry-run")
@with_flags_of_run
def backfill(
    context: typer.Context,
    period: Annotated[str, typer.Argument(metavar="P..Q", help="The periods to rebuild.")],
    full: Annotated[bool, typer.Option("--full", hidden=True)] = False,
    **flags: Any,
) -> None:
    """Rebuild periods, and what depends on them, in one run."""
    run(context, period=period, full=True, **flags)


def finish_run(context: typer.Context, result: "RunResult", as_json: bool) -> None:
    """Print a run's result, and exit with its status."""
    result.next = [pasteable(context, line) for line in result.next]
    if result.error:
        print(f"error: {result.error}", file=sys.stderr)
    if as_json:
        print_json(result)
    elif result.error:
        print_notices(result.notices)
    elif result.dry_run:
        print_plan(result.built)
    else:
        print_result(result)
    raise typer.Exit(result.exit_status)


@app.command(epilog="Example: weir check --json")
def check(context: typer.Context, target: ReadTarget = None, as_json: Json = False) -> None:
    """Evaluate every check on the published generation.

    It builds nothing, and exits 1 if a check of error severity fails with no waiver.
    """
    with working(context, target) as workspace:
        result = workspace.check()
    finish(result, as_json, _print_check_run)


def _print_check_run(result: "CheckRun") -> None:
    print_checks(result.checks)
    print_notices(result.notices)
