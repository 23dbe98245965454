"""Evaluates the drift checks of a candidate's tables."""

import contextlib
from dataclasses import replace
from datetime import datetime
from functools import cache, partial

from orchestration.core.checks import DRIFT, CheckResult, Failure
from orchestration.core.periods import WHOLE
from orchestration.core.project import Node
from orchestration.core.storage import digest
from orchestration.drift.check import Surroundings, check_drift, new_result
from orchestration.drift.policy import Policy, policies
from orchestration.drift.timeline import LostTimeError
from orchestration.engines.database import DatabaseError
from orchestration.lineage.edges import ROWS
from orchestration.lineage.field_graph import DOCUMENT, FieldGraph
from orchestration.lineage.impact import downstream
from orchestration.lineage.masking import restricted_columns
from orchestration.lineage.secret_names import SecretNames
from orchestration.project.describe_settings import column_classifications, declared_restricted
from orchestration.project.guards import TableNames
from orchestration.runs import gate
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session


def drift_checks(session: Session, candidate: Candidate, everything: bool) -> list[CheckResult]:
    """Call it once the ledger has its field graph, which says what is restricted and what a column reaches."""
    project, ledger = candidate.project, candidate.ledger
    graph = FieldGraph(ledger.documents[DOCUMENT])
    earlier = {check.model: check for check in ledger.checks if check.name == DRIFT}
    checked = {name: policy for name, policy in policies(project).items() if name in ledger.tables}
    ledger.profiles = {name: stored for name, stored in ledger.profiles.items() if name in checked}
    results, names = [], TableNames(project.nodes, project.profile)
    for name, policy in checked.items():
        node, table, before = project.nodes[name], ledger.tables[name], earlier.get(name)
        if not table.stored and not node.location:
            continue
        hidden = restricted_columns(graph, name)
        version = digest(table.checksum, table.period, table.grain, repr(policy), sorted(hidden))
        twins = names.declarations(node)
        version = digest(version, node.event_time, node.loaded_at, *map(_classifications, twins))
        is_expired = before and before.expires and datetime.fromisoformat(before.expires) < session.started_at
        # The words and the waivers of a failure can change by themselves, so only a pass is reused.
        if before and before.passed and before.version == version and not (everything or is_expired):
            results.append(before)
        elif before and not table.stored and name not in candidate.scope.selected:
            results.append(before)  # Its files may no longer be those that this generation read.
        else:
            results.append(
                replace(_evaluate(session, candidate, graph, node, twins, policy), version=version)
            )
    return results


def _classifications(node: Node) -> list[str]:
    declared = (f"{name} {level}" for name, level in column_classifications(node).items())
    return [str(node.settings.get("classification")), *declared]


def _evaluate(
    session: Session, candidate: Candidate, graph: FieldGraph, node: Node, twins: list[Node], policy: Policy
) -> CheckResult:
    """`twins` are the sources that declare the node's rows, itself among them."""
    ledger, database = candidate.ledger, candidate.database
    around = Surroundings(
        session.today,
        restricted_columns(graph, node.name),
        cache(partial(_outputs, candidate, graph, node.name)),
        partial(gate.is_waived, ledger, candidate.request, new_result(node, policy)),
    )
    try:
        with contextlib.ExitStack() as stack:
            if not ledger.tables[node.name].stored or ledger.tables[node.name].is_view:
                stack.enter_context(candidate.in_project_folder())
                stack.enter_context(database.attaching(candidate.project.profile.attached))
            if not ledger.tables[node.name].stored:
                # Lineage knows a file under one source's name only.
                columns = [column for column, _ in database.columns(str(node.location))]
                declared = {column for twin in twins for column in declared_restricted(twin, columns)}
                around = replace(around, hidden={*around.hidden, *declared})
            return check_drift(database, ledger, node, policy, around)
    except LostTimeError as error:
        result, cause = new_result(node, policy), SecretNames(graph).text(error.cause)
        detail = f"{cause}. If it has a new name, give that as `event_time` or `loaded_at_field`."
        table = ledger.tables[node.name]
        result.failures = [Failure(WHOLE, table.rows, digest(DRIFT, table.checksum), detail, cause)]
        return result
    except DatabaseError as error:
        # dbt needs none of this to work, so it stops no run unless the check is meant to block.
        cause = "a restricted value may be the cause" if around.hidden else str(error).splitlines()[0]
        result = replace(new_result(node, policy), unknown=f"its rows could not be profiled: {cause}")
        if policy.can_block:
            fingerprint = digest(DRIFT, ledger.tables[node.name].checksum)
            result.severity, result.failures = "error", [Failure(WHOLE, 0, fingerprint, str(result.unknown))]
        return result


def _outputs(candidate: Candidate, graph: FieldGraph, table: str, column: str) -> list[str]:
    """Name what a column reaches among the served models, or else the last ones, and the exposures."""
    project = candidate.project
    start = graph.table(table).column_named(column) if column else ROWS
    found = downstream(graph, (table, ROWS if start is None else start))
    fields = [
        field for each in (*found["fields"], *found["unknown"]) if (field := graph.find_field(each["field"]))
    ]
    reached: dict[str, list[str]] = {}
    for model, name in (field for field in fields if field[0] != table and field[0] in project.nodes):
        reached.setdefault(model, []).append(name)
    served = [
        name for name in reached if project.nodes[name].settings.get("serving") or graph.consumers([name])
    ]
    secret, outputs = SecretNames(graph), []
    for model in served or [name for name in reached if not project.children[name]]:
        is_whole = len(reached[model]) > 2 or len(reached[model]) == len(graph.table(model).columns) > 1
        outputs += (
            [model] if is_whole else [f"{model}.{secret.column(model, name)}" for name in reached[model]]
        )
    return outputs + [f"the exposure {consumer['name']}" for consumer in found["consumers"]]
