"""Traces a candidate's fields, and evaluates the checks that rest on lineage."""

from orchestration.config.settings import DeclaredLineage
from orchestration.core.checks import CheckResult
from orchestration.landing.checks import input_check_specs
from orchestration.lineage.assess import Assessor
from orchestration.lineage.build import Activity
from orchestration.project.hidden_logic import may_hide_logic, opaque_by_macros
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session
from orchestration.runs.transforms.python_steps import emitted_lineage


def assess_lineage(session: Session, candidate: Candidate) -> list[CheckResult]:
    """Enter the field graph in the candidate's ledger, and return lineage's checks."""
    built = [candidate.project.nodes[name] for name in candidate.planner.changes.built]
    suspect = [node for node in built if node.name in candidate.compiled and may_hide_logic(node)]
    activity = Activity(
        {node.unique_id: candidate.compiled.get(node.name, "") for node in built} | candidate.check_sql,
        opaque_by_macros(session.loader.runner(), suspect) if suspect else {},
        [spec for node in session.landing_tables for spec in input_check_specs(session.landing_spec(node))],
        {name: table.relation for name, table in candidate.base.tables.items()},
        {name: DeclaredLineage(**edges) for name, edges in emitted_lineage(candidate.ledger).items()},
        candidate.rendered,
        candidate.built_afresh,
    )
    assessor = Assessor(session.workspace, candidate.project)
    return assessor.assess(candidate.ledger, candidate.database, activity)
