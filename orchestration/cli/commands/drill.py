"""`weir drill`."""

import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from orchestration.cli.options import Json, ReadTarget, working
from orchestration.cli.output import finish, plain, print_table, styled
from orchestration.drills.catalog import DRILLS

if TYPE_CHECKING:
    from orchestration.drills.results import Drill, DrillRun

app = typer.Typer()


def _option(metavar: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=text)


@app.command(epilog="Example: weir drill late_arrival unit_changed --source readings --period 2026-07")
def drill(
    context: typer.Context,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[CLASS]...", help=f"Of {', '.join(DRILLS)}. Default: all.")
    ] = None,
    source: Annotated[
        str | None, _option("TABLE", "The landing table. Default: the one most models read.")
    ] = None,
    period: Annotated[str | None, _option("P", "The period to corrupt. Default: the middle one.")] = None,
    key: Annotated[list[str] | None, _option("COLUMN", "A key column. Repeat it for several.")] = None,
    measure: Annotated[str | None, _option("COLUMN", "The column to rename, scale or retype.")] = None,
    group: Annotated[str | None, _option("COLUMN", "The column of which one value goes missing.")] = None,
    group_value: Annotated[str | None, _option("VALUE", "That value. Default: the middle one.")] = None,
    model: Annotated[
        str | None, _option("NAME", "The model for rule drills. Default: the most checked.")
    ] = None,
    model_measure: Annotated[str | None, _option("COLUMN", "Its column for scaled_measure.")] = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Inject faults into a throwaway candidate, and show which checks catch them. Exits 1 on a blind spot."""
    with working(context, target) as workspace:
        run = workspace.drill(
            names,
            source=source,
            period=period,
            key=key,
            measure=measure,
            group=group,
            group_value=group_value,
            model=model,
            model_measure=model_measure,
        )
    finish(run, as_json, _print_run)


def _print_run(run: "DrillRun") -> None:
    for role, choice in run.chosen.items():
        value = ", ".join(choice["value"]) if role == "key" else choice["value"]
        print(plain(f"{role.replace('_', ' '):12} {value}  ({choice['from']})"))
    print()
    rows = [
        (d.name, d.verdict, d.rows_affected, d.first_caught_at or "-", _serving(d), d.skipped or d.fault)
        for d in run.drills
    ]
    print_table(("drill", "result", "rows", "first caught at", "serving", "fault"), rows)
    _print_matrix(run.drills)
    for each in run.drills:
        if each.build_error:
            print("\n" + plain(f"{each.name} stops the run: {' '.join(each.build_error.split())[:300]}"))
        if each.advice:
            _print_blind_spot(each, each.advice)
    if not run.exit_status:
        print(styled("\nNo blind spot among these drills.", "green"))


def _serving(drill: "Drill") -> str:
    return "-" if drill.skipped or drill.build_error else "changes" if drill.serving_changed else "same"


def _print_matrix(drills: list["Drill"]) -> None:
    from orchestration.drills.results import matrix_columns

    marks = [{(f["model"], f["check"]): f["severity"] for f in each.findings} for each in drills]
    if checks := matrix_columns(drills):
        print()
        rows = [
            (f"{model}.{check}", *(mark.get((model, check), ".") for mark in marks))
            for model, check in checks
        ]
        print_table(("check", *(each.name.partition("_")[0] for each in drills)), rows)


def _print_blind_spot(drill: "Drill", advice: dict[str, str]) -> None:
    changed = ", ".join(drill.changed_outputs)
    print("\n" + styled(plain(f"Blind spot: {drill.name} changes {changed}, and no check notices."), "red"))
    print(textwrap.fill(plain(advice["why"]), 100))
    print(plain(f"Merge this into {advice['file']}:"), end="\n\n")
    print(textwrap.indent(advice["yaml"], "    "), end="")
