"""Prints what drills found: a part for each source, and then the blind spots."""

import textwrap
from collections import Counter
from typing import TYPE_CHECKING, Any

from orchestration.cli.output import plain, print_table, styled

if TYPE_CHECKING:
    from orchestration.drills.results import Drill, DrilledSource, DrillRun

_KINDS = {"landing": "landing table", "stored": "source", "external": "external source"}


def print_drills(run: "DrillRun") -> None:
    sources = {source.source: source for source in run.sources}
    for name in dict.fromkeys(drill.source for drill in run.drills):
        drills = [drill for drill in run.drills if drill.source == name]
        _print_heading(sources[name] if name else None)
        _print_results(drills)
        print()
    for drill in run.drills:
        if drill.blind_spot:
            _print_blind_spot(drill)
    for notice in run.notices:
        print(styled(_filled(notice), "yellow"))
    _print_totals(run)


def _filled(text: str, hang: str = "") -> str:
    return textwrap.fill(
        plain(text), 100, subsequent_indent=hang, break_long_words=False, break_on_hyphens=False
    )


def _print_heading(source: "DrilledSource | None") -> None:
    if source is None:
        print(styled("Models that read no source", "bold"))
        return
    print(styled(plain(f"{source.source} ({_KINDS.get(source.kind, source.kind)})"), "bold"))

    def shown(role: str, value: Any) -> str:
        return f"{role.replace('_', ' ')} {' + '.join(value) if role == 'key' else value}"

    for origin, label in {"flag": "From flags", "meta": "From meta.weir", "inferred": "Inferred"}.items():
        choices = [(role, each["value"]) for role, each in source.chosen.items() if each["from"] == origin]
        if listed := [shown(role, value) for role, value in choices if role != "source"]:
            print(plain(f"{label}: {', '.join(listed)}"))


def _print_results(drills: list["Drill"]) -> None:
    if ran := [drill for drill in drills if not drill.skipped]:
        rows = [
            (d.name, d.verdict, d.rows_affected, d.first_caught_at or "-", _serving(d), d.fault) for d in ran
        ]
        print()
        print_table(("drill", "result", "rows", "first caught at", "serving", "fault"), rows)
    _print_matrix([drill for drill in ran if drill.findings])
    if sized := [(drill.name, drill.smallest) for drill in drills if drill.smallest]:
        print()
        sizes = [(name, found.summary, _catchers(found.caught_by)) for name, found in sized]
        print_table(("drill", "by size", "caught by"), sizes)
    notes = [
        f"{drill.name} stops the run: {textwrap.shorten(drill.build_error.splitlines()[0], 250)}"
        for drill in ran
        if drill.build_error
    ]
    for reason in dict.fromkeys(drill.skipped for drill in drills if drill.skipped):
        notes.append(f"Skipped {', '.join(d.name for d in drills if d.skipped == reason)}: {reason}")
    if notes:
        print("", *(_filled(note, "  ") for note in notes), sep="\n")


def _catchers(checks: list[str]) -> str:
    return f"{checks[0]} and {len(checks) - 1} more" if checks[1:] else next(iter(checks), "-")


def _cut(name: str) -> str:
    """dbt names a test after all its arguments, which would push the matrix off the screen."""
    return name if len(name) <= 72 else f"{name[:45]}...{name[-24:]}"


def _serving(drill: "Drill") -> str:
    return "-" if drill.build_error else "changes" if drill.serving_changed else "same"


def _print_matrix(drills: list["Drill"]) -> None:
    from orchestration.drills.results import matrix_columns

    marks = [{(f["model"], f["check"]): f["severity"] for f in each.findings} for each in drills]
    if checks := matrix_columns(drills):
        print()
        rows = [
            (_cut(f"{model}.{check}"), *(mark.get((model, check), ".") for mark in marks))
            for model, check in checks
        ]
        print_table(("check", *(each.name.partition("_")[0] for each in drills)), rows)


def _print_blind_spot(drill: "Drill") -> None:
    print(styled(plain(f"Blind spot: {drill.name} in {drill.model or drill.source}"), "red"))
    print(_filled(f"No check notices if {drill.fault}. That changes {', '.join(drill.changed_outputs)}."))
    if advice := drill.advice:
        print(_filled(advice["why"]))
        if advice["yaml"]:
            print(plain(f"Merge this into {advice['file']}:"), end="\n\n")
            print(textwrap.indent(advice["yaml"], "    "), end="")
    print()


def _print_totals(run: "DrillRun") -> None:
    counts = Counter(drill.verdict for drill in run.drills)
    others = [f"{counts[v]} {v}" for v in ("blocked", "warned", "harmless", "skipped") if counts[v]]
    if blind := [drill for drill in run.drills if drill.blind_spot]:
        spots = f"{len(blind)} blind spot{'s' * (len(blind) > 1)}"
        print(styled(spots + (f" (besides {', '.join(others)}):" if others else ":"), "red"))
        for place in dict.fromkeys(drill.model or drill.source for drill in blind):
            names = [drill.name for drill in blind if (drill.model or drill.source) == place]
            print(plain(f"  {place}: {', '.join(names)}"))
    elif counts["skipped"] == len(run.drills):
        print(styled("No drill could be run, so the blind spots are unknown.", "yellow"))
    else:
        print(styled(f"No blind spot among these drills: {', '.join(others)}.", "green"))
