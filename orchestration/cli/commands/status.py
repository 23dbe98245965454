import json
import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from orchestration.cli.documents import check_json
from orchestration.cli.options import (
    Json,
    ReadTarget,
    Select,
    Vars,
    open_workspace,
    parse_variables,
    pasteable,
)
from orchestration.cli.output import plain, print_json, print_table, progress_display
from orchestration.cli.summary import describe_periods

if TYPE_CHECKING:
    from orchestration.runs.status import Status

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
    from orchestration.runs.host import Host
    from orchestration.runs.session import Session
    from orchestration.runs.status import status

    with progress_display() as progress:
        workspace = open_workspace(context, target)
        found = status(Session(workspace, parse_variables(variables), None, Host(progress)), select)
    if not as_json:
        _print(context, found, workspace.target)
        return
    ledger = found.ledger
    print_json(
        {
            "generation": ledger.generation or None,
            "stale": found.stale,
            "reasons": found.reasons,
            "due": found.due,
            "whole": found.whole,
            "warehouse": found.warehouse,
            "mixed_rules": list(ledger.mixed_rules),
            "rules": ledger.mixed_rules,
            "run_id": ledger.run_id or None,
            "published_at": ledger.created_at or None,
            "variables": ledger.variables,
            "changed_files": found.changed_files,
            "blocked": [check_json(check) for check in found.blocked],
            "waivers": [asdict(waiver) for waiver in ledger.waivers],
            "standing_rollback": found.rollback,
            "not_hydrated": found.not_hydrated,
        }
    )


def _print(context: typer.Context, found: "Status", target: str | None) -> None:
    ledger = found.ledger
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
    if found.rollback:
        print(f"The sensor and the schedule are waiting: {plain(found.rollback)}.")
    for line in found.hydration_notes:
        print(line)
    if ledger.mixed_rules:
        print()
        rules = [
            (name, rule, describe_periods(held))
            for name, by_rule in ledger.mixed_rules.items()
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
    if found.stale or found.due:
        print(pasteable(context, "\nNext: weir run" + (f" --target {shlex.quote(target)}" if target else "")))
    else:
        print("\n" * bool(found.whole) + "Nothing is stale.")
