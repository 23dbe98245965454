"""`weir preview` and `publish`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestration.cli.commands.run import finish_run, with_flags_of_run
from orchestration.cli.options import Json, TargetOption, parse_variables, pasteable, working
from orchestration.cli.output import finish, plain, print_table, styled
from orchestration.cli.summary import print_checks, print_notices
from orchestration.errors import UsageError

if TYPE_CHECKING:
    from orchestration.runs.previews.results import Preview
    from orchestration.runs.previews.stored import KeptPreview

app = typer.Typer()

_VERDICTS = {
    "ready": ("is ready. Nothing was published.", "green"),
    "unchanged": ("is the same as its base.", "bold"),
    "blocked": ("is blocked.", "red"),
}


@app.command(epilog="Example: weir preview --base production.duckdb --markdown comment.md")
@with_flags_of_run
def preview(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Default: the git branch's.")] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="TARGET|FILE", help="Start from another target, or a copy of a published file."),
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write the review as a pull request's comment.")
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="OUT", help="Write the review as a page.")] = None,
    list_them: Annotated[bool, typer.Option("--list", help="List the previews that are kept.")] = False,
    drop: Annotated[bool, typer.Option("--drop", help="Drop the preview.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", hidden=True)] = False,
    **flags: Any,
) -> None:
    """Build, check and compare what the working tree changes, and publish nothing.

    It exits 1 if a check blocks the preview, or it cannot be built.
    """
    as_json, target = flags.pop("as_json"), flags.pop("target")
    if dry_run:
        raise UsageError("A preview has no --dry-run.", fix="`weir run --dry-run` shows what it would build.")
    if list_them or drop:
        if any([base, markdown, html, *flags.values(), list_them and (drop or name)]):
            flag, takes = ("--list", "") if list_them else ("--drop", "a name, ")
            raise UsageError(f"{flag} builds nothing, and takes only {takes}--target and --json.", place=flag)
        _list_or_drop(context, target, name, drop, as_json)
    flags["vars"] = parse_variables(flags.pop("variables"))
    with working(context, target) as workspace:
        result = workspace.preview(name, base=base, markdown=markdown, html=html, **flags)
    result.next = [pasteable(context, line) for line in result.next]
    if result.error:
        print(f"error: {result.error}", file=sys.stderr)
    finish(result, as_json, print_preview)


def _list_or_drop(
    context: typer.Context, target: str | None, name: str | None, drop: bool, as_json: bool
) -> None:
    with working(context, target) as workspace:
        if not drop:
            finish(workspace.previews(), as_json, _print_list)
        dropped = workspace.drop_preview(name)
    finish(dropped, as_json, lambda _: print(f"Dropped the preview {plain(dropped.name)}."))


def print_preview(result: "Preview") -> None:
    if result.error:
        print_notices(result.notices)
        return
    from orchestration.cli.change_review import print_review

    print_review(result, plain(f"From {result.base} to the preview {result.name}"))
    print()
    print_checks(result.checks)
    print_notices(result.notices)
    verdict, colour = _VERDICTS[result.outcome]
    print(styled(f"The preview {plain(result.name)} {verdict}", colour))
    for line in result.next:
        print(f"  {plain(line)}")


def _print_list(kept: "list[KeptPreview]") -> None:
    if not kept:
        print("There are no previews.")
        return
    rows = [
        (p.name, p.target, p.outcome, p.base, p.created_by, p.expires_at, p.why_not or "It can be published.")
        for p in kept
    ]
    print_table(["preview", "target", "outcome", "base", "by", "expires", ""], rows)


@app.command(epilog="Example: weir publish raise-costs")
def publish(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The preview.")],
    by: Annotated[
        str | None, typer.Option(metavar="WHO", help="For the history. Default: your login name.")
    ] = None,
    target: TargetOption = None,
    as_json: Json = False,
) -> None:
    """Publish exactly the rows of a preview, with no rebuild.

    It refuses one that is blocked or for another target, or whose base is no longer published.
    """
    from orchestration.runs.result import RefusedRunError

    try:
        with working(context, target) as workspace:
            result = workspace.publish(name, by=by)
    except RefusedRunError as refused:
        result = refused.result
    finish_run(context, result, as_json)
