"""`weir apply`: a transform without a workspace."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestration.cli.commands.patterns import open_catalog
from orchestration.cli.options import Json
from orchestration.cli.output import plain, print_json, print_table, progress, styled
from orchestration.errors import WeirError

if TYPE_CHECKING:
    from orchestration.runs.apply import Applied

app = typer.Typer()


@app.command(epilog="Example: weir apply orders.yaml --input orders.csv --out checked")
def apply(
    context: typer.Context,
    spec: Annotated[Path, typer.Argument(help="A transform, or an Open Lakehouse Contract.")],
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="[ALIAS=]FILE", help="The file to read. Repeat it for other inputs."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write.")] = None,
    read: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A setting of landing's reader, such as date_order=dmy."),
    ] = None,
    sql: Annotated[bool, typer.Option("--sql", help="Print the query, and run nothing.")] = False,
    json: Json = False,
) -> None:
    """Run one transform on a file, and write accepted.parquet and quarantined.parquet."""
    from orchestration.runs import apply as applying
    from orchestration.transforms.spec.load import load

    transform = load(spec, open_catalog(context))
    if sql:
        queries = applying.plan_for_files(transform, inputs or [], read or []).as_text()
        if json:
            print_json(queries)
        else:
            print(queries["accepted"])
        return
    if out is None:
        raise WeirError("There is nowhere to write.", fix="Pass --out DIR, or --sql to print the query.")
    result = applying.apply(transform, inputs or [], out, read or [])
    for note in result.notes:
        progress(f"note: {note}")
    if json:
        print_json(result)
    else:
        _print_result(result)
    if result.outcome == "blocked":
        raise typer.Exit(1)


def _print_result(result: "Applied") -> None:
    split = f"{result.rows_accepted:,} accepted, {result.rows_quarantined:,} quarantined"
    print(f"{result.rows_input:,} rows read: {split}.")
    rows = [[name, "quarantined", count] for name, count in result.failed_rules.items()]
    rows += [[name, "warned", count] for name, count in result.warned_rules.items()]
    if rows:
        print_table(["rule", "effect", "rows"], rows, indent="  ")
    for verdict in result.dataset_rules:
        state = styled("passed", "green") if verdict.passed else styled("FAILED", "red")
        print(f"Dataset rule {plain(verdict.name)}: {state} (observed {plain(verdict.observed)}).")
    if result.outcome == "blocked":
        print(styled("Blocked: the spec makes this failure fatal. Nothing was written.", "red"))
    for path in result.files.values():
        print(f"Wrote {plain(path)}")
