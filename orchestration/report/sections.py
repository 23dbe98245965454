"""The report's sections other than lineage's, as blocks for the template."""

from typing import Any

from orchestration.core import periods
from orchestration.core.ledger import Ledger
from orchestration.core.project import Check, Project
from orchestration.drills.results import load_drills, matrix_columns
from orchestration.engines.database import DatabaseError
from orchestration.engines.warehouse import Generation
from orchestration.lineage.masking import hidden_columns
from orchestration.report import measures
from orchestration.report.grid import build_grid, check_state
from orchestration.report.plot import draw
from orchestration.runs.session import Session

Section = dict[str, Any]
_RECENT_RUNS = 50


def _section(name: str, title: str, *blocks: dict[str, Any]) -> Section:
    return {"id": name, "title": title, "blocks": list(blocks)}


def _table(header: tuple[str, ...], rows: list[Any]) -> dict[str, Any]:
    return {"table": {"header": header, "rows": rows}}


def blocked(candidate: Generation, project: Project | None) -> Section:
    ledger = candidate.ledger
    grid = build_grid(ledger, "blocked")
    grid.rows[:] = [row for row in grid.rows if not row.check.passed]
    return _section(
        "blocked",
        "Blocked candidate",
        {"text": f"The run of {ledger.created_at} was not published. See `weir query --candidate`."},
        {"grid": grid},
        {"details": {"summary": "Its measures", "blocks": _plots(candidate, project)}},
    )


def graph(ledger: Ledger) -> Section:
    states: dict[str, str] = {}
    for level in ("pass", "unknown", "waived", "warn", "fail"):
        states |= {check.model: level for check in ledger.checks if check_state(check) == level}
    nodes = {
        name: f"{name}: {table.rows:,} rows" if table.stored else name
        for name, table in ledger.tables.items()
    }
    edges = [(parent, name) for name, table in ledger.tables.items() for parent in table.parents]
    return _section(
        "graph",
        "Graph",
        {"text": "Each table takes the colour of its worst check. A grey one has no check."},
        {"graph": {"nodes": nodes, "edges": edges, "states": states}},
    )


def checks(ledger: Ledger) -> Section:
    return _section("checks", "Checks", {"grid": build_grid(ledger, "failure")})


def checked_measures(generation: Generation, project: Project | None) -> Section:
    text = "The shaded band is what the check allows. A bar is the range of a period's values."
    return _section("measures", "Measures", {"text": text}, *_plots(generation, project))


def _plots(generation: Generation, project: Project | None) -> list[dict[str, Any]]:
    ledger = generation.ledger
    evaluated = {(result.model, result.name) for result in ledger.checks}
    subjects: dict[tuple[str, ...], list[Check]] = {}
    for check in project.checks if project else []:
        if check.expectation and (check.model, check.name) in evaluated:
            if check.test in ("no_negative", "ceiling"):
                subjects.setdefault((check.model, "bounds", *check.columns), []).append(check)
            elif check.test in ("row_ratio", "volatility"):
                subjects[check.model, check.name] = [check]
    found: list[measures.Series] = []
    notes = []
    with generation.read() as database:
        for group in subjects.values():
            check, table = group[0], ledger.tables[group[0].model]
            hidden = hidden_columns(ledger, check.model)
            try:
                if hidden & {name.lower() for name in check.columns}:
                    notes.append(f"{check.model}.{check.name} is not plotted: it reads a classified column.")
                elif check.test == "row_ratio":
                    found += measures.counted(database, table, check)
                elif check.test == "volatility":
                    found += measures.totalled(database, table, check)
                else:
                    found += measures.bounded(database, table, group)
            except (DatabaseError, ValueError, KeyError):
                notes.append(
                    f"{check.model}.{check.name} is not plotted: its arguments are not plain values."
                )
    if not subjects:
        notes.append("No measure has a no_negative, ceiling, row_ratio or volatility check.")
    return [
        {"plots": [draw(series) for series in found if series.points]},
        *({"text": note} for note in notes),
    ]


def drills(session: Session, project: Project | None) -> Section:
    stored = load_drills(session.workspace)
    blocks: list[dict[str, Any]] = [] if stored else [{"text": "No drill has been run. Run `weir drill`."}]
    for source in dict.fromkeys(drill.source for drill in stored):
        own = [drill for drill in stored if drill.source == source]
        blocks += [
            {"heading": f"landing.{source}"},
            {"matrix": {"drills": own, "checks": matrix_columns(own)}},
        ]
        if old := [
            drill.name for drill in own if project is None or drill.project_version != project.version
        ]:
            blocks.append({"text": f"The project has changed since these ran: {', '.join(old)}."})
        for drill in own:
            if drill.advice:
                why = f"It changes {', '.join(drill.changed_outputs)}. {drill.advice['why']}"
                advice = [{"text": f"{why} Add to {drill.advice['file']}:"}, {"code": drill.advice["yaml"]}]
                blocks.append({"details": {"summary": f"Blind spot: {drill.name}", "blocks": advice}})
    return _section("drills", "Drills", *blocks)


def generations(session: Session) -> Section:
    kept = [
        (
            number,
            "published" if number == session.ledger.generation else "kept",
            each.ledger.created_at,
            sum(table.rows for table in each.ledger.tables.values() if table.stored),
            sum(not check.passed for check in each.ledger.checks),
            each.ledger.run_id,
        )
        for number, each in reversed(session.warehouse.kept().items())
    ]
    entries = session.warehouse.journal.entries()[::-1]
    runs = [
        (
            entry.at,
            entry.outcome.replace("_", " "),
            entry.generation,
            len(entry.built),
            # An error's text may quote a value, and the page may travel further than the data.
            ", ".join(f"{c['name']} {periods.describe(c['periods'])}".strip() for c in entry.failed_checks),
        )
        for entry in entries[:_RECENT_RUNS]
    ]
    waivers = [
        (
            w["accepted_at"],
            f"{w['model']}.{w['check']}",
            w["period"],
            w["reason"],
            w["accepted_by"],
            entry.generation,
        )
        for entry in entries
        for w in entry.waivers
    ]
    blocks = [
        _table(("Generation", "State", "Built at", "Rows", "Checks not passed", "Run"), kept),
        {"heading": "Runs" if len(entries) <= _RECENT_RUNS else f"The last {_RECENT_RUNS} runs"},
        _table(("At", "Outcome", "Generation after", "Models built", "Checks not passed"), runs),
    ]
    if waivers:
        blocks += [
            {"heading": "Waivers"},
            _table(("At", "Check", "Period", "Reason", "By", "Generation"), waivers),
        ]
    return _section("generations", "Generations", *blocks)
