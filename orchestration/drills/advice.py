"""The check that would close a drill's blind spot, as YAML for the project's own files."""

from orchestration.drills.suggest.advisor import NOT_OWN, Advisor, WrongRules
from orchestration.drills.suggest.files import ProjectFiles
from orchestration.drills.suggest.proposal import UNIT_TEST, Missed, Proposal
from orchestration.drills.trial import Trial


def missed_in(trial: Trial) -> Missed:
    drill, table = trial.drill, trial.reached[0].name
    sql = trial.mutation and (rule := rules_of(trial)) and trial.mutation.around(rule.sql)
    return Missed(table, f"{drill.name}: {drill.fault}", sql=sql or None)


def rules_of(trial: Trial) -> WrongRules | None:
    """Describe the model of a rule drill, with nothing missed in it yet."""
    node = trial.reached[0]
    sql = trial.baseline.compiled.get(node.name) or node.sql
    return WrongRules(node.unique_id, sql) if trial.mutation and sql else None


def advise(trial: Trial) -> dict[str, str]:
    """Give the check that fits best. Unlike `weir suggest`, fall back on one that new rows may outgrow."""
    advisor, missed, node = Advisor(trial.baseline), missed_in(trial), trial.reached[0]
    properties, workspace = advisor.tables.properties, trial.session.workspace
    found, why = [], "No check was found that passes on today's rows and notices this."
    if trial.target:
        found = advisor.for_fault(missed, trial.drill.name, trial.target, trial.faulty)
    elif rules := rules_of(trial):
        rules.missed.append(missed)
        name = f"{node.name}_is_not_{trial.drill.name.partition('_')[0]}"
        found = advisor.for_rules(rules, properties.unit_test_names)
        found = [_named(proposal, name, properties.unit_test_names) for proposal in found]
        why = f"Only a unit test sees a wrong rule, and this one must be written by hand. {rules.obstacle}"
    if not found:
        description = properties.description(node.unique_id)
        file = workspace.shown(description.file) if description else node.path
        return {"why": why if description else NOT_OWN, "file": file, "yaml": ""}
    best = min(found, key=lambda p: (p.test == "min_rows", p.table != node.name, not p.is_lasting))
    return {
        "why": best.why,
        "file": workspace.shown(best.file),
        "yaml": ProjectFiles(workspace).snippet(best),
    }


def _named(proposal: Proposal, name: str, taken: set[str]) -> Proposal:
    """Name a unit test after its drill, so that two drills of one model never give the same name."""
    if proposal.test == UNIT_TEST and name not in taken:
        proposal.documents[0]["unit_tests"][0]["name"] = proposal.label = name
    return proposal
