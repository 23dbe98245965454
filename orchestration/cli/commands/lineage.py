"""`weir lineage`."""

import json
from collections import Counter
from typing import Annotated, Any

import typer

from orchestration.cli.commands.impact import print_section, why_unknown
from orchestration.cli.options import Json, ReadTarget, open_workspace
from orchestration.cli.output import plain, print_json, progress, styled
from orchestration.errors import WeirError
from orchestration.workspace import Workspace

app = typer.Typer()


@app.command(epilog="Example: weir lineage --verify --source payments")
def lineage(
    context: typer.Context,
    openlineage: Annotated[
        bool,
        typer.Option("--openlineage", help="Print OpenLineage events: one a line, or a list with --json."),
    ] = False,
    namespace: Annotated[
        str, typer.Option(metavar="NAME", help="Of those events' jobs, and on DuckDB of their datasets.")
    ] = "weir",
    verify: Annotated[
        bool, typer.Option("--verify", help="Test the edges by perturbing data in a throwaway candidate.")
    ] = False,
    source: Annotated[
        list[str] | None, typer.Option(metavar="TABLE", help="Verify only what comes after this source.")
    ] = None,
    min_coverage: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="SHARE", help="In place of the policy's minimum.")
    ] = None,
    candidate: Annotated[bool, typer.Option("--candidate", help="Read the last blocked candidate.")] = False,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Show the field graph, its coverage and its gate. Exits with 1 if the gate fails."""
    from orchestration.lineage.audit import audit_trail
    from orchestration.lineage.openlineage import events
    from orchestration.lineage.stored import generation_of, graph_of

    if verify and (openlineage or candidate):
        raise WeirError(
            "--verify tests the published generation, and prints its own result.", fix="Give it alone."
        )
    if source and not verify:
        raise WeirError("--source limits a verification.", fix="Add --verify.")
    workspace = open_workspace(context, target)
    generation = generation_of(workspace, candidate=candidate)
    ledger = generation.ledger
    if openlineage and candidate:
        raise WeirError(
            "A blocked candidate is not lineage, so it has no events.", fix="Leave out --candidate."
        )
    trail = audit_trail(workspace, ledger, min_coverage)
    if verify:
        trail["verification"] = _verify(workspace, source or [])
        trail["passed"] = trail["passed"] and trail["verification"]["passed"]

    if openlineage:
        found = list(events(graph_of(ledger), ledger, namespace, generation))
        print(json.dumps(found, indent=2) if as_json else "\n".join(map(json.dumps, found)))
        for check in (check for check in trail["gate"] if check["blocking"]):
            progress(f"{check['name']} failed: {check['detail']}")
    elif as_json:
        print_json(trail)
    else:
        _print_verification(trail["verification"]) if verify else _print_graph(trail)
        _print_gate(trail, "The blocked candidate" if candidate else f"Generation {ledger.generation}")
    raise typer.Exit(0 if trail["passed"] else 1)


def _verify(workspace: Workspace, sources: list[str]) -> dict[str, Any]:
    from orchestration.drills.verify_lineage import verify_in
    from orchestration.runs.candidate import Candidate
    from orchestration.runs.host import Host
    from orchestration.runs.session import Session

    class Console(Host):
        def progress(self, message: str) -> None:
            progress(message)

    with Candidate.open(Session.as_published(workspace, Console())) as candidate:
        return verify_in(candidate, sources)


def _print_graph(trail: dict[str, Any]) -> None:
    inputs: dict[str, dict[str, list[str]]] = {}
    for edge in (edge for edge in trail["edges"] if edge["subtype"] != "ROWS"):
        subtype = edge["subtype"] + " declared" * edge["declared"]
        inputs.setdefault(edge["output"], {}).setdefault(edge["input"], []).append(subtype)
    rows = [
        (output if at == 0 else "", name, ", ".join(subtypes))
        for output, named in inputs.items()
        for at, (name, subtypes) in enumerate(named.items())
    ]
    print_section("Edges (model.* is which rows the model has)", ("output", "input", "via"), rows)


def _print_verification(found: dict[str, Any]) -> None:
    edges = [
        (e["input"], e["output"], e["subtype"] + " declared" * e["declared"], e["status"])
        for e in found["edges"]
    ]
    print_section("Edges", ("input", "output", "via", "status"), edges)
    print_section(
        "Not judged, as they differ from build to build", ("field",), [(f,) for f in found["unstable"]]
    )
    missed = [(entry["input"], entry["output"]) for entry in found["missed"]]
    print_section("Influences that have no edge", ("input", "output"), missed)
    counts = Counter(edge["status"] for edge in found["edges"])
    verdict = styled(
        f"{len(missed)} influence{'s' * (len(missed) != 1)} with no edge", "red" if missed else "green"
    )
    print(f"\n{counts['confirmed']} edges confirmed, {counts['not seen']} not seen, {verdict}.")


def _print_gate(trail: dict[str, Any], subject: str) -> None:
    unknown = [(u["field"], u["owner"] or "no owner", why_unknown(u)) for u in trail["unknown"]]
    print_section("Unknown", ("field", "owner", "why"), unknown)
    checks = [
        (
            "pass" if c["passed"] else "FAIL" if c["blocking"] else "unknown",
            c["name"],
            c["model"],
            c["detail"] or "",
        )
        for c in trail["gate"]
    ]
    print_section("Gate", ("result", "check", "model", "detail"), checks)
    print("\n" + plain(f"{subject}: {trail['coverage']['summary']}."))
