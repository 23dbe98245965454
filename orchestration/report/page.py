"""Writes the report: one file, with a page for each of its sections and for each table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger
from orchestration.core.results import Result
from orchestration.core.storage import write_atomically
from orchestration.drills.results import Drill, load_drills, matrix_columns
from orchestration.engines.choose import open_warehouse
from orchestration.engines.warehouse import Generation
from orchestration.errors import WeirError
from orchestration.lineage.audit import audit_trail
from orchestration.lineage.coverage import coverage
from orchestration.lineage.field_graph import FieldGraph
from orchestration.report.attention import concerns
from orchestration.report.findings import Findings
from orchestration.report.history import read_history
from orchestration.report.lineage import field_graph
from orchestration.report.shell import render_page, require_html_path
from orchestration.report.standing import read_standing
from orchestration.report.tables import STATE_TONES, exposures_of, table_graph, table_views
from orchestration.runs.session import Session

_STYLES = ("layout.css", "content.css", "checks.css", "plots.css", "diagram.css")
_SCRIPTS = ("dom.js", "router.js", "search.js", "pages.js", "viewport.js", "diagram.js", "tables.js")
_LINEAGE_SCRIPTS = ("impact.js", "fields.js")


@dataclass
class ReportFile(Result):
    """A written report."""

    path: str
    sections: list[str]


def write_report(
    workspace: WorkspaceFolder, path: Path, generation: Generation | None = None, label: str = "Preview"
) -> list[str]:
    """Write the report, and give the ids of its sections.

    It describes what is published, unless it is given a `generation` that is not, which it then calls `label`.
    """
    require_html_path(path)
    is_preview, warehouse = generation is not None, open_warehouse(workspace)
    refused = None if is_preview else warehouse.blocked()
    generation = generation or warehouse.published()
    ledger = latest.ledger if (latest := generation or refused) else Ledger()
    # On a server, each machine may have its own name for the target that wrote the ledger.
    target = None if warehouse.engine.capabilities.is_shared else ledger.target
    session = Session(workspace, ledger.variables, target)
    session.warehouse = warehouse
    now = read_standing(session, with_status=not is_preview)
    project = now.project
    if now.status and not now.status.blocked:
        refused = None  # its cause has gone, as when a bad file is restored

    described = Findings("Nothing published")
    if generation:
        described = Findings.of(
            label if is_preview else f"Generation {ledger.generation}", generation, project
        )
    blocked = Findings.of("Blocked candidate", refused, project, failing_only=True) if refused else None
    drills = load_drills(workspace)
    views = table_views(project, described, blocked, now.tables, drills)
    blocking = now.blocking if now.status else (blocked or described).having("fail")
    lineage = _lineage(session.workspace, described.ledger)
    sections = {
        "attention": "Attention",
        "blocked": blocked and "Blocked candidate",
        "tables": views and "Tables",
        "graph": views and "Graph",
        "checks": generation and "Checks",
        "measures": generation and "Measures",
        "drills": "Drills",
        "lineage": lineage and "Field lineage",
        "release": lineage and "Release",
        "generations": "Generations",
    }
    sections = {key: title for key, title in sections.items() if title}
    page = render_page(
        "report/report.html",
        [*_STYLES, *_SCRIPTS, *(_LINEAGE_SCRIPTS if lineage else ()), "main.js"],
        name=project.name if project else workspace.root.name,
        written_at=session.started_at.isoformat(timespec="seconds"),
        sections=sections,
        is_preview=is_preview,
        is_empty=generation is None,
        project=project,
        status=now.status,
        problem=now.problem,
        described=described,
        blocked=blocked,
        concerns=concerns(blocking, described, views, drills),
        tables=views,
        state_tones=STATE_TONES,
        table_graph=table_graph(views, exposures_of(project, described)),
        drills=_by_source(drills),
        lineage=lineage,
        history=read_history(warehouse),
        published=session.ledger.generation,
    )
    write_atomically(path, page)
    return list(sections)


def _lineage(workspace: WorkspaceFolder, ledger: Ledger) -> dict[str, Any] | None:
    """The field graph needs only the ledger. The audit trail also reads files of the project, which may be broken."""
    if (graph := FieldGraph.stored_in(ledger)) is None:
        return None
    found = {"graph": field_graph(graph), "coverage": coverage(graph), "trail": None, "problem": None}
    try:
        return found | {"trail": audit_trail(workspace, ledger)}
    except WeirError as error:
        return found | {"problem": error.cause}


def _by_source(drills: list[Drill]) -> list[tuple[str, list[Drill], list[tuple[str, str]]]]:
    """Give each source with its drills, and the checks that noticed any of them."""
    sources = {drill.source: [d for d in drills if d.source == drill.source] for drill in drills}
    return [(source, own, matrix_columns(own)) for source, own in sources.items()]
