"""A Python model of a candidate: launched through the run's host, with its lineage kept in the ledger."""

import threading
from typing import TYPE_CHECKING, Any

from orchestration.errors import BuildError
from orchestration.runners.job import Job, Report
from orchestration.runners.steps import LAUNCH_CONTEXT, LaunchContext

if TYPE_CHECKING:
    from orchestration.core.project import Node
    from orchestration.runs.candidate import Candidate
    from orchestration.runs.session import Session

META = "weir_runner"
"""The key in the meta of a model that is a Python step."""

DOCUMENT = "runners"
FORMAT = 1

_ONE_AT_A_TIME = threading.Lock()
"""dbt builds models on several threads, and a host answers one call at a time."""


def prepare_python_step(session: "Session", candidate: "Candidate", node: "Node") -> None:
    """If the model is a Python step, say how it is launched. Call this on the thread that dbt builds it on."""
    if META not in node.meta:
        return
    host, about = session.host, node.meta[META]

    def launch(job: Job) -> Report:
        with _ONE_AT_A_TIME:
            report = host.launch_step(job, node.name)
            _keep_lineage(candidate, node, report, about.get("inputs") or {})
        return report

    def on_failure(error: BuildError) -> None:
        """dbt would bury the runner's message in an account of the generated model."""
        place = error.place and error.place.removeprefix(f"{session.workspace.root}/")
        candidate.errors.append(
            BuildError(error.cause, place=place, fix=f"{error.fix or ''} Nothing was published.".strip())
        )

    LAUNCH_CONTEXT.set(
        LaunchContext(launch, about.get("transform") or node.name, candidate.database.folder, on_failure)
    )


def forget_removed_steps(candidate: "Candidate") -> None:
    """Remove from the ledger the lineage of steps that have left the project."""
    documents, nodes = candidate.ledger.documents, candidate.project.nodes
    emitted = documents.pop(DOCUMENT, {}).get("lineage", {})
    if kept := {name: edges for name, edges in emitted.items() if name in nodes and META in nodes[name].meta}:
        documents[DOCUMENT] = {"format": FORMAT, "lineage": kept}


def _keep_lineage(candidate: "Candidate", node: "Node", report: Report, tables: dict[str, str]) -> None:
    """In the form of `meta.weir.lineage`."""

    def by_field(edges: list[list[str]]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for alias, column, subtype in sorted(set(map(tuple, edges))):
            found.setdefault(f"{tables.get(alias, alias)}.{column}", []).append(subtype)
        return found

    documents = candidate.ledger.documents
    emitted: dict[str, Any] = dict(documents.get(DOCUMENT, {}).get("lineage", {}))
    emitted.pop(node.name, None)
    if report.lineage and report.row_lineage is not None:
        columns = {name: by_field(edges) for name, edges in sorted(report.lineage.items())}
        emitted[node.name] = {"columns": columns, "rows": by_field(report.row_lineage)}
    documents[DOCUMENT] = {"format": FORMAT, "lineage": dict(sorted(emitted.items()))}
