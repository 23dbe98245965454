"""`weir apply` and `weir patterns`: transforms without a workspace."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestration.cli.options import Json
from orchestration.cli.output import plain, print_json, print_table, progress, styled
from orchestration.errors import WeirError
from orchestration.workspace import Workspace

if TYPE_CHECKING:
    from orchestration.transforms.apply import Applied
    from orchestration.transforms.library.catalog import Catalog

app = typer.Typer()


def _catalog(context: typer.Context) -> "Catalog":
    """weir's patterns, and the workspace's own if this is one."""
    from orchestration.transforms.library.catalog import Catalog

    try:
        root = Workspace.open(context.obj).root
    except WeirError:
        root = None
    return Catalog(root)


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
    from orchestration.transforms import apply as applying
    from orchestration.transforms.spec.load import load

    transform = load(spec, _catalog(context))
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


@app.command(epilog="Example: weir patterns deduplicate")
def patterns(
    context: typer.Context,
    id_: Annotated[str | None, typer.Argument(metavar="[ID]", help="A pattern to show in full.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the whole reference.")] = False,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema of a spec.")] = False,
    test: Annotated[bool, typer.Option("--test", help="Run the examples.")] = False,
    json: Json = False,
) -> None:
    """List the patterns that a transform's steps can use."""
    from orchestration.transforms.library import examples, reference
    from orchestration.transforms.spec.json_schema import spec_schema

    catalog = _catalog(context)
    chosen = [catalog.get(id_)] if id_ else catalog.all()
    if test:
        problems = {pattern.id: examples.try_pattern(pattern, catalog) for pattern in chosen}
        if json:
            print_json(
                [{"id": name, "passed": not found, "problems": found} for name, found in problems.items()]
            )
        else:
            print_table(
                ["pattern", "examples"],
                [[k, p] for k, found in problems.items() for p in found or ["passed"]],
            )
        raise typer.Exit(int(any(problems.values())))
    if schema:
        print_json(spec_schema(catalog))
    elif json:
        print_json([reference.describe(pattern) for pattern in chosen])
    elif id_ or markdown:
        print(reference.section(chosen[0]) if id_ else reference.page(catalog), end="")
    else:
        rows = [[p.id, p.family, p.version, p.runtime, ", ".join(p.engines), p.summary] for p in chosen]
        print_table(["id", "family", "version", "runtime", "engines", "does"], rows)
