"""Answers the commands that read a generation's lineage: impact, lineage, review and export."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.results import Result, Results
from orchestration.errors import WeirError
from orchestration.lineage.generations import generation_of, graph_of, impact_of, latest_graph

Entries = list[dict[str, Any]]


class _Document(Result):
    def to_json(self) -> dict[str, Any]:
        """Return the fields as they are: they are JSON values already, and may be very many."""
        return dict(vars(self))


@dataclass
class Impact(_Document):
    """What a field can affect, or what it came from."""

    generation: int
    run_id: str
    field: str
    direction: str
    """`downstream` or `upstream`."""
    fields: Entries
    unknown: Entries
    """The fields whose lineage could not be traced, and that may be affected or be a cause."""
    checks: Entries | None = None
    """Downstream only."""
    consumers: Entries | None = None
    """Downstream only: the exposures."""
    made_by: Entries | None = None
    """Upstream only: the runs and rule versions that wrote each table."""
    fixture: str | None = None
    """The file that `save_fixture` wrote."""


@dataclass
class AuditTrail(_Document):
    """A generation's field graph, with its coverage, its gate and its release decisions."""

    passed: bool
    generation: int
    run_id: str
    coverage: dict[str, Any]
    unknown: Entries
    tables: Entries
    edges: Entries
    impact: Entries
    gate: Entries
    checks: Entries
    reviews: Entries
    access: Entries
    runs: Entries
    verification: dict[str, Any] | None = None
    """What `verify_lineage` found."""

    @property
    def exit_status(self) -> int:
        return int(not self.passed)


@dataclass
class Reviews(_Document):
    """The reviews that a run needed."""

    reviews: Entries
    """Each has a `subject` and a `kind`, and a `review` that is None while it is due."""


@dataclass
class ReviewFile(_Document):
    """A recorded review. Commit its file."""

    subject: str
    file: str


@dataclass
class ExportManifest(_Document):
    """What an export holds, as in its `manifest.json`."""

    weir_export: int
    """The version of this format."""
    audience: str
    generation: int
    models: dict[str, dict[str, Any]]


def impact(
    workspace: WorkspaceFolder,
    field: str,
    upstream: bool,
    candidate: bool,
    full_paths: bool,
    team: str | None,
) -> Impact:
    if upstream and team is not None:
        raise WeirError("A fixture holds what a field affects.", fix="Leave out --upstream.")
    ledger = generation_of(workspace, candidate=candidate).ledger
    answer = impact_of(ledger, field, upstream=upstream, full_paths=full_paths)
    if team is None:
        return Impact(**answer)
    from orchestration.lineage.review_files import record_fixture

    return Impact(**answer, fixture=workspace.shown(record_fixture(workspace, answer, team)))


def audit(workspace: WorkspaceFolder, candidate: bool, min_coverage: float | None) -> AuditTrail:
    from orchestration.lineage.audit import audit_trail

    ledger = generation_of(workspace, candidate=candidate).ledger
    return AuditTrail(**audit_trail(workspace, ledger, min_coverage))


def openlineage(
    workspace: WorkspaceFolder, namespace: str | None, standard_names: bool = False
) -> Results[dict[str, Any]]:
    from orchestration.lineage.openlineage import events, named_events
    from orchestration.lineage.openlineage_names import DEFAULT_NAMESPACE, StandardNames
    from orchestration.runs.session import Session

    generation = generation_of(workspace)
    ledger, graph = generation.ledger, graph_of(generation.ledger)
    if not standard_names:
        return Results(
            events(graph, ledger, DEFAULT_NAMESPACE if namespace is None else namespace, generation)
        )
    session = Session(workspace, ledger.variables)
    names = StandardNames(
        ledger, namespace, generation, session.project, workspace.project_dir, session.warehouse.file
    )
    return Results(named_events(graph, ledger, names))


def reviews(workspace: WorkspaceFolder) -> Reviews:
    return Reviews(latest_graph(workspace).document["reviews"])


def review(workspace: WorkspaceFolder, subject: str, by: str, reason: str, clears: list[str]) -> ReviewFile:
    from orchestration.lineage.review_files import record_review, requirement

    path = record_review(workspace, requirement(latest_graph(workspace), subject), by, reason, clears)
    return ReviewFile(subject, workspace.shown(path))


def export(workspace: WorkspaceFolder, audience: str, out: Path, file_format: str) -> ExportManifest:
    from orchestration.lineage import export as exporting

    return ExportManifest(**exporting.export(generation_of(workspace), audience, out, file_format))
