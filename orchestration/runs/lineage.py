"""Lineage's hooks into a run."""

from typing import TYPE_CHECKING

from orchestration.feature import Feature
from orchestration.lineage import folder
from orchestration.lineage.graph import DOCUMENT, FORMAT, FieldGraph

if TYPE_CHECKING:
    from orchestration.core.checks import CheckResult, CheckSpec
    from orchestration.core.ledger import Ledger
    from orchestration.core.project import Project
    from orchestration.lineage.build import Activity
    from orchestration.runs.candidate import Candidate
    from orchestration.runs.session import Session


class Lineage(Feature):
    def version(self, session: "Session") -> str:
        return f"{FORMAT}:{folder.version(session.workspace)}"

    def check_specs(self, session: "Session") -> list["CheckSpec"]:
        from orchestration.lineage.assess import Assessor

        return Assessor(session.workspace, session.project).specs()

    def after_build(self, candidate: "Candidate") -> list["CheckResult"]:
        from orchestration.lineage.assess import Assessor

        assessor = Assessor(candidate.session.workspace, candidate.project)
        assessment = assessor.assess(candidate.ledger, candidate.database, _activity(candidate))
        candidate.ledger.documents[DOCUMENT] = assessment.graph.document
        return assessment.checks

    def mask(self, project: "Project", ledger: "Ledger", results: list["CheckResult"]) -> None:
        from orchestration.lineage.masking import mask_results

        mask_results(FieldGraph(ledger.documents[DOCUMENT]), results, project.profile.engine)

    def hidden_columns(self, ledger: "Ledger", model: str) -> set[str]:
        from orchestration.lineage.masking import restricted_columns

        return (
            restricted_columns(FieldGraph(ledger.documents[DOCUMENT]), model)
            if DOCUMENT in ledger.documents
            else set()
        )


def _activity(candidate: "Candidate") -> "Activity":
    from orchestration.landing.checks import input_check_specs
    from orchestration.lineage.build import Activity
    from orchestration.lineage.hidden_logic import may_hide_logic, opaque_by_macros

    session = candidate.session
    built = [candidate.project.nodes[name] for name in candidate.planner.changes.built]
    suspect = [node for node in built if node.name in candidate.compiled and may_hide_logic(node)]
    return Activity(
        {node.unique_id: candidate.compiled.get(node.name, "") for node in built} | candidate.check_sql,
        opaque_by_macros(session.loader.runner().manifest, suspect) if suspect else {},
        [spec for node in session.landing_tables for spec in input_check_specs(session.landing_spec(node))],
        {name: table.relation for name, table in candidate.base.tables.items()},
    )


FEATURE = Lineage()
