from typing import Annotated

import typer

from orchestration.cli.options import Json, ReadTarget, Select, open_workspace
from orchestration.cli.output import print_json, print_table, progress_display

app = typer.Typer()


@app.command(epilog="Example: weir graph --order raw_reading,screened,deduplicated")
def graph(
    context: typer.Context,
    order: Annotated[
        str | None, typer.Option(metavar="a,b,c", help="Audit this order. Exits 1 if it breaks an edge.")
    ] = None,
    select: Select = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Print the order in which models are built, or audit one."""
    from orchestration.core import graph
    from orchestration.core.selection import Selection
    from orchestration.runs.host import Host
    from orchestration.runs.session import Session

    with progress_display() as progress:
        session = Session(open_workspace(context, target), host=Host(progress))
        names = {node.name for node in session.project.models}
        chosen = session.loader.choose(Selection(tuple(select))).nodes if select else names
        parents = graph.restrict(session.project.parents, names & chosen)
    kept = [name.strip() for name in (order or "").split(",") if name.strip()]
    audit = graph.audit(parents, kept)
    if as_json:
        resolved = {"order": list(parents), "edges": graph.edges(parents)}
        print_json(resolved | {"violations": audit.violations, "affected": audit.affected})
    elif order is None:
        print_table(
            ["", "model", "reads"], [(i, n, ", ".join(p)) for i, (n, p) in enumerate(parents.items(), 1)]
        )
    elif audit.violations:
        for parent, reader in audit.violations:
            print(f"{reader} reads {parent}, which {'comes later' if parent in kept else 'is left out'}.")
        print(f"\nBroken edges: {len(audit.violations)}. Affected models: {len(audit.affected)}.")
        print(f"  {', '.join(audit.affected)}")
    else:
        print("That order breaks no edge.")
    raise typer.Exit(int(bool(audit.violations)))
