"""A workspace as one command sees it: its project, its files and its warehouse, each read once."""

import copy
import uuid
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestration.core.checks import CheckSpec
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger
from orchestration.core.planner import Planner
from orchestration.core.project import Node, Project
from orchestration.core.scope import RunScope
from orchestration.core.storage import digest
from orchestration.engines.choose import ENGINES, open_warehouse
from orchestration.engines.warehouse import Generation, Warehouse
from orchestration.landing.checks import input_check_specs
from orchestration.landing.files import scan
from orchestration.landing.freshness import FRESHNESS, declares_freshness
from orchestration.landing.spec import TableSpec
from orchestration.lineage import folder as lineage_folder
from orchestration.lineage.field_graph import FORMAT as LINEAGE_FORMAT
from orchestration.project.load import ProjectLoader
from orchestration.project.state import ComparedState
from orchestration.runs.artifacts import compared_state
from orchestration.runs.files_read import FilesRead
from orchestration.runs.gate import rule_check_specs
from orchestration.runs.host import Host
from orchestration.runs.outside import Outside
from orchestration.runs.transforms.hydration import hydrate_for
from orchestration.sql import literal
from orchestration.sql.type_names import Schema
from orchestration.transforms.hydration.store import TransformStore

if TYPE_CHECKING:
    from orchestration.runners.containers.engine import Images


class Session:
    def __init__(
        self,
        workspace: WorkspaceFolder,
        variables: dict[str, Any] | None = None,
        target: str | None = None,
        host: Host | None = None,
        run_id: str = "none",
    ) -> None:
        self.target = target or workspace.target
        self.workspace = replace(workspace, target=self.target)
        self.variables = variables or {}
        self.host = host or Host()
        self.run_id = run_id
        self.started_at = datetime.now(UTC)
        self.token = uuid.uuid4().hex
        """Stands for the state of anything that cannot be known, so that no other session takes it for unchanged."""
        self.files = FilesRead(self.workspace)
        self.building = False
        """True in a real run, and not in `status`, a check or a drill."""
        self.notices: list[str] = []
        """What the user should be told, whatever the outcome."""
        self.observed_columns: dict[str, Schema] = {}
        """The columns that transforms' inputs turned out to have, in an earlier attempt of the run."""
        self.without_transforms: list[str] = []
        self._files: dict[str, dict[str, str]] = {}
        self._folders: dict[str, Path] = {}

    @classmethod
    def as_published(
        cls, workspace: WorkspaceFolder, host: Host | None = None, run_id: str = "none"
    ) -> "Session":
        """With the variables and target that built the published generation, if there is one."""
        warehouse = open_warehouse(workspace)
        ledger = published.ledger if (published := warehouse.published()) else Ledger()
        session = cls(workspace, ledger.variables, None, host, run_id)
        session.warehouse = warehouse
        return session

    def start_again(self, columns: dict[str, Schema]) -> None:
        """Forget the project as it was read, since transforms' inputs have turned out to have these columns."""
        self.observed_columns = self.observed_columns | columns
        self.notices = []
        for name in ("transforms", "loader", "features_version", "check_specs"):
            self.__dict__.pop(name, None)

    @cached_property
    def warehouse(self) -> Warehouse:
        return open_warehouse(self.workspace, self.variables)

    def new_loader(self) -> ProjectLoader:
        """A fresh reading of the project's files, with the transforms' models as they are now laid out."""
        return ProjectLoader(self.workspace, ENGINES, self.variables, self._before_dbt, self._compared_state)

    def _compared_state(self) -> ComparedState:
        return compared_state(self.warehouse, self.published)

    def _before_dbt(self) -> None:
        self.host.expect_work()
        self.host.progress("Reading the dbt project")

    @cached_property
    def transforms(self) -> TransformStore:
        """The transforms, hydrated."""
        return hydrate_for(self)

    @cached_property
    def loader(self) -> ProjectLoader:
        _ = self.transforms  # their models are part of the project
        return self.new_loader()

    @property
    def project(self) -> Project:
        return self.loader.project

    @property
    def has_project(self) -> bool:
        """Whether the project has been read, and no problem in it stops a run."""
        return "loader" in self.__dict__ and "project" in self.loader.__dict__

    @cached_property
    def published(self) -> Generation | None:
        return self.warehouse.published()

    @property
    def ledger(self) -> Ledger:
        """The published generation's, or an empty one."""
        return self.published.ledger if self.published else Ledger()

    @cached_property
    def features_version(self) -> str:
        return digest(self.project.version, LINEAGE_FORMAT, lineage_folder.version(self.workspace))

    @property
    def landing_tables(self) -> list[Node]:
        return [node for node in self.project.sources if node.origin == "landing"]

    def landing_spec(self, node: Node, project: Project | None = None) -> TableSpec:
        """Hydration passes its own `project`, as the session's waits for hydration to end."""
        profile = (project or self.project).profile
        return TableSpec.of_node(node, profile.zone if profile.names_zone else None)

    def landing_folder(self, node: Node) -> Path:
        return self._folders.get(node.name) or self.workspace.landing_dir / node.name.split(".", 1)[1]

    def with_landing(self, node: Node, folder: Path, files: dict[str, str]) -> "Session":
        """Return a session in which one landing table has these files. It shares the parsed project."""
        other = copy.copy(self)
        other._folders, other._files = self._folders | {node.name: folder}, self._files | {node.name: files}
        return other

    def landing_files(self, node: Node) -> dict[str, str]:
        """Content hashes by file name, as the session first saw them."""
        if node.name not in self._files:
            self._files[node.name] = self.scan_landing(node)
        return self._files[node.name]

    def assume_landing_files(self, node: Node, files: dict[str, str]) -> None:
        """Take a landing table to have these files, by their hashes, whatever its folder holds."""
        self._files[node.name] = files

    def scan_landing(self, node: Node) -> dict[str, str]:
        return scan(
            self.landing_folder(node), self.workspace.cache_dir / "landing" / f"{digest(node.name)}.json"
        )

    @property
    def landing_version(self) -> str:
        return digest({node.name: self.landing_files(node) for node in self.landing_tables})

    @property
    def profile_database(self) -> Path | None:
        """The profile's own DuckDB file, if it has one."""
        named = self.project.profile.database_file
        path = self.workspace.project_dir / Path(named).expanduser() if named else None
        is_ours = path is not None and path.resolve().is_relative_to(self.workspace.state_dir)
        return path if path and path.is_file() and not is_ours else None

    @cached_property
    def profile_database_version(self) -> str:
        """Taken once, before anything is copied from the file."""
        return (
            (self.files.version(str(self.project.profile.database_file)) or self.token)
            if self.profile_database
            else ""
        )

    @cached_property
    def images(self) -> "Images":
        from orchestration.runners.containers.engine import Images

        return Images()

    @cached_property
    def today(self) -> str:
        """The date on which the session started, in the warehouse's time zone."""
        zone = self.project.profile.zone
        if zone.upper() == "UTC":
            return self.started_at.astimezone(UTC).date().isoformat()
        import duckdb

        # The profile may name a zone that only DuckDB knows, such as GMT+05:30.
        with duckdb.connect() as connection:
            try:
                connection.execute(f"set TimeZone = {literal(zone)}")
            except duckdb.Error:
                return self.token
            return str(
                connection.execute("select ?::timestamptz::date", [self.started_at.isoformat()]).fetchall()[
                    0
                ][0]
            )

    def planner(self, ledger: Ledger, scope: RunScope) -> Planner:
        """One that judges a ledger as it stands."""
        return Planner(self.project, ledger, ledger, scope, Outside(self, ledger).version)

    @property
    def freshness_rules(self) -> list[tuple[Node, TableSpec]]:
        """The sources in the profile's own file that declare a freshness."""
        stored = (node for node in self.project.sources if node.origin == "stored" and node.freshness)
        specs = ((node, TableSpec(node.name, freshness=node.freshness)) for node in stored)
        return [(node, spec) for node, spec in specs if declares_freshness(spec)]

    @cached_property
    def check_specs(self) -> list[CheckSpec]:
        """Every check that a run can report."""
        from orchestration.drift.policy import drift_check_specs
        from orchestration.lineage.assess import Assessor

        nodes = self.project.nodes
        tests = [
            CheckSpec(
                c.name,
                c.model,
                c.description,
                c.kind != "unit" and bool(nodes[c.model].period),
                c.severity == "error",
            )
            for c in self.project.checks
        ]
        inputs = [spec for node in self.landing_tables for spec in input_check_specs(self.landing_spec(node))]
        inputs += [CheckSpec(FRESHNESS, node.name, blocking=False) for node, _ in self.freshness_rules]
        others = Assessor(self.workspace, self.project).specs()
        return [*inputs, *tests, *rule_check_specs(self.project), *others, *drift_check_specs(self.project)]
