"""Everything that stops a project under weir, or makes weir run it otherwise than its author may expect."""

from collections.abc import Iterator
from dataclasses import dataclass

from orchestration.core.ledger import Ledger
from orchestration.core.problems import Problem, Problems
from orchestration.core.project import Node, Project
from orchestration.core.results import Result
from orchestration.errors import WeirError
from orchestration.project import dbt_environment
from orchestration.runs.findings import is_left_over
from orchestration.runs.notices import misplaced_files
from orchestration.runs.session import Session
from orchestration.runs.sources import missing_source
from orchestration.runs.status import every_run, whole_models


@dataclass
class Diagnosis(Result):
    """All that stops or changes a project under weir."""

    problems: list[Problem]
    """Those that stop a run come first."""

    @property
    def exit_status(self) -> int:
        return int(any(problem.blocking for problem in self.problems))


def diagnose(session: Session) -> Diagnosis:
    """Collect the project's problems, without building or publishing anything."""
    problems, project, ledger = Problems(), None, Ledger()
    with problems.collecting(None):
        ledger = session.ledger
    try:
        loader = session.loader
    except WeirError as error:
        problems.add(Problem.of(None, error))
        loader = session.loader = session.new_loader()
    with problems.collecting(None):
        project = loader.described
    for problem in project.problems if project else loader.problems.found:
        problems.add(problem)
    if project:
        # From here on the session works with the project as it is, problems and all.
        loader.project = project
        _inspect(session, project, ledger, problems)
    for notice in dbt_environment.notices():
        problems.add(Problem(None, notice, "Unset it if that is not what you mean.", False))
    return Diagnosis(sorted(problems.found, key=lambda problem: not problem.blocking))


def _inspect(session: Session, project: Project, ledger: Ledger, problems: Problems) -> None:
    for node in project.nodes.values():
        if node.origin == "landing":
            with problems.collecting(node.name):
                session.landing_spec(node)
            with problems.collecting(node.name):
                session.landing_files(node)
    if not any(problem.blocking for problem in problems.found):
        with problems.collecting(None):
            _ = session.check_specs
    with problems.collecting(None):
        for node, where in _absent_sources(session, project, ledger):
            problems.add(Problem.of(node.name, missing_source(node, where)))
    for problem in (*_unresolved_tests(project, ledger), *_differences(project, ledger)):
        problems.add(problem)
    for notice in misplaced_files(session):
        problems.add(Problem(None, notice, "Move the files, or declare their table.", False, "landing"))


def _absent_sources(session: Session, project: Project, ledger: Ledger) -> Iterator[tuple[Node, str]]:
    """Find the missing sources that some SQL is sure to read, and that nothing in the project could make."""
    dialect = session.warehouse.engine.dialect.name
    checked = {name for check in project.checks for name in check.parents}
    needed = [
        node
        for node in project.sources
        if node.origin == "stored" and not node.optional
        if node.name in checked
        or any(_is_read_by(node, project.nodes[n], dialect) for n in project.children[node.name])
    ]
    made = {
        t.table_key
        for t in (ledger.tables | ledger.retained).values()
        if t.stored and (t.keeps_history or t.kind != "source")
    }
    needed = [node for node in needed if node.table_key not in made]
    if needed:
        from orchestration.runs.pipeline import open_candidate

        with open_candidate(session, rows=False) as candidate:
            for node in candidate.builder.absent(needed):
                yield node, candidate.builder.not_stored(node)


def _is_read_by(source: Node, model: Node, dialect: str) -> bool:
    if model.sql is None:
        return model.language == "python"
    from orchestration.sql.reads import find_reads

    return any(
        read.name.lower() == source.identifier.lower() for read in find_reads(model.sql, dialect).tables
    )


def _unresolved_tests(project: Project, ledger: Ledger) -> Iterator[Problem]:
    for check in (check for check in project.checks if check.unresolved):
        cause = f"The test {check.name} cannot be evaluated: {check.unresolved}"
        yield Problem(
            check.model,
            cause,
            "Correct the name, or remove the test.",
            not is_left_over(check, ledger),
            check.path,
        )


def _differences(project: Project, ledger: Ledger) -> Iterator[Problem]:
    def problem(name: str, cause: str, fix: str) -> Problem:
        node = project.nodes.get(name)
        return Problem(name if node else None, cause, fix, False, node.path if node else None)

    for name, reason in whole_models(project, ledger).items():
        fix = "Bound it by its period; or, if its lookback is right, say so with `meta.weir.trust_lookback: true`."
        if project.nodes[name].whole_because:
            fix = "Make it a SQL table with no hooks, if it takes too long."
        yield problem(name, f"{name} is built whole, and not by period, because {reason}.", fix)
    for name, reason in every_run(project, ledger).items():
        fix = "If that cannot change its rows, say so with `meta.weir.refresh: inputs`, or `daily`."
        yield problem(
            name,
            f"{name} runs every time, because {reason}.",
            fix if name in project.nodes else "None is needed.",
        )
    for node in (node for node in project.models if node.declared_as):
        cause = f"{node.name} is built as a table in place of `{node.declared_as}`, so that only checked rows are seen."
        if node.export:
            cause = f"{node.name} is built as a table, and {node.export['location']} is written after the publish."
        yield problem(node.name, cause, "None is needed.")
