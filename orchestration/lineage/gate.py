"""Lineage's checks: coverage, impact fixtures, reviews of unknown outputs, and the release rules."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from orchestration.checks import CheckResult, CheckSpec, Failure
from orchestration.lineage import small_groups
from orchestration.lineage.classification import RESTRICTED, Requirement
from orchestration.lineage.coverage import coverage
from orchestration.lineage.fixtures import broken_expectations
from orchestration.lineage.graph import Graph
from orchestration.lineage.settings import Fixture, Governance, Release, TableSettings
from orchestration.periods import WHOLE
from orchestration.project.model import Project
from orchestration.storage import digest

COVERAGE = "lineage_coverage"
UNKNOWN_REVIEWED = "unknown_reviewed"
RESTRICTED_RELEASE = "restricted_release"


def result(name: str, model: str, problems: Iterable[str], observed: str | None = None) -> CheckResult:
    problems = list(problems)
    failures = [Failure(WHOLE, len(problems), digest(problems), "; ".join(problems))] if problems else []
    return CheckResult(name, model, "error", "rule", failures, observed=observed, waivable=False)


def coverage_result(graph: Graph, model: str, minimum: float) -> CheckResult:
    found = coverage(graph)
    problems = []
    if found.share is not None and found.share < minimum:
        named = ", ".join(f"{u['field']} ({u['owner'] or 'no owner'})" for u in found.unknown)
        problems.append(f"{found}, under {minimum * 100:g}%. Unknown: {named}")
    checked = result(COVERAGE, model, problems, str(found))
    checked.threshold = f"at least {minimum * 100:g}% of outputs resolved"
    if found.share is None:
        checked.severity, checked.unknown = "warn", "No model has been built."
    return checked


def fixture_result(graph: Graph, name: str, model: str, fixture: Fixture) -> CheckResult:
    checked = result(name, model, broken_expectations(graph, fixture))
    checked.threshold = f"as reviewed by {fixture.reviewed_by}"
    if not any(
        _table_of(graph, field) for field in (fixture.field, *fixture.reaches, *fixture.does_not_reach)
    ):
        checked.severity, checked.failures = "warn", []
        checked.unknown = (
            "None of the tables that it names exists. Delete the fixture if they have gone for good."
        )
    return checked


def _table_of(graph: Graph, text: str) -> str | None:
    return graph.find_table(text) or graph.find_table(text.rpartition(".")[0])


def unknown_problem(need: Requirement) -> str:
    reaching = (
        f"{', '.join(need.restricted)} (restricted) may reach its unknown outputs {', '.join(need.outputs)}"
    )
    if need.owner is None:
        return f"{reaching}, and it has no owner to review that. Add `owner: <team>` under its meta.weir"
    state = "it or they have changed since the review by" if need.outdated else "there is no review by"
    return f"{reaching}, and {state} its owner, {need.owner}. Record one with `weir review {need.subject}`"


def release_problems(release: Release, reviews: Mapping[str, Requirement]) -> list[str]:
    problems = []
    for column, need in reviews.items():
        lacks = []
        if column not in release.access:
            lacks.append(f"an access policy (meta.weir.release.access.{column})")
        if need.review is None:
            new = "new " if need.outdated else ""
            lacks.append(
                f"a {new}masking review of rule version {need.rule_version} (`weir review {need.subject}`)"
            )
        if lacks:
            origin = (
                ""
                if need.restricted == [need.subject]
                else f", as it is made from {', '.join(need.restricted)}"
            )
            problems.append(f"{need.subject} is restricted{origin}. It needs {' and '.join(lacks)}")
    return problems


class Placement:
    """Which of these checks a project has, and the model that each is shown on."""

    def __init__(
        self, project: Project, settings: Mapping[str, TableSettings], governance: Governance
    ) -> None:
        self._project, self._settings, self._governance = project, settings, governance
        self.released = {name: own.release for name, own in settings.items() if own.release}
        self.overall = [*(node.name for node in project.models), *self.released][-1]
        """The model that carries the checks of the project as a whole."""

    @cached_property
    def after_restricted(self) -> list[str]:
        """The models that a restricted field could reach."""
        exposed: dict[str, bool] = {}
        after = []
        for name, node in self._project.nodes.items():
            own = self._settings[name]
            if any(exposed.get(parent) for parent in node.parents):
                after.append(name)
            exposed[name] = after[-1:] == [name] or RESTRICTED in (own.classification, *own.columns.values())
        return after

    def tables_of(self, fixture: Fixture) -> list[str]:
        """The project's tables that a fixture names, its targets first."""
        found = []
        for text in (*fixture.reaches, *fixture.does_not_reach, fixture.field):
            wanted = (text.lower(), text.rpartition(".")[0].lower())
            exact = [name for name in self._project.nodes if name.lower() in wanted]
            found += exact or [
                name for name in self._project.nodes if name.lower().partition(".")[2] in wanted
            ]
        return found

    def fixture_model(self, fixture: Fixture) -> str:
        return next(iter(self.tables_of(fixture)), self.overall)

    def specs(self) -> list[CheckSpec]:
        specs = [
            CheckSpec(
                UNKNOWN_REVIEWED, name, "No restricted field reaches an unknown output without a review."
            )
            for name in self.after_restricted
        ]
        for name, release in self.released.items():
            described = (
                "Each restricted column has an access policy and a masking review of this rule version."
            )
            specs.append(CheckSpec(RESTRICTED_RELEASE, name, described))
            if release.small_groups:
                described = f"No released cell describes fewer than {release.small_groups.k} people."
                specs.append(CheckSpec(small_groups.CHECK, name, described))
        for name, fixture in self._governance.fixtures.items():
            specs.append(
                CheckSpec(name, self.fixture_model(fixture), f"The reviewed impact of {fixture.field} holds.")
            )
        if self._governance.policy.min_coverage is not None:
            specs.append(
                CheckSpec(COVERAGE, self.overall, "Enough of the project's outputs have known lineage.")
            )
        return specs
