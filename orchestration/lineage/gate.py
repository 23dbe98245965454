"""Lineage's checks: coverage, impact fixtures, reviews of unknown outputs, and the release rules."""

from collections.abc import Iterable, Mapping

from orchestration.config.settings import Release
from orchestration.core.checks import CheckResult, Failure
from orchestration.core.periods import WHOLE
from orchestration.core.storage import digest
from orchestration.lineage.classification import NeededReview
from orchestration.lineage.coverage import coverage
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.fixtures import broken_expectations
from orchestration.lineage.settings import Fixture

COVERAGE = "lineage_coverage"
UNKNOWN_REVIEWED = "unknown_reviewed"
RESTRICTED_RELEASE = "restricted_release"


def result(name: str, model: str, problems: Iterable[str], observed: str | None = None) -> CheckResult:
    problems = list(problems)
    failures = [Failure(WHOLE, len(problems), digest(problems), "; ".join(problems))] if problems else []
    return CheckResult(name, model, "error", "rule", failures, observed=observed, waivable=False)


def coverage_result(graph: FieldGraph, model: str, minimum: float) -> CheckResult:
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


def fixture_result(graph: FieldGraph, name: str, model: str, fixture: Fixture) -> CheckResult:
    checked = result(name, model, broken_expectations(graph, fixture))
    checked.threshold = f"as reviewed by {fixture.reviewed_by}"
    named = (fixture.field, *fixture.reaches, *fixture.does_not_reach)
    if not any(graph.find_table(text) or graph.find_table(text.rpartition(".")[0]) for text in named):
        checked.severity, checked.failures = "warn", []
        checked.unknown = (
            "None of the tables that it names exists. Delete the fixture if they have gone for good."
        )
    return checked


def unknown_problem(need: NeededReview) -> str:
    reaching = (
        f"{', '.join(need.restricted)} (restricted) may reach its unknown outputs {', '.join(need.outputs)}"
    )
    if need.owner is None:
        return f"{reaching}, and it has no owner to review that. Add `owner: <team>` under its meta.weir"
    state = "it or they have changed since the review by" if need.outdated else "there is no review by"
    return f"{reaching}, and {state} its owner, {need.owner}. Record one with `weir review {need.subject}`"


def release_problems(release: Release, reviews: Mapping[str, NeededReview]) -> list[str]:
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
            is_derived = need.restricted != [need.subject]
            origin = f", as it is made from {', '.join(need.restricted)}" if is_derived else ""
            problems.append(f"{need.subject} is restricted{origin}. It needs {' and '.join(lacks)}")
    return problems
