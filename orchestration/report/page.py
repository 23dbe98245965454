"""Assemble the page. The template escapes every value, and the page's policy lets it load nothing."""

import base64
import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import jinja2

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.project import Project
from orchestration.core.results import Result
from orchestration.core.storage import write_atomically
from orchestration.engines.choose import open_warehouse
from orchestration.errors import UsageError, WeirError
from orchestration.report import lineage, sections
from orchestration.report.graph import lay_out
from orchestration.report.grid import check_state
from orchestration.report.sections import Section
from orchestration.runs.session import Session

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"


@dataclass
class ReportFile(Result):
    """A written report."""

    path: str
    sections: list[str]


def write_report(workspace: WorkspaceFolder, path: Path) -> list[str]:
    """Write the page, and give the ids of its sections."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise UsageError("The report is an HTML file.", place=path, fix="Give a name such as report.html.")
    warehouse = open_warehouse(workspace)
    refused = warehouse.blocked()
    ledger = (warehouse.published() or refused or warehouse.require_published()).ledger
    # On a server, each machine may have its own name for the target that wrote the ledger.
    session = Session(
        workspace, ledger.variables, None if warehouse.engine.capabilities.is_shared else ledger.target
    )
    session.warehouse = warehouse
    project, problem = _project(session)

    found = [sections.blocked(refused, project)] if refused else []
    if session.published:
        found += [sections.graph(ledger), sections.checks(ledger)]
        found.append(sections.checked_measures(session.published, project))
    found += [sections.drills(session, project), *lineage.sections(session), sections.generations(session)]
    page = render(
        found,
        name=project.name if project else workspace.root.name,
        ledger=session.ledger,
        counts=Counter(map(check_state, session.ledger.checks)),
        is_blocked=refused is not None,
        problem=problem,
        written_at=session.started_at.isoformat(timespec="seconds"),
    )
    write_atomically(path, page)
    return [section["id"] for section in found]


def _project(session: Session) -> tuple[Project | None, str | None]:
    """Read the project, or say why not. What is published is reported even while the project is broken."""
    try:
        return session.project, None
    except WeirError as error:
        return None, error.cause


def render(found: list[Section], **context: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    scripts = [section["script"] for section in found if section.get("script")]
    hashes = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    allowed = " ".join(f"'sha256-{value}'" for value in hashes) or "'none'"
    environment.globals["lay_out"] = lay_out
    return environment.get_template("page.html").render(
        sections=found,
        scripts=scripts,
        policy=f"{_POLICY}; script-src {allowed}",
        **context,
    )
