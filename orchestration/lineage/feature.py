"""Lineage's hooks into a run."""

from typing import TYPE_CHECKING

from orchestration.feature import Feature
from orchestration.lineage import folder
from orchestration.lineage.graph import DOCUMENT, FORMAT, Graph

if TYPE_CHECKING:
    from orchestration.checks import CheckResult, CheckSpec
    from orchestration.project.model import Project
    from orchestration.runs.candidate import Candidate
    from orchestration.runs.session import Session
    from orchestration.warehouse.ledger import Ledger


class Lineage(Feature):
    def version(self, session: "Session") -> str:
        return f"{FORMAT}:{folder.version(session.workspace)}"

    def check_specs(self, session: "Session") -> list["CheckSpec"]:
        from orchestration.lineage.assess import Assessor

        return Assessor(session.workspace, session.project).specs()

    def after_build(self, candidate: "Candidate") -> list["CheckResult"]:
        from orchestration.lineage.assess import Assessor

        project = candidate.project
        built = {
            project.nodes[name].unique_id: candidate.compiled.get(name, "")
            for name in candidate.planner.changes.built
        }
        assessor = Assessor(candidate.session.workspace, project)
        assessment = assessor.assess(candidate.ledger, candidate.database, built | candidate.check_sql)
        candidate.ledger.documents[DOCUMENT] = assessment.graph.document
        return assessment.checks

    def mask(self, project: "Project", ledger: "Ledger", results: list["CheckResult"]) -> None:
        from orchestration.lineage.masking import mask_results

        mask_results(Graph(ledger.documents[DOCUMENT]), results)

    def hidden_columns(self, ledger: "Ledger", model: str) -> set[str]:
        from orchestration.lineage.masking import restricted_columns

        return (
            restricted_columns(Graph(ledger.documents[DOCUMENT]), model)
            if DOCUMENT in ledger.documents
            else set()
        )


FEATURE = Lineage()
