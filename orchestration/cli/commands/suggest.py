"""`weir suggest`."""

import shlex
import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from orchestration.cli.options import Json, ReadTarget, pasteable, working
from orchestration.cli.output import finish, plain, styled

if TYPE_CHECKING:
    from orchestration.drills.suggest.results import Gap, Suggestion, Suggestions

app = typer.Typer()

_SHOWN = 5


@app.command(epilog="Example: weir suggest --select +orders --write")
def suggest(
    context: typer.Context,
    select: Annotated[
        list[str] | None,
        typer.Option(
            "--select", "-s", metavar="S", help="A dbt selector; may be repeated. Default: everything."
        ),
    ] = None,
    write: Annotated[
        bool, typer.Option("--write", help="Add the checks to the project's YAML files.")
    ] = False,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Propose the checks and unit tests that catch what drills and mutants show to be missed."""
    with working(context, target) as workspace:
        found = workspace.suggest(select=select, write=write)
    command = shlex.join(["weir", "suggest", *(word for s in select or [] for word in ("--select", s))])
    command += f" --target {shlex.quote(target)}" if target else ""
    finish(
        found, as_json, lambda result: _print(result, pasteable(context, f"To add them: {command} --write"))
    )


def _print(found: "Suggestions", next_step: str) -> None:
    for check in found.checks:
        _print_check(check, with_yaml=not found.written)
    if found.gaps:
        _print_gaps(found.gaps)
    if not found.checks:
        print(
            "No check was found for these."
            if found.gaps
            else "Nothing is missed, so there is nothing to add."
        )
    before, after = f"{found.score_before:.2f}", f"{found.score_after:.2f}"
    with_these = bool(found.checks)
    print(f"Mutation score: {before}" + f" without these checks, {after} with them" * with_these)
    print(
        f"Blind spots: {found.blind_spots_before}"
        + f" without them, {found.blind_spots_after} with" * with_these
    )
    for notice in found.notices:
        print("\n" + _wrapped(notice))
    if found.written:
        print("\n" + styled(plain(f"Wrote {', '.join(found.written)}."), "green"))
    elif found.checks:
        print("\n" + plain(next_step))


def _wrapped(text: str, indent: str = "") -> str:
    lines = textwrap.fill(plain(text), 110 - len(indent), break_on_hyphens=False, break_long_words=False)
    return textwrap.indent(lines, indent)


def _print_list(items: list[str]) -> None:
    for item in items[:_SHOWN]:
        print(plain(f"  - {item}"))
    if len(items) > _SHOWN:
        print(f"  - and {len(items) - _SHOWN} more")


def _print_check(check: "Suggestion", *, with_yaml: bool) -> None:
    place = ".".join(filter(None, [check.model, check.name]))
    title = f"Unit test {check.name}" if check.needs_review else f"{check.test} on {place}"
    print(styled(plain(title), "bold") + plain(f", in {check.file}, catches:"))
    _print_list(check.catches)
    if not check.needs_review:
        print(_wrapped(check.why, "  "))
    print("\n" + textwrap.indent(check.yaml, "    ") if with_yaml else "")


def _print_gaps(gaps: list["Gap"]) -> None:
    for model, why in dict.fromkeys((gap.model, gap.why) for gap in gaps):
        print(styled(plain(f"Still missed in {model}:"), "yellow"))
        _print_list([gap.missed for gap in gaps if (gap.model, gap.why) == (model, why)])
        print(_wrapped(why, "  "), end="\n\n")
