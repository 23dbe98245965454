"""What weir knows of a dbt project, as plain data that loads without dbt."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

from orchestration.checks import Kind, Severity
from orchestration.errors import WeirError, did_you_mean
from orchestration.periods import Grain
from orchestration.project import graph
from orchestration.sql import ident

Origin = Literal["landing", "stored", "external"]
"""Where a source's rows are: in landing files, in the profile's own database, or somewhere else."""


@dataclass
class Node:
    """A table of the project: a model, seed, snapshot or source. Ephemeral models are part of their readers."""

    name: str
    """A model's name, or `<source>.<table>`."""
    unique_id: str
    kind: str
    """dbt's resource type."""
    schema: str
    identifier: str
    path: str
    """The file that defines it, relative to the workspace."""
    asset_key: list[str]
    catalog: str = ""
    """Set only where two parts would not name it: if it has the schema's name, or is another of Trino's."""
    materialized: str = ""
    language: str = "sql"
    origin: Origin | None = None
    parents: list[str] = field(default_factory=list)
    description: str = ""
    tags: list[str] = field(default_factory=list)
    owner: str | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Declared columns: `data_type`, `description` and `meta` by name."""
    period: str | None = None
    """The period column."""
    grain: Grain = "month"
    lookback: int = 0
    raw_code: str = ""
    sql: str | None = None
    """Compiled SQL. None for Python, and for SQL that can only be compiled against built tables."""
    rule: str = ""
    """The rule version."""
    config: dict[str, Any] = field(default_factory=dict)
    """The dbt config that can change its table."""
    files: list[str] = field(default_factory=list)
    """Paths or globs, outside landing, that it reads."""
    refresh: Literal["inputs", "daily", "always"] = "inputs"
    keeps_history: bool = False
    """Its rows cannot be made again from its inputs, so its table outlives it."""
    microbatch: bool = False
    optional: bool = False
    """A source that may not be in the profile's database, because a hook could be what makes it."""
    export: dict[str, Any] | None = None
    """For the `external` materialization: the `location` and `options` of the file written after a publish."""
    freshness: dict[str, Any] | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """Its `meta.weir`."""
        return self.meta.get("weir") or {}

    @property
    def is_source(self) -> bool:
        return self.kind == "source"

    @property
    def has_table(self) -> bool:
        return self.origin != "external" and self.kind != "function" and self.materialized != "table_function"

    @property
    def builds_by_period(self) -> bool:
        """A hook is written for a whole new table, so it must not run again on periods that are kept."""
        has_hooks = {"pre-hook", "post-hook"} & self.config.keys()
        return self.language == "sql" and self.materialized in ("table", "view") and not has_hooks

    @property
    def relation(self) -> str:
        return ident(*filter(None, [self.catalog, self.schema, self.identifier]))


@dataclass
class Check:
    """A dbt test or unit test."""

    name: str
    unique_id: str
    model: str
    parents: list[str]
    kind: Kind
    severity: Severity
    rule: str
    path: str
    description: str = ""
    test: str | None = None
    """The generic test that it uses."""
    arguments: dict[str, Any] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    """The columns that its arguments name. Empty where that is not known."""
    threshold: str | None = None
    period_column: str | None = None
    grain: Grain = "month"
    expectation: bool = False
    """One of weir's six."""
    varies: bool = False
    """Its Jinja reads the clock or the database, so it may change while its tables do not."""
    period_local: bool = False
    """Its result for a period depends on that period's rows alone."""
    meta: dict[str, Any] = field(default_factory=dict)
    raw_code: str = ""
    unresolved: str | None = None
    """Why dbt will not run it: it names a model or a source that the project lacks."""


@dataclass
class Exposure:
    name: str
    type: str
    parents: list[str]
    owner: str | None = None
    description: str = ""
    url: str | None = None
    meta: dict[str, Any] = field(default_factory=dict)


@dataclass
class Profile:
    """The parts of the dbt target that weir needs for its own connection. It holds no secrets."""

    target: str
    engine: str
    catalog: str
    database_file: str | None = None
    """The profile's own DuckDB file, as written there."""
    attached: dict[str, str] = field(default_factory=dict)
    """Local files by the alias that they are attached as."""
    shapes_results: bool = False
    """It has a setting, such as a time zone, under which the same SQL gives other rows."""
    schema: str = "main"
    """Where a bare table name is looked for."""


@dataclass
class Project:
    name: str
    version: str
    """A hash of every file and setting that it was read from."""
    profile: Profile
    nodes: dict[str, Node]
    """In build order."""
    checks: list[Check]
    exposures: list[Exposure] = field(default_factory=list)
    variables: dict[str, Any] = field(default_factory=dict)
    """What `--vars` gave."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The `weir` entry of the project's `vars`."""

    @cached_property
    def parents(self) -> dict[str, list[str]]:
        return {name: node.parents for name, node in self.nodes.items()}

    @cached_property
    def children(self) -> dict[str, list[str]]:
        return graph.invert(self.parents)

    @property
    def models(self) -> list[Node]:
        """Everything that dbt builds: models, seeds and snapshots."""
        return [node for node in self.nodes.values() if not node.is_source]

    @property
    def sources(self) -> list[Node]:
        return [node for node in self.nodes.values() if node.is_source]

    def is_used(self, source: Node) -> bool:
        """Packages declare many sources that no model or check reads."""
        checked = (name for check in self.checks for name in (check.model, *check.parents))
        return bool(self.children[source.name] or source.freshness or source.name in checked)

    def node(self, name: str) -> Node:
        if name not in self.nodes:
            raise WeirError(f"There is no model or source '{name}'.", fix=did_you_mean(name, self.nodes))
        return self.nodes[name]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Project":
        parts = {
            "profile": Profile(**stored["profile"]),
            "nodes": {name: Node(**node) for name, node in stored["nodes"].items()},
            "checks": [Check(**check) for check in stored["checks"]],
            "exposures": [Exposure(**exposure) for exposure in stored["exposures"]],
        }
        return cls(**(stored | parts))
