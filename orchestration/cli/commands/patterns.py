"""`weir patterns` and `apply`, which need no workspace."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestration.cli.options import Json, open_library
from orchestration.cli.output import finish, plain, print_json, print_table, progress, styled
from orchestration.errors import WeirError

if TYPE_CHECKING:
    from orchestration.runs.apply import Applied

app = typer.Typer()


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
    library = open_library(context)
    if test:
        tests = library.test_patterns(id_)
        found = [[each.id, problem] for each in tests for problem in each.problems or ["passed"]]
        print_json(tests) if json else print_table(["pattern", "examples"], found)
        raise typer.Exit(int(not all(each.passed for each in tests)))
    if schema:
        print_json(library.spec_schema())
    elif json:
        print_json(library.patterns(id_))
    elif id_ or markdown:
        print(library.pattern_reference(id_), end="")
    else:
        rows = [[p.id, p.family, p.version, p.runtime, p.runs_on, p.summary] for p in library.patterns()]
        print_table(["id", "family", "version", "runtime", "engines", "does"], rows)


@app.command(epilog="Example: weir apply orders.yaml --input orders.csv --out checked")
def apply(
    context: typer.Context,
    spec: Annotated[Path, typer.Argument(help="A transform, or an Open Lakehouse Contract.")],
    inputs: Annotated[
        list[str] | None,
        typer.Option(
            "--input",
            metavar="[ALIAS=]FILE",
            help="The file, folder or quoted pattern to read. Repeat it for other inputs.",
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write.")] = None,
    read: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A setting of landing's reader, such as date_order=dmy."),
    ] = None,
    sql: Annotated[bool, typer.Option("--sql", help="Print the query, and run nothing.")] = False,
    allow_external_logic: Annotated[
        bool,
        typer.Option("--allow-external-logic", help="Let a contract run the Python script that it names."),
    ] = False,
    engine: Annotated[str, typer.Option(metavar="duckdb|spark", help="The engine that runs it.")] = "duckdb",
    master: Annotated[
        str | None, typer.Option(metavar="URL", help="Spark's master, or a Spark Connect URL (sc://).")
    ] = None,
    json: Json = False,
) -> None:
    """Run one transform on a file, and write accepted.parquet and quarantined.parquet."""
    library = open_library(context)
    if sql:
        queries = library.apply_sql(spec, inputs, read=read, engine=engine, master=master)
        print_json(queries) if json else print(queries["accepted"])
        return
    if out is None:
        raise WeirError("There is nowhere to write.", fix="Pass --out DIR, or --sql to print the query.")
    result = library.apply(
        spec, inputs, out, read=read, allow_external_logic=allow_external_logic, engine=engine, master=master
    )
    for note in result.notes:
        progress(f"note: {note}")
    finish(result, json, _print_result)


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
