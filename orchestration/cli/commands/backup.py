"""`weir backup` and `restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestration.cli.options import Json, pasteable, working
from orchestration.cli.output import finish, plain
from orchestration.cli.summary import print_notices

if TYPE_CHECKING:
    from orchestration.runs.backup import Backup
    from orchestration.runs.restore import Restore

app = typer.Typer()


@app.command(epilog="Example: weir backup ../shop-backup.zip")
def backup(
    context: typer.Context,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The file to write. It is a zip archive.")],
    as_json: Json = False,
) -> None:
    """Write all that cannot be rebuilt, such as snapshots' history, as one file."""
    with working(context) as workspace:
        result = workspace.backup(out)
    finish(result, as_json, _print_backup)


@app.command(epilog="Example: weir restore ../shop-backup.zip")
def restore(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that `weir backup` wrote.")],
    as_json: Json = False,
) -> None:
    """Verify a backup and publish what it holds. What was published before is kept."""
    with working(context) as workspace:
        result = workspace.restore(file)
    finish(result, as_json, lambda _: _print_restore(context, result))


def _print_backup(result: "Backup") -> None:
    print(plain(f"Wrote {result.path} ({result.bytes / 1e6:,.1f} MB)."))
    held = [
        f"Generation {t.generation} of '{t.target}', with its ledger and journal." for t in result.targets
    ]
    held += ["The state of the transforms."] if result.transforms else []
    _print_list(
        "It holds:", held + [f"{name}, which is not in git." for name in result.reviews] or ["No table."]
    )
    _print_list("It does not hold:", result.left_out)
    print_notices(result.notices)


def _print_restore(context: typer.Context, result: "Restore") -> None:
    print(f"The backup was taken at {plain(result.created_at)}.")
    for each in result.targets:
        state = "restored" if each.outcome == "restored" else "published already"
        print(plain(f"'{each.target}' is {state}, as generation {each.generation}, in {each.warehouse}."))
        if each.replaced:
            saved = f", and is saved in {each.replaced_backup}" if each.replaced_backup else ""
            print(plain(f"  Generation {each.replaced} was published before. It is kept{saved}."))
    if result.transforms:
        print(plain(f"Restored the state of {', '.join(dict.fromkeys(result.transforms))}."))
    for name in result.reviews:
        print(plain(f"Restored {name}."))
    _print_list("The backup does not hold:", result.left_out)
    print_notices(result.notices)
    print(pasteable(context, "Next: weir status"))


def _print_list(title: str, lines: list[str]) -> None:
    print(title)
    for line in lines:
        print(f"  {plain(line)}")
