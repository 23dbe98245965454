"""Decides which of lineage's checks a project has, and the model that each is shown on."""

from collections.abc import Mapping
from functools import cached_property

from orchestration.core.checks import CheckSpec
from orchestration.core.graph import reach
from orchestration.core.project import Project
from orchestration.lineage import small_groups
from orchestration.lineage.classification import RESTRICTED
from orchestration.lineage.gate import COVERAGE, RESTRICTED_RELEASE, UNKNOWN_REVIEWED
from orchestration.lineage.settings import Fixture, Governance, TableSettings

_UNKNOWN_REVIEWED = "No restricted field reaches an unknown output without a review."
_RESTRICTED_RELEASE = "Each restricted column has an access policy and a masking review of this rule version."
_COVERAGE = "Enough of the project's outputs have known lineage."


class Placement:
    def __init__(
        self, project: Project, settings: Mapping[str, TableSettings], governance: Governance
    ) -> None:
        self._project, self._settings, self._governance = project, settings, governance
        self.released = {name: own.release for name, own in settings.items() if own.release}
        self.overall = [*(node.name for node in project.models), *self.released][-1]
        """The model that carries the checks of the project as a whole."""

    @cached_property
    def after_restricted(self) -> list[str]:
        """The models downstream of a table with a restricted column, in build order."""
        children = self._project.children
        restricted = [
            name
            for name, own in self._settings.items()
            if RESTRICTED in (own.classification, *own.columns.values())
        ]
        reached = reach(children, (child for name in restricted for child in children[name]))
        return [name for name in self._project.nodes if name in reached]

    def tables_of(self, fixture: Fixture) -> list[str]:
        """List the project's tables that a fixture names, its targets first."""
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
        specs = [CheckSpec(UNKNOWN_REVIEWED, name, _UNKNOWN_REVIEWED) for name in self.after_restricted]
        for name, release in self.released.items():
            specs.append(CheckSpec(RESTRICTED_RELEASE, name, _RESTRICTED_RELEASE))
            if release.small_groups:
                described = f"No released cell describes fewer than {release.small_groups.k} people."
                specs.append(CheckSpec(small_groups.CHECK, name, described))
        for name, fixture in self._governance.fixtures.items():
            described = f"The reviewed impact of {fixture.field} holds."
            specs.append(CheckSpec(name, self.fixture_model(fixture), described))
        if self._governance.policy.min_coverage is not None:
            specs.append(CheckSpec(COVERAGE, self.overall, _COVERAGE))
        return specs
