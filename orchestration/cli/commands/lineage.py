"""`weir impact` and `lineage`."""

import gc
import json
from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestration.cli.options import CandidateFlag, Json, ReadTarget, open_workspace, working
from orchestration.cli.output import plain, print_json, print_table, progress, styled
from orchestration.errors import WeirError

if TYPE_CHECKING:
    from orchestration.runs.lineage_commands import AuditTrail, Impact

app = typer.Typer()


@app.command(epilog="Example: weir impact payments.status")
def impact(
    context: typer.Context,
    field: Annotated[str, typer.Argument(metavar="TABLE.COLUMN", help="A column; or TABLE.* for its rows.")],
    upstream: Annotated[bool, typer.Option("--upstream", help="Show what the field came from.")] = False,
    candidate: CandidateFlag = False,
    full_paths: Annotated[bool, typer.Option("--full-paths", help="Do not cut long paths short.")] = False,
    reviewer: Annotated[
        str | None,
        typer.Option("--save-fixture", metavar="TEAM", help="Keep the answer, as reviewed by TEAM."),
    ] = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Show what a field can affect, or what it came from."""
    gc.disable()  # a large graph has no cycles to free, and looking for them takes a third of the time
    answer = open_workspace(context, target).impact(
        field, upstream=upstream, candidate=candidate, full_paths=full_paths, save_fixture=reviewer
    )
    if answer.fixture:
        progress(f"Wrote {answer.fixture}")
    if as_json:
        # Not indented: Python's fast encoder is used only then, and an answer can be large.
        print(json.dumps(answer.to_json()))
    else:
        where = f"the candidate of run {answer.run_id}" if candidate else f"generation {answer.generation}"
        _print_impact(answer, where)


def _print_impact(answer: "Impact", where: str) -> None:
    is_upstream = answer.direction == "upstream"
    count, unknown = len(answer.fields), len(answer.unknown)
    fields = f"{count or 'no'}{' known' * bool(unknown)} field{'s' * (count > 1)}"
    print(plain(f"{answer.field} {'comes from' if is_upstream else 'affects'} {fields} in {where}."))
    _print_section(
        "Fields",
        ("field", "via", "path"),
        [
            (f["field"] + " (source)" * f.get("source", False), ", ".join(f["via"]), _path(f, is_upstream))
            for f in answer.fields
        ],
    )
    _print_section(
        "Unknown: lineage stops here" if is_upstream else "Unknown: these may be affected",
        ("field", "owner", "why"),
        [(u["field"], u["owner"] or "no owner", _why_unknown(u)) for u in answer.unknown],
    )
    _print_section(
        "Checks",
        ("check", "model", "via"),
        [
            (c["name"], c["model"], ", ".join(c["via"]) if c["certain"] else "possibly")
            for c in answer.checks or ()
        ],
    )
    _print_section(
        "Consumers",
        ("exposure", "type", "owner", "affected"),
        [
            (c["name"], c["type"], c["owner"] or "", "yes" if c["certain"] else "possibly")
            for c in answer.consumers or ()
        ],
    )
    _print_section(
        "Made by",
        ("table", "generation", "run", "rule version"),
        [(m["table"], m["generation"], m["run_id"], m["rule_version"] or "") for m in answer.made_by or ()],
    )


def _why_unknown(entry: dict[str, Any]) -> str:
    if entry["origin"] == entry["field"]:
        return entry["reason"]
    return f"It depends on what is unknown of {entry['origin'].rpartition('.')[0]}."


def _path(entry: dict[str, Any], is_upstream: bool) -> str:
    arrow = " <-{}- {}" if is_upstream else " -{}-> {}"
    steps = "".join(map(arrow.format, entry["edges"], entry["path"][1:]))
    cut = "... " * (entry["depth"] > len(entry["edges"]))
    return f"{cut}{entry['path'][0]}{steps}{' (declared)' * entry['declared']}"


def _print_section(title: str, header: tuple[str, ...], rows: list[Any]) -> None:
    if rows:
        print(f"\n{styled(title, 'bold')}")
        print_table(header, rows, indent="  ")


@app.command(epilog="Example: weir lineage --verify --source payments")
def lineage(
    context: typer.Context,
    openlineage: Annotated[
        bool,
        typer.Option("--openlineage", help="Print OpenLineage events: one a line, or a list with --json."),
    ] = False,
    namespace: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Of those events' jobs, and on DuckDB of their datasets. Default: weir."
        ),
    ] = None,
    standard_names: Annotated[
        bool,
        typer.Option(
            "--standard-names", help="Name those jobs and datasets as OpenLineage's dbt integration does."
        ),
    ] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Test the edges by perturbing data in a throwaway candidate.")
    ] = False,
    source: Annotated[
        list[str] | None, typer.Option(metavar="TABLE", help="Verify only what comes after this source.")
    ] = None,
    min_coverage: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="SHARE", help="In place of the policy's minimum.")
    ] = None,
    candidate: CandidateFlag = False,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Show the field graph, its coverage and its gate. Exits with 1 if the gate fails."""
    if verify and (openlineage or candidate):
        raise WeirError(
            "--verify tests the published generation, and prints its own result.", fix="Give it alone."
        )
    if source and not verify:
        raise WeirError("--source limits a verification.", fix="Add --verify.")
    if standard_names and not openlineage:
        raise WeirError("--standard-names names what is in OpenLineage events.", fix="Add --openlineage.")
    if openlineage and candidate:
        raise WeirError(
            "A blocked candidate is not lineage, so it has no events.", fix="Leave out --candidate."
        )
    with working(context, target) as workspace:
        if verify:
            trail = workspace.verify_lineage(source, min_coverage=min_coverage)
        else:
            trail = workspace.lineage(candidate=candidate, min_coverage=min_coverage)
    if openlineage:
        events = workspace.openlineage(namespace, standard_names=standard_names)
        print(json.dumps(events, indent=2) if as_json else "\n".join(map(json.dumps, events)))
        for check in (check for check in trail.gate if check["blocking"]):
            progress(f"{check['name']} failed: {check['detail']}")
    elif as_json:
        print_json(trail)
    else:
        _print_verification(trail.verification) if trail.verification else _print_graph(trail)
        _print_gate(trail, "The blocked candidate" if candidate else f"Generation {trail.generation}")
    raise typer.Exit(trail.exit_status)


def _print_graph(trail: "AuditTrail") -> None:
    inputs: dict[str, dict[str, list[str]]] = {}
    for edge in (edge for edge in trail.edges if edge["subtype"] != "ROWS"):
        subtype = edge["subtype"] + " declared" * edge["declared"]
        inputs.setdefault(edge["output"], {}).setdefault(edge["input"], []).append(subtype)
    rows = [
        (output if at == 0 else "", name, ", ".join(subtypes))
        for output, named in inputs.items()
        for at, (name, subtypes) in enumerate(named.items())
    ]
    _print_section("Edges (model.* is which rows the model has)", ("output", "input", "via"), rows)


def _print_verification(found: dict[str, Any]) -> None:
    edges = [
        (e["input"], e["output"], e["subtype"] + " declared" * e["declared"], e["status"])
        for e in found["edges"]
    ]
    _print_section("Edges", ("input", "output", "via", "status"), edges)
    _print_section(
        "Not judged, as they differ from build to build", ("field",), [(f,) for f in found["unstable"]]
    )
    missed = [(entry["input"], entry["output"]) for entry in found["missed"]]
    _print_section("Influences that have no edge", ("input", "output"), missed)
    counts = Counter(edge["status"] for edge in found["edges"])
    verdict = styled(
        f"{len(missed)} influence{'s' * (len(missed) != 1)} with no edge", "red" if missed else "green"
    )
    print(f"\n{counts['confirmed']} edges confirmed, {counts['not seen']} not seen, {verdict}.")


def _print_gate(trail: "AuditTrail", subject: str) -> None:
    unknown = [(u["field"], u["owner"] or "no owner", _why_unknown(u)) for u in trail.unknown]
    _print_section("Unknown", ("field", "owner", "why"), unknown)
    checks = [
        (
            "pass" if c["passed"] else "FAIL" if c["blocking"] else "unknown",
            c["name"],
            c["model"],
            c["detail"] or "",
        )
        for c in trail.gate
    ]
    _print_section("Gate", ("result", "check", "model", "detail"), checks)
    print("\n" + plain(f"{subject}: {trail.coverage['summary']}."))
