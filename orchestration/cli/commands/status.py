"""`weir status`, `doctor` and `graph`."""

import json
import shlex
import sys
from typing import TYPE_CHECKING, Annotated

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
from orchestration.cli.output import finish, plain, print_table, styled
from orchestration.cli.summary import describe_periods

if TYPE_CHECKING:
    from orchestration.runs.doctor import Diagnosis
    from orchestration.runs.status import BuildOrder, Status

app = typer.Typer()

_SHOWN_FILES = 10
_SHOWN_DUE = 10


@app.command(epilog="Example: weir status --json")
def status(
    context: typer.Context,
    select: Select = None,
    variables: Vars = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Show what is published, stale, blocked or under mixed rules."""
    with working(context, target) as workspace:
        found = workspace.status(select, vars=parse_variables(variables))
    if found.error:
        print(f"error: {found.error}", file=sys.stderr)
    finish(found, as_json, lambda _: _print_status(context, found))


def _print_status(context: typer.Context, found: "Status") -> None:
    ledger, target = found.ledger, found.target
    if ledger.generation:
        given = f", with --vars '{json.dumps(ledger.variables)}'" if ledger.variables else ""
        published = f"published to the target {plain(target)}" if target else "published"
        print(
            f"Generation {ledger.generation} is {published}: run {ledger.run_id[:8]} at {ledger.created_at}{given}."
        )
    else:
        print("Nothing is published yet.")
    for check in ledger.checks:
        if not check.passed:
            state = "Waived" if check.waived else "Unknown" if check.unknown else "Warning"
            print(f"{state}: {check.name} on {check.model} {describe_periods(check.periods)}".strip())
    for check in found.blocked:
        print(
            f"Blocked the last candidate: {check.name} on {check.model} {describe_periods(check.periods)}".strip()
        )
    if found.blocked and ledger.generation:
        print(pasteable(context, "  See what would have changed: weir diff --candidate"))
    failed = {name: table.reason for name, table in found.tables.items() if table.state == "failed"}
    failed |= {"the last run": found.failed.cause} if found.failed and not found.failed.table else {}
    for name, reason in failed.items():
        print(f"Failed: {name}:", "\n  ".join(map(plain, reason.splitlines())))
    for name, reason in found.incomplete.items():
        if not ledger.tables[name].period:
            print(f"Incomplete: {name}, as {reason}")
    if found.standing_rollback:
        print(f"The sensor and the schedule are waiting: {plain(found.standing_rollback)}.")
    for line in found.notices:
        print(line)
    if found.rules:
        print()
        rules = [
            (name, rule, describe_periods(held))
            for name, by_rule in found.rules.items()
            for rule, held in by_rule.items()
        ]
        print_table(["under mixed rules", "rule version", "periods"], rules)
    if found.changed_files and ledger.generation:
        more = len(found.changed_files) - _SHOWN_FILES
        print(
            f"\nNot landed: {plain(', '.join(found.changed_files[:_SHOWN_FILES]))}{f' and {more} more' * (more > 0)}"
        )
    if found.whole:
        print()
        print_table(["built whole", "because"], found.whole.items())
    if found.stale:
        print()
        rows = [
            (name, describe_periods(held) or "all", found.reasons[name]) for name, held in found.stale.items()
        ]
        print_table(["stale", "periods", "because"], rows)
    if found.due:
        print()
        print_table(["due", "because"], list(found.due.items())[:_SHOWN_DUE])
        if len(found.due) > _SHOWN_DUE:
            print(f"and {len(found.due) - _SHOWN_DUE} more, which --json lists")
    if found.stale or found.due or found.blocked or failed:
        print(pasteable(context, "\nNext: weir run" + (f" --target {shlex.quote(target)}" if target else "")))
    else:
        print("\n" * bool(found.whole) + "Nothing is stale.")


@app.command(epilog="Example: weir doctor --target prod")
def doctor(
    context: typer.Context, variables: Vars = None, target: TargetOption = None, as_json: Json = False
) -> None:
    """List at once all that stops or changes the project under weir."""
    with working(context, target) as workspace:
        found = workspace.doctor(vars=parse_variables(variables))
    finish(found, as_json, _print_problems)


def _print_problems(found: "Diagnosis") -> None:
    problems, blocking = found.problems, sum(problem.blocking for problem in found.problems)
    for problem in problems:
        label = styled("STOPS", "red") if problem.blocking else styled("NOTE ", "yellow")
        lines = [
            *problem.cause.splitlines(),
            problem.place and f"in:  {problem.place}",
            problem.fix and f"fix: {problem.fix}",
        ]
        print(label, "\n      ".join(plain(line) for line in lines if line))
    stops = (
        f"{blocking} problem{' stops' if blocking == 1 else 's stop'} a run."
        if blocking
        else "Nothing found stops a run."
    )
    print(f"\n{stops}" if problems else stops)


@app.command(epilog="Example: weir graph --order raw_reading,screened,deduplicated")
def graph(
    context: typer.Context,
    order: Annotated[
        str | None, typer.Option(metavar="a,b,c", help="Audit this order. Exits 1 if it breaks an edge.")
    ] = None,
    select: Select = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Print the order in which models are built, or audit one."""
    kept = None if order is None else [name.strip() for name in order.split(",") if name.strip()]
    with working(context, target) as workspace:
        found = workspace.graph(select, order=kept)
    finish(found, as_json, lambda _: _print_order(found, kept))


def _print_order(audit: "BuildOrder", kept: list[str] | None) -> None:
    if kept is None:
        parents: dict[str, list[str]] = {name: [] for name in audit.order}
        for parent, reader in audit.edges:
            parents[reader].append(parent)
        rows = [(i, name, ", ".join(read)) for i, (name, read) in enumerate(parents.items(), 1)]
        print_table(["", "model", "reads"], rows)
    elif audit.violations:
        for parent, reader in audit.violations:
            print(f"{reader} reads {parent}, which {'comes later' if parent in kept else 'is left out'}.")
        print(f"\nBroken edges: {len(audit.violations)}. Affected models: {len(audit.affected)}.")
        print(f"  {', '.join(audit.affected)}")
    else:
        print("That order breaks no edge.")
