from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestration.cli.options import Json, ReadTarget, open_workspace, pasteable
from orchestration.cli.output import plain, print_json, print_table, progress_display, styled
from orchestration.errors import UsageError

if TYPE_CHECKING:
    from orchestration.engines.warehouse import Generation, Warehouse
    from orchestration.runs.diff import TableDiff

app = typer.Typer()

_CANDIDATE = "candidate"


@app.command(epilog="Example: weir diff 1 2")
def diff(
    context: typer.Context,
    first: Annotated[
        str | None, typer.Argument(metavar="[A]", help="Default: the generation before.")
    ] = None,
    second: Annotated[
        str | None,
        typer.Argument(metavar="[B]", help="A number, or `candidate`. Default: the published one."),
    ] = None,
    candidate: Annotated[
        bool, typer.Option("--candidate", help="Compare the published generation with the blocked candidate.")
    ] = False,
    limit: Annotated[
        int, typer.Option(min=0, help="Show a table's differing rows if there are this few.")
    ] = 20,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Show what changed between two generations, and why."""
    from orchestration.engines.choose import open_warehouse
    from orchestration.runs.diff import diff

    warehouse = open_warehouse(open_workspace(context, target))
    ledger = warehouse.require_published().ledger
    if candidate or (first is None and not ledger.previous and warehouse.blocked()):
        first, second = first or str(ledger.generation), _CANDIDATE
    if first is None and not ledger.previous:
        raise UsageError(
            f"Generation {ledger.generation} is the first, so there is none to compare it with.",
            fix="`weir history` lists the generations.",
        )
    sides = first or str(ledger.previous), second or str(ledger.generation)
    with progress_display(quiet=True) as progress:
        progress("Comparing the tables")
        changes = diff(warehouse, _find(warehouse, sides[0]), _find(warehouse, sides[1]), limit)
    if as_json:
        named = [int(side) if side.isdecimal() else side for side in sides]
        print_json({"from": named[0], "to": named[1], "models": changes})
        return
    old, new = ("the blocked candidate" if side == _CANDIDATE else f"generation {side}" for side in sides)
    print(
        f"From {old} to {new}: {len(changes) or 'no'} table{' differs' if len(changes) <= 1 else 's differ'}."
    )
    for change in changes:
        _print(change)
    if _CANDIDATE not in sides and warehouse.blocked():
        print(pasteable(context, "\nThere is also a blocked candidate: weir diff --candidate"))


def _find(warehouse: "Warehouse", name: str) -> "Generation":
    if name == _CANDIDATE:
        return warehouse.require_blocked()
    if not name.isdecimal():
        raise UsageError(
            f"'{name}' is not a generation.", fix="Give a number from `weir history`, or `candidate`."
        )
    return warehouse.generation(int(name))


def _print(change: "TableDiff") -> None:
    causes = [f"the rule of {', '.join(change.rules)}"] if change.rules else []
    causes += [f"data in {', '.join(change.sources)}"] if change.sources else []
    print(f"\n{styled(change.model, 'bold')} {change.change}; cause: {' and '.join(causes) or 'data'}")
    for column in change.schema:
        print(
            f"  column {plain(column['column'])}: {column['before'] or 'absent'} -> {column['after'] or 'absent'}"
        )
    if change.periods:
        rows = [(part.period or "all", part.added, part.removed, part.changed) for part in change.periods]
        print_table(["period", "added", "removed", "changed"], rows, "  ")
    else:
        print("  no row differs" + (" in the columns that both have" if change.schema else ""))
    for value in change.values:
        print(f"    {_row(value, change.key or [])}")


def _row(value: dict[str, Any], key: list[str]) -> str:
    before, after = value["before"], value["after"]
    if before is None or after is None:
        return ("+ " if before is None else "- ") + ", ".join(
            f"{plain(k)}={plain(v)}" for k, v in (before or after).items()
        )
    moves = ", ".join(
        f"{plain(name)} {plain(before[name])} -> {plain(after[name])}" for name in value["columns"]
    )
    return f"~ {' '.join(plain(after[name]) for name in key)}{': ' * bool(key)}{moves}"
