"""Builds and classifies the field graph of a ledger, and evaluates the checks that rest on it."""

from dataclasses import asdict, dataclass

from orchestration.core.checks import CheckResult, CheckSpec
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger
from orchestration.core.project import Project
from orchestration.engines.database import Database
from orchestration.errors import WeirError, did_you_mean
from orchestration.lineage import gate
from orchestration.lineage.build import Activity, GraphBuilder
from orchestration.lineage.classification import PUBLIC, classify, strictest
from orchestration.lineage.graph import FieldGraph
from orchestration.lineage.placement import Placement
from orchestration.lineage.reading import read_governance, table_settings
from orchestration.lineage.release import checked_release, decisions, masking_reviews
from orchestration.lineage.settings import TableSettings
from orchestration.lineage.small_groups import check_small_groups
from orchestration.lineage.tracer import Tracer
from orchestration.project.guards import TableNames


@dataclass
class Assessment:
    graph: FieldGraph
    """Its document is what the ledger stores."""
    checks: list[CheckResult]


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
            whole = strictest(twin.classification for twin in twins)
            settings[node.name] = settings[node.name].model_copy(
                update={"classification": whole, "columns": columns}
            )


class Assessor:
    """Assesses one project. It validates every setting when it is made, before anything is built."""

    def __init__(self, workspace: WorkspaceFolder, project: Project) -> None:
        self._workspace, self._project = workspace, project
        self._governance = read_governance(workspace)
        self._settings = {name: table_settings(node) for name, node in project.nodes.items()}
        _share_classifications(project, self._settings)
        self._placement = Placement(project, self._settings, self._governance)

    def specs(self) -> list[CheckSpec]:
        return self._placement.specs()

    def assess(self, ledger: Ledger, database: Database, activity: Activity) -> Assessment:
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
        for name in dict.fromkeys([*self._placement.after_restricted, *unknown]):
            if name in graph:
                lacking = name in unknown and unknown[name].review is None
                problems = [gate.unknown_problem(unknown[name])] if lacking else []
                checks.append(gate.result(gate.UNKNOWN_REVIEWED, name, problems))
        for name in self._placement.released:
            if name in graph:
                checks += self._release(graph, name, ledger.tables[name].relation, database)
        return Assessment(graph, checks + self._graph_checks(graph))

    def _graph_checks(self, graph: FieldGraph) -> list[CheckResult]:
        """Check the fixtures and the coverage. A fixture waits until every table that it names has been built."""
        checks = []
        waiting = graph.document["waiting_fixtures"] = []
        for name, fixture in self._governance.fixtures.items():
            if all(table in graph for table in self._placement.tables_of(fixture)):
                checks.append(
                    gate.fixture_result(graph, name, self._placement.fixture_model(fixture), fixture)
                )
            else:
                waiting.append(name)
        if (minimum := self._governance.policy.min_coverage) is not None:
            checks.append(gate.coverage_result(graph, self._placement.overall, minimum))
        return checks

    def _release(self, graph: FieldGraph, name: str, relation: str, database: Database) -> list[CheckResult]:
        place = self._project.nodes[name].path
        release = checked_release(self._placement.released[name], graph.table(name), self._governance, place)
        reviews = masking_reviews(graph, name, release, self._governance)
        document = graph.document
        document["releases"][name] = stored = release.model_dump()
        document["reviews"] += [asdict(need) for need in reviews.values()]
        document["decisions"] += [
            asdict(d) for d in decisions(graph, name, release, reviews, self._governance)
        ]
        checks = [gate.result(gate.RESTRICTED_RELEASE, name, gate.release_problems(release, reviews))]
        if release.small_groups:
            checks.append(check_small_groups(database, name, relation, stored["small_groups"]))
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
