"""`weir transform generate` and `weir transform accept`."""

from typing import TYPE_CHECKING, Annotated

import typer

from orchestration.cli.options import Json, ReadTarget, TransformName, pasteable, working
from orchestration.cli.output import plain, print_json, print_table

if TYPE_CHECKING:
    from orchestration.runs.transforms.generate import GeneratedDraft

app = typer.Typer()


@app.command(epilog='Example: weir transform generate big_orders --input orders --prompt "Orders over 100"')
def generate(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new transform.")],
    inputs: Annotated[
        list[str],
        typer.Option("--input", metavar="[ALIAS=]REF", help="A model, transform or source; may be repeated."),
    ],
    prompt: Annotated[str, typer.Option(metavar="TEXT", help="What the transform should do.")],
    send_rows: Annotated[
        int,
        typer.Option(
            min=0, max=100, metavar="N", help="Also send N rows of each input, without restricted columns."
        ),
    ] = 0,
    repairs: Annotated[
        int, typer.Option(min=0, max=10, metavar="N", help="How often an error goes back.")
    ] = 2,
    timeout: Annotated[
        float, typer.Option(min=1, max=3600, metavar="SECONDS", help="For each request.")
    ] = 300,
    endpoint: Annotated[str | None, typer.Option(metavar="URL", help="Default: WEIR_LLM_URL.")] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Default: WEIR_LLM_MODEL.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Write over a draft that is not accepted.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what would be sent, and send nothing.")
    ] = False,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Have a language model write a draft spec, which nothing builds until you accept it.

    It uses the OpenAI-compatible endpoint that you configure, with the key in WEIR_LLM_API_KEY.
    """
    with working(context, target) as workspace:
        draft = workspace.transforms.generate(
            name,
            inputs,
            prompt,
            send_rows=send_rows,
            repairs=repairs,
            timeout=timeout,
            endpoint=endpoint,
            model=model,
            replace=replace,
            dry_run=dry_run,
        )
    if as_json:
        print_json(draft)
    elif dry_run:
        for message in draft.messages:
            print(f"--- {message['role']}", *map(plain, message["content"].splitlines()), sep="\n")
        _print_notes(draft)
    else:
        _print_draft(draft)
        print(pasteable(context, f"Read it, and then accept it: weir transform accept {name}"))


def _print_draft(draft: "GeneratedDraft") -> None:
    print(draft.spec)
    print_table(("column", "type"), draft.columns.items())
    print()
    for error in draft.repairs:
        print(f"repaired: {error.cause}")
    _print_notes(draft)
    if trial := draft.trial:
        failed = "".join(f" The rule {plain(rule)} failed." for rule in trial.dataset_rules_failed)
        counts = f"{trial.rows_accepted:,} accepted, {trial.rows_quarantined:,} quarantined"
        print(f"Tried on {trial.rows_input:,} rows: {counts}.{failed}")
    print(f"Saved {draft.file}. The model was sent {draft.rows_sent or 'no'} rows.")


def _print_notes(draft: "GeneratedDraft") -> None:
    withheld = [f"Withheld as restricted: {', '.join(draft.withheld)}."] if draft.withheld else []
    for note in (*withheld, *draft.notes):
        print(f"note: {plain(note)}")


@app.command(epilog="Example: weir transform accept big_orders")
def accept(
    context: typer.Context,
    name: TransformName,
    by: Annotated[str | None, typer.Option(metavar="WHO", help="Default: your user name.")] = None,
    digest: Annotated[
        str | None,
        typer.Option("--digest", metavar="DIGEST", help="Accept it only if it still has this digest."),
    ] = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Record that you have read a spec, so that a generated draft may be built."""
    with working(context, target) as workspace:
        item = workspace.transforms.accept(name, by=by, digest=digest)
    record = item.acceptance or {}
    said = f"{name} was accepted by {plain(record.get('by'))} at {plain(record.get('at'))}."
    print_json(item) if as_json else print(said)
