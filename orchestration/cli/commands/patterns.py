"""`weir patterns`: the pattern library."""

from typing import TYPE_CHECKING, Annotated

import typer

from orchestration.cli.options import Json
from orchestration.cli.output import print_json, print_table
from orchestration.errors import WeirError
from orchestration.workspace import Workspace

if TYPE_CHECKING:
    from orchestration.transforms.library.catalog import Catalog

app = typer.Typer()


def open_catalog(context: typer.Context) -> "Catalog":
    """weir's patterns, and the workspace's own if this is one."""
    from orchestration.transforms.library.catalog import Catalog

    try:
        root = Workspace.open(context.obj).root
    except WeirError:
        root = None
    return Catalog(root)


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

    catalog = open_catalog(context)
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
        rows = [[p.id, p.family, p.version, p.runtime, reference.engines(p), p.summary] for p in chosen]
        print_table(["id", "family", "version", "runtime", "engines", "does"], rows)
