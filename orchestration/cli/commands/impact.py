"""`weir impact`."""

import gc
import json
from typing import Annotated, Any

import typer

from orchestration.cli.options import Json, ReadTarget, open_workspace
from orchestration.cli.output import plain, print_table, progress, styled
from orchestration.errors import WeirError

app = typer.Typer()


@app.command(epilog="Example: weir impact payments.status")
def impact(
    context: typer.Context,
    field: Annotated[str, typer.Argument(metavar="TABLE.COLUMN", help="A column; or TABLE.* for its rows.")],
    upstream: Annotated[bool, typer.Option("--upstream", help="Show what the field came from.")] = False,
    candidate: Annotated[bool, typer.Option("--candidate", help="Read the last blocked candidate.")] = False,
    full_paths: Annotated[bool, typer.Option("--full-paths", help="Do not cut long paths short.")] = False,
    reviewer: Annotated[
        str | None,
        typer.Option("--save-fixture", metavar="TEAM", help="Keep the answer, as reviewed by TEAM."),
    ] = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Show what a field can affect, or what it came from."""
    from orchestration.lineage.stored import generation_of, impact_of

    if upstream and reviewer is not None:
        raise WeirError("A fixture holds what a field affects.", fix="Leave out --upstream.")
    gc.disable()  # a large graph has no cycles to free, and looking for them takes a third of the time
    workspace = open_workspace(context, target)
    ledger = generation_of(workspace, candidate=candidate).ledger
    answer = impact_of(ledger, field, upstream=upstream, full_paths=full_paths)
    if reviewer is not None:
        from orchestration.lineage.records import record_fixture

        progress(f"Wrote {workspace.shown(record_fixture(workspace, answer, reviewer))}")
    if as_json:
        # Not indented: Python's fast encoder is used only then, and an answer can be large.
        print(json.dumps(answer))
    else:
        _print(
            answer,
            f"the candidate of run {ledger.run_id}" if candidate else f"generation {ledger.generation}",
        )


def _print(answer: dict[str, Any], where: str) -> None:
    is_upstream = answer["direction"] == "upstream"
    count, unknown = len(answer["fields"]), len(answer["unknown"])
    fields = f"{count or 'no'}{' known' * bool(unknown)} field{'s' * (count > 1)}"
    print(plain(f"{answer['field']} {'comes from' if is_upstream else 'affects'} {fields} in {where}."))
    print_section(
        "Fields",
        ("field", "via", "path"),
        [
            (f["field"] + " (source)" * f.get("source", False), ", ".join(f["via"]), _path(f, is_upstream))
            for f in answer["fields"]
        ],
    )
    print_section(
        "Unknown: lineage stops here" if is_upstream else "Unknown: these may be affected",
        ("field", "owner", "why"),
        [(u["field"], u["owner"] or "no owner", why_unknown(u)) for u in answer["unknown"]],
    )
    print_section(
        "Checks",
        ("check", "model", "via"),
        [
            (c["name"], c["model"], ", ".join(c["via"]) if c["certain"] else "possibly")
            for c in answer.get("checks", ())
        ],
    )
    print_section(
        "Consumers",
        ("exposure", "type", "owner", "affected"),
        [
            (c["name"], c["type"], c["owner"] or "", "yes" if c["certain"] else "possibly")
            for c in answer.get("consumers", ())
        ],
    )
    print_section(
        "Made by",
        ("table", "generation", "run", "rule version"),
        [
            (m["table"], m["generation"], m["run_id"], m["rule_version"] or "")
            for m in answer.get("made_by", ())
        ],
    )


def why_unknown(entry: dict[str, Any]) -> str:
    if entry["origin"] == entry["field"]:
        return entry["reason"]
    return f"It depends on what is unknown of {entry['origin'].rpartition('.')[0]}."


def _path(entry: dict[str, Any], is_upstream: bool) -> str:
    arrow = " <-{}- {}" if is_upstream else " -{}-> {}"
    steps = "".join(map(arrow.format, entry["edges"], entry["path"][1:]))
    cut = "... " * (entry["depth"] > len(entry["edges"]))
    return f"{cut}{entry['path'][0]}{steps}{' (declared)' * entry['declared']}"


def print_section(title: str, header: tuple[str, ...], rows: list[Any]) -> None:
    if rows:
        print(f"\n{styled(title, 'bold')}")
        print_table(header, rows, indent="  ")
