"""`weir transform suggest`: field mappings from some inputs to a target."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestration.cli.options import Json, open_library
from orchestration.cli.output import finish, plain, print_table, progress

if TYPE_CHECKING:
    from orchestration.runs.transforms.suggest.results import SuggestedDraft, Trial

app = typer.Typer()


@app.command(epilog="Example: weir transform suggest --input vendor.csv --target WeatherObserved.json")
def suggest(
    context: typer.Context,
    inputs: Annotated[
        list[str],
        typer.Option(
            "--input", metavar="[ALIAS=]REF|FILE", help="A published table or a file. May be repeated."
        ),
    ],
    target: Annotated[
        Path, typer.Option(metavar="FILE", help="A JSON Schema, a contract, or a file of example rows.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="SPEC", help="Write the draft spec to this file.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let --out replace a file.")] = False,
    joins: Annotated[
        list[str] | None,
        typer.Option(
            "--join",
            metavar="ALIAS:COLUMN=ITS_COLUMN",
            help="How to join an input. Default: by the key that fits.",
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The transform's name. Default: the spec's file's.")
    ] = None,
    tenant: Annotated[str | None, typer.Option(help="The spec's tenant, which can fill a field.")] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|DIR|none", help="The embedding model: on Hugging Face, in a folder, or none."
        ),
    ] = None,
    read: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A setting of landing's reader, such as date_order=dmy."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Suggest a mapping for each field of a target, and try them on sample rows."""
    result = open_library(context).suggest_mappings(
        inputs,
        target,
        joins=joins or (),
        read=read,
        name=name,
        tenant=tenant,
        model=model,
        out=out,
        overwrite=overwrite,
        progress=progress,
    )
    for note in result.notes:
        progress(f"note: {plain(note)}")
    finish(result, as_json, _print_draft)


def _print_draft(draft: "SuggestedDraft") -> None:
    rows = [
        (each.target, each.source_field or f"{each.kind} {each.value}", f"{each.confidence:.2f}", each.why)
        for each in draft.mappings
    ]
    print_table(("target", "from", "confidence", "why"), rows, right=[2]) if rows else print("Nothing fits.")
    required = {each.name for each in draft.fields if each.required}
    if draft.unmapped:
        print("\nUnmapped: " + plain(", ".join(n + " (required)" * (n in required) for n in draft.unmapped)))
    _print_trial(draft.trial)
    print(f"Wrote {plain(draft.file)}" if draft.file else "To save the draft spec, pass --out.")


def _print_trial(trial: "Trial") -> None:
    if error := trial.error:
        print(
            f"\nThe draft could not be tried. {plain(error.place)}: {plain(error.cause)} {plain(error.fix or '')}"
        )
        return
    tried = trial.rows_accepted + trial.rows_quarantined
    print(
        f"\nTried on {tried:,} rows: {trial.rows_accepted:,} accepted, {trial.rows_quarantined:,} quarantined."
    )
    if trial.failed_rules:
        print_table(("rule", "rows"), trial.failed_rules.items(), indent="  ")
