"""`weir mutate`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from orchestration.cli.options import Json, ReadTarget, working
from orchestration.cli.output import finish, plain, print_table, styled

if TYPE_CHECKING:
    from orchestration.drills.mutate.results import LeftOut, MutantResult, MutationRun, Verdict

app = typer.Typer()

_RESULTS: tuple["Verdict", ...] = ("caught", "survived", "no_effect", "invalid")
_MOST_TABLES, _MOST_SENTENCES = 3, 3


@app.command(epilog="Example: weir mutate --select orders --min-score 0.9")
def mutate(
    context: typer.Context,
    select: Annotated[
        list[str] | None,
        typer.Option(
            "--select", "-s", metavar="S", help="A dbt selector of the models to mutate; may be repeated."
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="S", help="A dbt selector for what to leave alone; may be repeated."),
    ] = None,
    selector: Annotated[str | None, typer.Option(metavar="NAME", help="A selector of selectors.yml.")] = None,
    min_score: Annotated[
        float | None, typer.Option(metavar="X", help="Exit 1 if the score, from 0 to 1, is below this.")
    ] = None,
    show_all: Annotated[
        bool, typer.Option("--all", help="List every mutant, and not only the survivors.")
    ] = False,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Plant defects in the models' SQL, one at a time, and show those that no check notices."""
    with working(context, target) as workspace:
        run = workspace.mutate(select, exclude=exclude, selector=selector, min_score=min_score)
    finish(run, as_json, lambda run: _print_run(run, show_all))


def _print_run(run: "MutationRun", show_all: bool) -> None:
    for mutant in run.mutants:
        if show_all or mutant.result == "survived":
            _print_mutant(mutant)
    _print_left_out("Not mutated", run.not_mutated)
    _print_left_out("Checks not counted", run.checks_not_counted)
    counts = Counter((mutant.model, mutant.result) for mutant in run.mutants)
    if models := list(dict.fromkeys(mutant.model for mutant in run.mutants)):
        rows = [(model, *(counts[model, result] for result in _RESULTS)) for model in models]
        print_table(("model", *(result.replace("_", " ") for result in _RESULTS)), rows)
        print()
    _print_score(run)


def _print_mutant(mutant: "MutantResult") -> None:
    place = f"{mutant.file}:{mutant.line}" if mutant.line else mutant.file
    verdict = styled(mutant.result.replace("_", " "), "red" if mutant.result == "survived" else "dim")
    print(f"{plain(place)}  {verdict}\n  {plain(mutant.defect)}")
    if mutant.why or mutant.caught_by:
        warns = "" if mutant.blocks else ", which would only warn"
        print(plain(f"    {mutant.why or 'by ' + ', '.join(mutant.caught_by) + warns}"))
    for move in mutant.moves[:_MOST_TABLES]:
        sentences = move.sentences()
        more = len(sentences) - _MOST_SENTENCES
        for sentence in sentences[:_MOST_SENTENCES] + [f"and {more} more of its columns"] * (more > 0):
            print(plain(f"    {move.model}{'' if move.served else ' (not served)'}: {sentence}"))
    if others := [move.model for move in mutant.moves[_MOST_TABLES:]]:
        print(plain(f"    It also changes {', '.join(others)}."))
    if mutant.result == "survived" and not mutant.moves:
        print(plain(f"    It changes {', '.join(mutant.changed)}, whose rows differ from build to build."))
    print()


def _print_left_out(heading: str, items: list["LeftOut"]) -> None:
    if items:
        print(styled(heading, "bold"))
        for why in dict.fromkeys(item.why for item in items):
            print(plain(f"  {', '.join(item.name for item in items if item.why == why)}: {why}"))
        print()


def _print_score(run: "MutationRun") -> None:
    results = Counter(mutant.result for mutant in run.mutants)
    caught, judged = results["caught"], results["caught"] + results["survived"]
    if not judged:
        print("No mutant changed a table or failed a check, so there is nothing to score.")
        return
    warned = sum(mutant.result == "caught" and not mutant.blocks for mutant in run.mutants)
    text = f"Score {run.score:.2f}: the checks catch {caught:,} of {judged:,} mutants"
    text += f", {warned:,} of them with only a warning." if warned else "."
    print(styled(text, "red" if run.exit_status else "green" if caught == judged else "yellow"))
    if run.exit_status:
        print(styled(f"That is below the least score, {run.min_score:g}.", "red"))
    if caught < judged:
        print("`weir suggest` proposes checks and unit tests that catch the survivors.")
