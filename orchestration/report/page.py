"""Writes the report: one file, with a page for each of its sections and for each table."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger
from orchestration.core.results import Result
from orchestration.core.storage import write_atomically
from orchestration.drills.mutate.results import load_mutants
from orchestration.drills.results import Drill, load_drills, matrix_columns
from orchestration.engines.choose import open_warehouse
from orchestration.errors import WeirError
from orchestration.lineage.audit import audit_trail
from orchestration.lineage.coverage import coverage
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.secret_names import SecretNames
from orchestration.report.attention import concerns
from orchestration.report.change_review import review_context
from orchestration.report.findings import Findings
from orchestration.report.guards import table_guards
from orchestration.report.history import read_history
from orchestration.report.lineage import field_graph
from orchestration.report.preview import ReportedPreview, read_preview
from orchestration.report.shell import render_page, require_html_path
from orchestration.report.standing import read_standing
from orchestration.report.tables import STATE_TONES, exposures_of, table_graph, table_views
from orchestration.runs.session import Session

_STYLES = ("layout.css", "content.css", "checks.css", "plots.css", "diagram.css", "change_review.css")
_SCRIPTS = ("dom.js", "router.js", "search.js", "pages.js", "viewport.js", "diagram.js", "tables.js")
_LINEAGE_SCRIPTS = ("impact.js", "fields.js")


@dataclass
class ReportFile(Result):
    """A written report."""

    path: str
    sections: list[str]


def write_report(workspace: WorkspaceFolder, path: Path, preview: str | None = None) -> list[str]:
    """Write the report of what is published, or of the named preview. Give the ids of its sections."""
    require_html_path(path)
    context = _contents(workspace, None if preview is None else read_preview(workspace, preview))
    context["sections"] = sections = _sections(context)
    static = [*_STYLES, *_SCRIPTS, *(_LINEAGE_SCRIPTS if "lineage" in sections else ()), "main.js"]
    write_atomically(path, render_page("report/frame.html", static, **context))
    return list(sections)


def _contents(workspace: WorkspaceFolder, preview: ReportedPreview | None) -> dict[str, Any]:
    """Gather what the templates read."""
    warehouse = open_warehouse(workspace)
    generation = preview.generation if preview else warehouse.published()
    refused = None if preview else warehouse.blocked()
    ledger = latest.ledger if (latest := generation or refused) else Ledger()
    # On a server, each machine may have its own name for the target that wrote the ledger.
    target = None if warehouse.engine.capabilities.is_shared else ledger.target
    session = Session(workspace, ledger.variables, target)
    session.warehouse = warehouse
    now = read_standing(session, with_status=not preview)

    described, blocked = Findings("Nothing published"), None
    if generation:
        label = f"Preview {preview.record.name}" if preview else f"Generation {ledger.generation}"
        described = Findings.of(
            label, generation, None if preview and preview.withholds_values else now.project
        )
    # A candidate outlives its block when the cause goes without a run, as when a bad file is restored.
    if refused and (now.status is None or now.status.blocked):
        blocked = Findings.of("Blocked candidate", refused, now.project, failing_only=True)
    blocking = now.blocking if now.status else (blocked or described).having("fail")
    drills = load_drills(workspace)
    other = preview.base if preview else refused
    secret = SecretNames(*(FieldGraph.stored_in(each.ledger) for each in (generation, other) if each))
    drills = [replace(d, fault=secret.text(d.fault), advice=secret.texts(d.advice)) for d in drills]
    views = table_views(now.project, described, blocked, now.tables, drills, secret)
    mutants = load_mutants(workspace)
    return {
        "name": now.project.name if now.project else workspace.root.name,
        "written_at": session.started_at.isoformat(timespec="seconds"),
        "published": session.ledger.generation,
        "is_empty": generation is None,
        "preview": preview,
        "project": now.project,
        "status": now.status,
        "problem": now.problem,
        "described": described,
        "blocked": blocked,
        "concerns": concerns(blocking, described, views, drills),
        "tables": views,
        "state_tones": STATE_TONES,
        "table_graph": table_graph(views, exposures_of(now.project, described)),
        "guards": table_guards(now.project, described.ledger, drills, mutants) if now.project else {},
        "secret": secret,
        "drills": _by_source(drills),
        "lineage": _lineage(session.workspace, described.ledger, secret),
        "history": read_history(warehouse),
    } | (review_context(preview.review) if preview else {})


def _sections(contents: dict[str, Any]) -> dict[str, str]:
    """Give the title of each section that has something to show. Its id is also its template's name."""
    sections = (
        ("attention", "Attention", True),
        ("review", "Review", contents["preview"]),
        ("blocked", "Blocked candidate", contents["blocked"]),
        ("tables", "Tables", contents["tables"]),
        ("graph", "Graph", contents["tables"]),
        ("checks", "Checks", not contents["is_empty"]),
        ("measures", "Measures", not contents["is_empty"]),
        ("guards", "Guards", contents["guards"]),
        ("drills", "Drills", True),
        ("lineage", "Field lineage", contents["lineage"]),
        ("release", "Release", contents["lineage"]),
        ("generations", "Generations", True),
    )
    return {key: title for key, title, is_shown in sections if is_shown}


def _lineage(workspace: WorkspaceFolder, ledger: Ledger, secret: SecretNames) -> dict[str, Any] | None:
    """The field graph needs only the ledger. The audit trail also reads files of the project, which may be broken."""
    if (graph := FieldGraph.stored_in(ledger)) is None:
        return None
    covered = coverage(graph)
    covered = replace(covered, unknown=secret.texts(covered.unknown))
    found = {"graph": field_graph(graph, secret), "coverage": covered, "trail": None, "problem": None}
    try:
        return found | {"trail": secret.texts(audit_trail(workspace, ledger))}
    except WeirError as error:
        return found | {"problem": secret.text(error.cause)}


def _by_source(drills: list[Drill]) -> list[tuple[str, list[Drill], list[tuple[str, str]]]]:
    """Give each source with its drills, and the checks that noticed any of them."""
    sources = {drill.source or "": [d for d in drills if d.source == drill.source] for drill in drills}
    return [(source, own, matrix_columns(own)) for source, own in sources.items()]
