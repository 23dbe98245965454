"""Run drills: build the data without a fault once, then each fault in a copy that is thrown away."""

import contextlib
from collections.abc import Callable, Iterator
from functools import cached_property

from orchestration.core.folder import WorkspaceFolder
from orchestration.drills import advice, gentle, mutations
from orchestration.drills.baseline import unstable_columns
from orchestration.drills.catalog import DATA_DRILLS, RULE_DRILLS, SIZED_DRILLS, NotApplicable
from orchestration.drills.delivery import Delivery, delivery_of
from orchestration.drills.drift_findings import newest_judged
from orchestration.drills.faults import Fault
from orchestration.drills.injectors import INJECTORS
from orchestration.drills.plan import DrillPlan, Subject, baseline_for, plan_drills
from orchestration.drills.results import Drill, DrilledSource, DrillRequest, DrillRun, save_drills
from orchestration.drills.roles import is_identifier
from orchestration.drills.sources import read_inputs, source_kind, source_name
from orchestration.drills.target import DrillTarget
from orchestration.drills.trial import Trial, Trials
from orchestration.engines.database import DatabaseError
from orchestration.lineage.masking import mask_error
from orchestration.runs.candidate import Candidate
from orchestration.runs.host import Host
from orchestration.runs.session import Session

Progress = Callable[[str], None]
Advise = Callable[[Trial], dict[str, str] | None]
"""Is given each blind spot while its faulty candidate is open, and returns the drill's `advice`."""


def run_drills(
    workspace: WorkspaceFolder,
    request: DrillRequest,
    progress: Progress = lambda _: None,
    host: Host | None = None,
) -> DrillRun:
    """Drill today's data and code. It takes no lock, and changes neither the sources nor the warehouse."""
    with open_drills(workspace, request, progress, host) as drilling:
        run = drilling.run(advice.advise)
    save_drills(workspace, run.drills, is_complete=drilling.plan.has_every_source and not request.names)
    return run


@contextlib.contextmanager
def open_drills(
    workspace: WorkspaceFolder,
    request: DrillRequest,
    progress: Progress = lambda _: None,
    host: Host | None = None,
) -> Iterator["Drilling"]:
    """Build the baseline for a request's drills, and keep it for the length of the block."""
    session = Session.as_published(workspace, host, "drill")
    plan = plan_drills(session, request)
    progress("Building the data without a fault")
    with baseline_for(session, plan) as baseline:
        yield Drilling(session, baseline, plan, progress)


class Drilling:
    """Runs a plan's drills against a baseline that holds all its subjects. It stores nothing."""

    def __init__(
        self, session: Session, baseline: Candidate, plan: DrillPlan, progress: Progress = lambda _: None
    ) -> None:
        self.session, self.baseline, self.plan = session, baseline, plan
        self._request, self._progress = plan.request, progress
        self._skips: list[NotApplicable] = []
        self._mutated: set[tuple[str, str]] = set()

    @cached_property
    def _trials(self) -> Trials:
        return Trials(self.session, self.baseline, unstable_columns(self.session, self.baseline))

    def run(self, advise: Advise = lambda _: None) -> DrillRun:
        self._skips, self._mutated = [], set()
        subjects, groups, sources = self.plan.subjects, [], []
        for number, subject in enumerate(subjects, 1):
            place = f" ({number} of {len(subjects)})" if len(subjects) > 1 else ""
            node, drills = subject.source, []
            if node:
                sources.append(DrilledSource(source_name(node), source_kind(node)))
                drills += self._drill_source(subject, sources[-1], advise, f"{source_name(node)}{place}")
            groups.append([*drills, *self._drill_rules(subject, advise, place)])
        # A script that takes the drills by their names alone gets the main source's.
        drills = [drill for group in (*groups[1:], groups[0]) for drill in group]
        if self._request.names:
            self._require_each_ran(drills)
        main = sources[0] if sources else DrilledSource("", "")
        sources = [*sources[1:], *sources[:1]]
        return DrillRun(main.source or None, main.period, main.chosen, drills, sources, self._notices(drills))

    def _require_each_ran(self, drills: list[Drill]) -> None:
        for name in self._request.names:
            own = [drill for drill in drills if drill.name == name]
            if all(drill.skipped for drill in own):
                raise next(error for error in self._skips if error.cause == own[-1].skipped)

    def _notices(self, drills: list[Drill]) -> list[str]:
        notices = []
        if failing := [f"{c.model}.{c.name}" for c in self.baseline.ledger.checks if c.blocking]:
            notices.append(f"Without any fault, these checks already block a run: {', '.join(failing)}.")
        if unbuilt := [source_name(s.source) for s in self.plan.subjects if s.unbuilt and s.source]:
            notices.append(
                f"Not drilled, as a model cannot be built: {', '.join(unbuilt)}. `weir run` says why."
            )
        is_narrowed = not (self.plan.has_every_source or self._request.is_about_one_table)
        if is_narrowed and len(read_inputs(self.baseline.project)) > 1:
            notices.append("Only the main landing table was drilled. Add --every-source for the others.")
        return notices + self._learning_notices([d for d in drills if d.drift_learning and d.blind_spot])

    def _learning_notices(self, missed: list[Drill]) -> list[str]:
        notices, learning = [], []
        for table, drill in {each.model or each.table or "": each for each in missed}.items():
            if drill.period and (judged := newest_judged(self.baseline.ledger, table)):
                notices.append(
                    f"Drift has too little history to judge {drill.period} of {drill.source}. "
                    f"Add --source {drill.source} --period {judged} to see what it catches."
                )
            else:
                learning.append(drill.model or drill.source or table)
        if learning:
            notices.append(f"Drift is still learning, and so catches nothing yet, in: {', '.join(learning)}.")
        return notices

    @contextlib.contextmanager
    def _engine_refusals(self) -> Iterator[None]:
        """One of the drill's own queries may fail on an unusual type or value. That is no check's catch."""
        try:
            yield
        except DatabaseError as error:
            cause = mask_error(str(error).partition("\n")[0], self.baseline.database.engine.tracing())
            raise NotApplicable(f"The drill's own query fails on these rows: {cause}") from None

    def _new(self, name: str, subject: Subject, skipped: NotApplicable | None = None) -> Drill:
        node, ledger = subject.source, self.baseline.ledger
        self._skips += [skipped] if skipped else []
        return Drill(
            name,
            source_name(node) if node else None,
            None,
            skipped=skipped.cause if skipped else None,
            ran_at=ledger.created_at,
            project_version=self.baseline.project.version,
            table=node.name if node else None,
        )

    def _drill_source(
        self, subject: Subject, source: DrilledSource, advise: Advise, shown: str
    ) -> list[Drill]:
        assert subject.source is not None
        names = [name for name in subject.drills if name in DATA_DRILLS]
        if not names and self.plan.has_every_source:
            return []
        with contextlib.ExitStack() as stack:
            try:
                if subject.unbuilt:
                    raise NotApplicable(subject.unbuilt)
                delivery = delivery_of(self.session, self.baseline, subject.source)
                with self._engine_refusals():
                    target = stack.enter_context(delivery.open(self._request))
                    source.period, source.chosen = target.period, target.chosen
                    if names and delivery.needs_control:
                        self._require_faithful(subject, delivery, target)
            except NotApplicable as error:
                if not self.plan.has_every_source and (names or self._request.period):
                    raise
                return [self._new(name, subject, error) for name in names]
            drills = []
            for name in names:
                self._progress(f"Drilling {name} in {shown}")
                try:
                    with self._engine_refusals():
                        drills.append(self._drill_fault(self._new(name, subject), delivery, target, advise))
                except NotApplicable as error:
                    drills.append(self._new(name, subject, error))
            return drills

    def _require_faithful(self, subject: Subject, delivery: Delivery, target: DrillTarget) -> None:
        """Deliver the rows with no fault. Whatever that changes would be put down to each fault."""
        control = self._new("control", subject)
        with self._trials.of_fault(control, delivery, target, Fault("none")):
            if place := control.first_caught_at or next(iter(control.changed_outputs), None):
                raise NotApplicable(
                    f"A copy of {target.name} cannot stand in for it: {place} differs even without a fault.",
                    fix="Read the source as a table, after FROM, and in no other way.",
                )

    def _drill_fault(self, drill: Drill, delivery: Delivery, target: DrillTarget, advise: Advise) -> Drill:
        if reason := target.impossible.get(drill.name):
            raise NotApplicable(reason)
        is_guessed = (
            target.measure and target.chosen["measure"]["from"] == "inferred" and not self._request.names
        )
        if drill.name == "unit_changed" and is_guessed and is_identifier(target.measure or ""):
            raise NotApplicable(f"{target.node.name} has no number but ids, which have no unit.")

        def attempt(fault: Fault) -> Drill:
            with self._trials.of_fault(
                Drill(drill.name, drill.source, None), delivery, target, fault
            ) as smaller:
                return smaller.drill

        with self._trials.of_fault(drill, delivery, target, INJECTORS[drill.name](target)) as trial:
            drill.advice = advise(trial) if drill.blind_spot else None
        if self._request.gentle and drill.name in SIZED_DRILLS:
            drill.smallest = gentle.find_smallest(gentle.ladder_of_fault(drill.name, target), drill, attempt)
        return drill

    def _drill_rules(self, subject: Subject, advise: Advise, place: str) -> Iterator[Drill]:
        """A model that several sources lead to is drilled once, for the first of them."""
        for name in (name for name in subject.drills if name in RULE_DRILLS):
            try:
                with self._engine_refusals():
                    mutation = self.mutation(name, subject)
                    if (name, mutation.model.name) in self._mutated:
                        continue
                    self._mutated.add((name, mutation.model.name))
                    self._progress(f"Drilling {name} in {mutation.model.name}{place}")
                    drill = self._drill_mutation(self._new(name, subject), mutation, advise)
                yield drill
            except NotApplicable as error:
                yield self._new(name, subject, error)

    def mutation(self, name: str, subject: Subject) -> mutations.Mutation:
        if subject.unbuilt:
            raise NotApplicable(subject.unbuilt)
        models = mutations.models_to_mutate(self.baseline, subject.models, subject.source, self._request)
        if name == "shifted_period":
            return mutations.shifted_period(self.baseline, models, subject.source)
        return mutations.scaled_measure(self.baseline, models, self._request.model_measure)

    def _drill_mutation(self, drill: Drill, mutation: mutations.Mutation, advise: Advise) -> Drill:
        def attempt(other: mutations.Mutation) -> Drill:
            with self._trials.of_mutation(Drill(drill.name, drill.source, None), other) as smaller:
                return smaller.drill

        with self._trials.of_mutation(drill, mutation) as trial:
            drill.advice = advise(trial) if drill.blind_spot else None
        if self._request.gentle and drill.name in SIZED_DRILLS:
            ladder = gentle.ladder_of_scaling(self.baseline, mutation)
            drill.smallest = gentle.find_smallest(ladder, drill, attempt)
        return drill
