from typing import Annotated

import typer

from orchestration.cli.options import Json, ReadTarget, open_workspace
from orchestration.cli.output import print_json, print_table

app = typer.Typer()


@app.command(epilog='Example: weir query "select * from region_serving order by region"')
def query(
    context: typer.Context,
    sql: Annotated[str, typer.Argument(metavar="SQL")],
    candidate: Annotated[bool, typer.Option("--candidate", help="Read the last blocked candidate.")] = False,
    generation: Annotated[int | None, typer.Option(metavar="N", help="Read an earlier generation.")] = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Read the published generation."""
    from orchestration.engines.choose import open_warehouse
    from orchestration.runs.query import query

    warehouse = open_warehouse(open_workspace(context, target))
    if candidate:
        chosen = warehouse.require_blocked()
    else:
        chosen = warehouse.require_published() if generation is None else warehouse.generation(generation)
    names, rows = query(chosen, sql)
    if as_json:
        print_json([dict(zip(names, row, strict=True)) for row in rows])
    else:
        print_table(names, rows)
