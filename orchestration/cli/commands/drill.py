"""`weir drill`."""

from typing import Annotated

import typer

from orchestration.cli.drills import print_drills
from orchestration.cli.options import Json, ReadTarget, working
from orchestration.cli.output import finish
from orchestration.drills.catalog import DRILLS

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
        str | None,
        _option("NAME", "A landing table, a seed or any SOURCE.TABLE. Default: all that are read."),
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
    gentle: Annotated[
        bool, typer.Option("--gentle", help="Also find the smallest size at which each fault is caught.")
    ] = False,
    every_source: Annotated[
        bool, typer.Option("--every-source", help="Run named drills on more than the main landing table.")
    ] = False,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Inject faults into throwaway candidates, and show which checks catch them. Exits 1 on a blind spot."""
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
            gentle=gentle,
            every_source=every_source,
        )
    finish(run, as_json, print_drills)
