"""One fault taken through a run's steps in a copy of the baseline, and what came of it."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from orchestration.core.checks import CheckResult
from orchestration.core.project import Node
from orchestration.drills.baseline import fork_for
from orchestration.drills.catalog import NotApplicable
from orchestration.drills.compare import new_failures, output_models, serving_models, values_differ
from orchestration.drills.delivery import Delivery
from orchestration.drills.drift_findings import is_learning
from orchestration.drills.faults import Fault
from orchestration.drills.mutations import Mutation, has_contract
from orchestration.drills.results import Drill
from orchestration.drills.sources import downstream, is_exposed
from orchestration.drills.target import DrillTarget, restricted_in
from orchestration.errors import EngineError, WeirError
from orchestration.lineage.masking import mask_error
from orchestration.runs import pipeline
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session


@dataclass
class Trial:
    """A drill, with the candidates that it compared. `faulty` is gone after the block that gave the trial."""

    drill: Drill
    session: Session
    baseline: Candidate
    faulty: Candidate
    reached: list[Node]
    """The table that has the fault, and then all that read it."""
    target: DrillTarget | None = None
    mutation: Mutation | None = None


@dataclass
class Trials:
    """Tries faults against one baseline."""

    session: Session
    baseline: Candidate
    unstable: Mapping[str, set[str]]
    """By model, the columns that differ from one build to the next with no fault."""

    @contextlib.contextmanager
    def of_fault(
        self, drill: Drill, delivery: Delivery, target: DrillTarget, fault: Fault
    ) -> Iterator[Trial]:
        """Fill in the drill with what comes of a fault in a source."""
        drill.period, drill.fault = delivery.period_of(target, fault), fault.description
        drill.rows_affected = fault.count(target)
        with self._trial(drill, target.node) as trial:
            trial.target = target
            with delivery.deliver(trial.faulty, target, fault) as session:
                self._observe(trial, session)
            yield trial

    @contextlib.contextmanager
    def of_mutation(self, drill: Drill, mutation: Mutation) -> Iterator[Trial]:
        """Fill in the drill with what comes of a fault in a model."""
        model = mutation.model
        drill.model, drill.fault = model.name, mutation.description
        drill.rows_affected = self.baseline.ledger.tables[model.name].rows
        with self._trial(drill, model) as trial:
            trial.mutation = mutation
            trial.faulty.override(model.name, mutation.raw_code)
            self._observe(trial, self.session)
            if drill.build_error and drill.first_caught_at == model.name and not has_contract(model):
                # Nothing of the project's refused the wrong values: the changed query itself does not run.
                raise NotApplicable(
                    f"The fault cannot be planted in {model.name}: {' '.join(drill.build_error.split())}",
                    fix="Name another model with --model.",
                )
            yield trial

    @contextlib.contextmanager
    def _trial(self, drill: Drill, start: Node) -> Iterator[Trial]:
        reached = [start, *downstream(self.baseline.project, start.name)]
        drill.drift_learning = is_learning(self.baseline.ledger, start.name, drill.period)
        with fork_for(self.session, self.baseline, [start.name]) as faulty:
            yield Trial(drill, self.session, self.baseline, faulty, reached)

    def _observe(self, trial: Trial, session: Session) -> None:
        drill, faulty, start = trial.drill, trial.faulty, trial.reached[0]
        try:
            if start.origin == "landing":
                pipeline.land(session, faulty)
            pipeline.build(session, faulty)
        except EngineError:
            raise  # the server's trouble is no check's catch
        except WeirError as error:
            failed = (node for node in trial.reached if node.name in error.tables or node.path == error.place)
            drill.first_caught_at, drill.build_error = (
                next(failed, start).name,
                self._shown(error.cause, trial),
            )
            drill.caught = drill.blocked = True
            return
        pipeline.check(session, faulty)
        self._note_findings(drill, new_failures(self.baseline.ledger, faulty.ledger, drill.period))
        self._note_changes(trial)
        drill.blind_spot = bool(drill.changed_outputs) and not drill.caught

    def _shown(self, error: str, trial: Trial) -> str:
        """A database's error may quote a value, and may name the scratch folder."""
        baseline, start = self.baseline, trial.reached[0]
        tables = {node.name: baseline.ledger.tables[node.name] for node in trial.reached}
        tables |= {start.name: trial.target.table} if trial.target else {}
        error = error.replace(f"{trial.faulty.database.folder}/", "")
        if any(restricted_in(baseline, n, [c for c, _ in tables[n.name].columns]) for n in trial.reached):
            # An error in a CSV file goes on to quote the whole line.
            return mask_error(error.partition("Original Line")[0], baseline.database.engine.tracing())
        return error

    def _note_findings(self, drill: Drill, found: list[CheckResult]) -> None:
        project = self.baseline.project
        place = {node.name: number for number, node in enumerate([*project.sources, *project.models])}
        found.sort(key=lambda check: place.get(check.model, len(place)))
        for check in found:
            names = {"input": drill.input_checks, "unit": drill.unit_tests}.get(
                check.kind, drill.output_checks
            )
            names += [] if check.name in names else [check.name]
            severity = "error" if check.blocking else "warn"
            about = {"check": check.name, "model": check.model, "kind": check.kind, "severity": severity}
            drill.findings.append(about | {"periods": check.periods, "rows": check.rows})
        drill.first_caught_at = found[0].model if found else None
        drill.caught, drill.blocked = bool(found), any(check.blocking for check in found)

    def _note_changes(self, trial: Trial) -> None:
        drill, project, (start, *below) = trial.drill, self.baseline.project, trial.reached
        models = trial.reached if trial.mutation or is_exposed(project, start) else below
        outputs = [*output_models(project, models), *([start] if trial.mutation else [])]
        changed = [
            node
            for node in models
            if node in outputs
            and values_differ(self.baseline, trial.faulty, node, self.unstable.get(node.name, ()))
        ]
        drill.changed_outputs = [node.name for node in changed]
        drill.serving_changed = any(node in changed for node in serving_models(project, models))
        tables = {node.name: trial.faulty.ledger.tables[node.name] for node in trial.reached}
        drill.rows = {name: table.rows for name, table in tables.items() if table.stored}
