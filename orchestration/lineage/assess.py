"""Builds and classifies the field graph of a ledger, and evaluates the checks that rest on it."""

import copy
from dataclasses import asdict
from functools import cached_property

from orchestration.core.checks import CheckResult, CheckSpec
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.graph import reach
from orchestration.core.ledger import Ledger
from orchestration.core.project import Project
from orchestration.engines.database import Database
from orchestration.errors import WeirError, did_you_mean
from orchestration.lineage import gate, small_groups
from orchestration.lineage.build import Activity, GraphBuilder
from orchestration.lineage.classification import PUBLIC, RESTRICTED, classify, strictest
from orchestration.lineage.field_graph import DOCUMENT, FieldGraph
from orchestration.lineage.read_settings import read_governance, table_settings
from orchestration.lineage.release import checked_release, decisions, masking_reviews
from orchestration.lineage.settings import Fixture, TableSettings
from orchestration.lineage.tracer import Tracer
from orchestration.project.guards import TableNames

_UNKNOWN_REVIEWED = "No restricted field reaches an unknown output without a review."
_RESTRICTED_RELEASE = "Each restricted column has an access policy and a masking review of this rule version."
_COVERAGE = "Enough of the project's outputs have known lineage."


def _share_classifications(project: Project, settings: dict[str, TableSettings]) -> None:
    """Give two sources that declare one table the stricter of their classifications."""
    names = TableNames(project.nodes, project.profile)
    for node in project.sources:
        twins = [settings[twin.name] for twin in names.declarations(node)]
        if len(twins) > 1:
            levels = [{name.lower(): level for name, level in twin.columns.items()} for twin in twins]
            columns = {
                name: strictest(
                    own.get(name, twin.classification) for own, twin in zip(levels, twins, strict=True)
                )
                for name in set().union(*levels)
            }
            shared = {"classification": strictest(twin.classification for twin in twins), "columns": columns}
            settings[node.name] = settings[node.name].model_copy(update=shared)


def _record_refreshes(ledger: Ledger, activity: Activity) -> None:
    """Enter them in the outline and not in the graph, as a refresh that gives equal rows makes no generation."""
    for name, table in ledger.tables.items():
        if table.keeps_history and name in activity.afresh and "refreshed" in ledger.outline:
            ledger.outline["refreshed"][name] = ledger.run_id


class Assessor:
    """Assesses one project. It validates every setting when it is made, before anything is built."""

    def __init__(self, workspace: WorkspaceFolder, project: Project) -> None:
        self._workspace, self._project = workspace, project
        self._governance = read_governance(workspace)
        self._settings = {name: table_settings(node) for name, node in project.nodes.items()}
        _share_classifications(project, self._settings)
        self._released = {name: own.release for name, own in self._settings.items() if own.release}
        self._overall = [*(node.name for node in project.models), *self._released][-1]
        """The model that carries the checks of the project as a whole."""

    @cached_property
    def _after_restricted(self) -> list[str]:
        """The models downstream of a table with a restricted column, in build order."""
        children = self._project.children
        restricted = [
            name
            for name, own in self._settings.items()
            if RESTRICTED in (own.classification, *own.columns.values())
        ]
        reached = reach(children, (child for name in restricted for child in children[name]))
        return [name for name in self._project.nodes if name in reached]

    def _tables_of(self, fixture: Fixture) -> list[str]:
        """List the project's tables that a fixture names, its targets first."""
        found = []
        for text in (*fixture.reaches, *fixture.does_not_reach, fixture.field):
            wanted = (text.lower(), text.rpartition(".")[0].lower())
            exact = [name for name in self._project.nodes if name.lower() in wanted]
            found += exact or [
                name for name in self._project.nodes if name.lower().partition(".")[2] in wanted
            ]
        return found

    def _fixture_model(self, fixture: Fixture) -> str:
        return next(iter(self._tables_of(fixture)), self._overall)

    def specs(self) -> list[CheckSpec]:
        """List lineage's checks of this project, each with the model that it is shown on."""
        specs = [CheckSpec(gate.UNKNOWN_REVIEWED, name, _UNKNOWN_REVIEWED) for name in self._after_restricted]
        for name, release in self._released.items():
            specs.append(CheckSpec(gate.RESTRICTED_RELEASE, name, _RESTRICTED_RELEASE))
            if release.small_groups:
                described = f"No released cell describes fewer than {release.small_groups.k} people."
                specs.append(CheckSpec(small_groups.CHECK, name, described))
        for name, fixture in self._governance.fixtures.items():
            described = f"The reviewed impact of {fixture.field} holds."
            specs.append(CheckSpec(name, self._fixture_model(fixture), described))
        if self._governance.policy.min_coverage is not None:
            specs.append(CheckSpec(gate.COVERAGE, self._overall, _COVERAGE))
        return specs

    def reclassified(self, ledger: Ledger) -> FieldGraph | None:
        """Give a copy of a ledger's graph with the classes that today's settings would give it."""
        if (stored := FieldGraph.stored_in(ledger)) is None:
            return None
        graph = FieldGraph(copy.deepcopy(stored.document))
        classify(graph, self._settings, self._governance.reviews, None)
        return graph

    def assess(self, ledger: Ledger, database: Database, activity: Activity) -> list[CheckResult]:
        """Enter the field graph in the ledger, and return the checks that rest on it."""
        previous = FieldGraph.stored_in(ledger)
        tracer = Tracer(self._project, ledger, database, self._workspace.project_dir)
        graph = GraphBuilder(self._project, ledger, tracer, activity, previous).build(self._settings)
        for name, own in self._settings.items():
            self._require_classified_columns(graph, name, own)
        needs = classify(graph, self._settings, self._governance.reviews, previous)
        unknown = {need.model: need for need in needs}
        graph.document |= {
            "reviews": [asdict(need) for need in needs],
            "releases": {},
            "decisions": [],
            "audiences": {name: a.clearance for name, a in self._governance.policy.audiences.items()},
        }
        checks = []
        for name in dict.fromkeys([*self._after_restricted, *unknown]):
            if name in graph:
                lacking = name in unknown and unknown[name].review is None
                problems = [gate.unknown_problem(unknown[name])] if lacking else []
                checks.append(gate.result(gate.UNKNOWN_REVIEWED, name, problems))
        for name in self._released:
            if name in graph:
                checks += self._release(graph, name, ledger.tables[name].relation, database)
        checks += self._graph_checks(graph)
        ledger.documents[DOCUMENT] = graph.document
        _record_refreshes(ledger, activity)
        return checks

    def _graph_checks(self, graph: FieldGraph) -> list[CheckResult]:
        """Check the fixtures and the coverage. A fixture waits until every table that it names has been built."""
        checks = []
        waiting = graph.document["waiting_fixtures"] = []
        for name, fixture in self._governance.fixtures.items():
            if all(table in graph for table in self._tables_of(fixture)):
                checks.append(gate.fixture_result(graph, name, self._fixture_model(fixture), fixture))
            else:
                waiting.append(name)
        if (minimum := self._governance.policy.min_coverage) is not None:
            checks.append(gate.coverage_result(graph, self._overall, minimum))
        return checks

    def _release(self, graph: FieldGraph, name: str, relation: str, database: Database) -> list[CheckResult]:
        place = self._project.nodes[name].path
        release = checked_release(self._released[name], graph.table(name), self._governance, place)
        reviews = masking_reviews(graph, name, release, self._governance)
        document = graph.document
        document["releases"][name] = stored = release.model_dump()
        document["reviews"] += [asdict(need) for need in reviews.values()]
        document["decisions"] += decisions(graph, name, release, reviews, self._governance)
        checks = [gate.result(gate.RESTRICTED_RELEASE, name, gate.release_problems(release, reviews))]
        if release.small_groups:
            checks.append(small_groups.check_small_groups(database, name, relation, stored["small_groups"]))
        return checks

    def _require_classified_columns(self, graph: FieldGraph, name: str, own: TableSettings) -> None:
        """Refuse to classify a column that the table lacks, which would protect nothing."""
        if name not in graph or graph.table(name).rule not in ("", self._project.nodes[name].rule):
            return
        columns = graph.table(name).columns
        for column, level in own.columns.items():
            if level != PUBLIC and graph.table(name).column_named(column) is None:
                raise WeirError(
                    f"{name}.{column} is classified as {level}, but the table has no such column.",
                    place=self._project.nodes[name].path,
                    fix=f"Correct the column's name, or remove its entry. {did_you_mean(column, columns)}",
                )
