"""`weir review` and `weir export`."""

from pathlib import Path
from typing import Annotated

import typer

from orchestration.cli.options import Format, Json, ReadTarget, open_workspace
from orchestration.cli.output import finish, plain, print_json, print_table

app = typer.Typer()


@app.command(
    epilog='Example: weir review revenue_mart.customer_key --by privacy --reason "Salted, for finance."'
)
def review(
    context: typer.Context,
    subject: Annotated[
        str | None, typer.Argument(help="A released MODEL.COLUMN, or a MODEL with unknown outputs.")
    ] = None,
    by: Annotated[str, typer.Option(metavar="TEAM", help="Who reviewed it.")] = "",
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What was found.")] = "",
    clear: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="An unknown output that holds nothing restricted."),
    ] = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Record a review of the version in the last blocked candidate, or list the reviews that are needed."""
    workspace = open_workspace(context, target)
    if subject is not None:
        done = workspace.review(subject, by=by, reason=reason, clear=clear)
        finish(done, as_json, lambda _: print(plain(f"Wrote {done.file}. Commit it, and run `weir run`.")))
    found = workspace.reviews()
    if as_json:
        print_json(found)
    elif needs := found.reviews:
        rows = [
            (
                n["subject"],
                n["kind"],
                ", ".join(n["restricted"]),
                f"by {n['review']['by']}" if n["review"] else "DUE",
            )
            for n in needs
        ]
        print_table(("subject", "kind", "restricted fields", "review at the last run"), rows)
    else:
        print("Nothing needs a review.")


@app.command(epilog="Example: weir export --audience partners out/")
def export(
    context: typer.Context,
    out: Annotated[Path, typer.Argument(help="The folder to write. An earlier export there is replaced.")],
    audience: Annotated[str, typer.Option(metavar="NAME", help="An audience in lineage/policy.yml.")],
    file_format: Annotated[Format, typer.Option("--format", help="Of each model's file.")] = Format.parquet,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Write what one audience may see of the published generation."""
    manifest = open_workspace(context, target).export(out, audience=audience, format=file_format.value)
    if as_json:
        print_json(manifest)
        return
    print(plain(f"Wrote generation {manifest.generation} for {audience} to {out}"))
    rows = [
        (m["file"], m["rows"], m["suppressed_rows"], ", ".join(m["columns"]))
        for m in manifest.models.values()
    ]
    print_table(("file", "rows", "suppressed", "columns"), rows, indent="  ")
