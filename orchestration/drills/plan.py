"""What a request asks to drill, and one baseline for all of it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from orchestration.core import graph
from orchestration.core.project import Node
from orchestration.drills.baseline import needed_for, open_baseline
from orchestration.drills.catalog import DATA_DRILLS, RULE_DRILLS, NotApplicable, chosen_drills
from orchestration.drills.compare import output_models
from orchestration.drills.results import DrillRequest
from orchestration.drills.sources import choose_sources, downstream
from orchestration.errors import EngineError, WeirError
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session


@dataclass
class Subject:
    """A source with the models that read it, or else the models that read no source."""

    source: Node | None
    models: list[Node]
    drills: list[str]
    unbuilt: str | None = None
    """Why the baseline lacks some table that it needs."""

    @property
    def tables(self) -> list[str]:
        return [self.source.name] if self.source else [node.name for node in self.models]


@dataclass
class DrillPlan:
    request: DrillRequest
    subjects: list[Subject]
    """The main source is first."""
    has_every_source: bool


def plan_drills(session: Session, request: DrillRequest) -> DrillPlan:
    project, names = session.project, chosen_drills(request.names)
    sources, has_every_source = choose_sources(session, request)
    subjects = [Subject(node, downstream(project, node.name), names) for node in sources]
    if not sources and (data := [name for name in request.names if name in DATA_DRILLS]):
        reader = f"{request.model} reads" if request.model else "The project's models read"
        raise NotApplicable(
            f"{reader} no source or seed, so there are no rows for {data[0]} to corrupt.",
            fix=f"The rule drills need none: {', '.join(RULE_DRILLS)}.",
        )
    fed = graph.reach(project.children, [node.name for node in sources])
    # Beside sources, a model that has none is drilled only if people read it, and not if it is a calendar.
    models = output_models(project, project.models) if sources else project.models
    unfed = [node for node in models if node.kind == "model" and node.name not in fed]
    rules = [name for name in names if name in RULE_DRILLS]
    if not sources or (has_every_source and unfed and rules):
        subjects.append(Subject(None, [project.node(request.model)] if request.model else unfed, rules))
    return DrillPlan(request, subjects, has_every_source)


@contextlib.contextmanager
def baseline_for(session: Session, plan: DrillPlan) -> Iterator[Candidate]:
    """Open the baseline. A table that cannot be built rules out only the subjects that need it."""
    with contextlib.ExitStack() as stack:
        while True:
            left = [subject for subject in plan.subjects if not subject.unbuilt]
            try:
                tables = [name for subject in left for name in subject.tables]
                baseline = stack.enter_context(open_baseline(session, tables))
                break
            except WeirError as error:
                lost = [s for s in left if needed_for(session.project, s.tables).intersection(error.tables)]
                if isinstance(error, EngineError) or not lost or len(lost) == len(left):
                    raise
                for subject in lost:
                    subject.unbuilt = (
                        f"It needs {error.tables[0]}, which cannot be built even without a fault."
                    )
        yield baseline
