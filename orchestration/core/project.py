"""What weir knows of a dbt project, as plain data that loads without dbt."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from orchestration.core import graph
from orchestration.core.checks import CheckKind, Severity
from orchestration.core.periods import Grain
from orchestration.core.problems import Problem
from orchestration.core.quoting import ident
from orchestration.errors import WeirError, did_you_mean

Origin = Literal["landing", "stored", "external"]
"""Where a source's rows are: in landing files, in the profile's own database, or somewhere else."""


@dataclass
class Definition:
    """What the project says about how a table, a check or the hooks are made."""

    version: str = ""
    unknown: str | None = None
    """Why its Jinja or its Python may give another result on any run."""
    own_statements: bool = False
    """It runs statements besides dbt's own: in hooks, a header or a materialization of the project's."""
    asks_database: bool = False
    """Its Jinja, apart from dbt's own macros, runs queries or looks for relations."""
    reads_refresh_flag: bool = False
    """Its Jinja can tell whether the run is a full refresh."""
    reads_target: bool = False
    """Its Jinja reads `target`, so it may give other rows on another one."""
    reads_results: bool = False
    """For the end hooks: they read what the run built and tested."""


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
    declared_as: str | None = None
    """Its `materialized` config, where weir builds it as a table in place of that."""
    language: str = "sql"
    origin: Origin | None = None
    parents: list[str] = field(default_factory=list)
    description: str = ""
    tags: list[str] = field(default_factory=list)
    owner: str | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Declared columns: `data_type`, `description` and `meta` by name."""
    constraints: list[dict[str, Any]] = field(default_factory=list)
    """Those of the model and of its columns, each with its `type`, `columns` and `expression`."""
    period: str | None = None
    """The period column."""
    grain: Grain = "month"
    lookback: int = 0
    raw_code: str = ""
    sql: str | None = None
    """Compiled SQL. None for Python, and for SQL that can only be compiled against built tables."""
    rule: str = ""
    """The rule version."""
    definition: Definition = field(default_factory=Definition)
    config: dict[str, Any] = field(default_factory=dict)
    """The dbt config that can change its table."""
    files: list[str] = field(default_factory=list)
    """Paths or globs, outside landing, that it reads."""
    refresh: Literal["inputs", "daily", "always"] | None = None
    """What `meta.weir.refresh` says. Without it, weir goes by what the node is seen to read."""
    keeps_history: bool = False
    """Its rows cannot be made again from its inputs, so its table outlives it."""
    microbatch: bool = False
    follows_row_order: bool = False
    """The order of its parents' rows may show in its own rows, or in those of a model that reads it."""
    reads_earlier: list[str] = field(default_factory=list)
    """Models that it reads through a source though they are built after it, and so as the last run left them."""
    optional: bool = False
    """A source that may not be in the profile's database, or not as it is there, because a hook names it."""
    export: dict[str, Any] | None = None
    """For the `external` materialization: the `location` and `options` of the file written after a publish."""
    freshness: dict[str, Any] | None = None
    drift: dict[str, Any] | None = None
    """The drift settings that it gives itself, validated."""
    column_drift: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The same of its columns, by their names in lower case."""
    location: str | None = None
    """For an external source on this machine: the SQL after FROM that reads it, from the project's folder."""
    event_time: str | None = None
    loaded_at: str | None = None
    """dbt's `loaded_at_field`. Like `event_time`, it is a column or an expression."""
    landing: dict[str, Any] = field(default_factory=dict)
    """A landing table's settings, validated and in the form that `TableSpec` takes."""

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
    def may_read_any_source(self) -> bool:
        """Its code is known only when it runs, so its parents may not be all that it reads."""
        return self.kind in ("model", "snapshot") and self.sql is None

    @property
    def has_hooks(self) -> bool:
        return bool({"pre-hook", "post-hook"} & self.config.keys())

    @property
    def whole_because(self) -> str | None:
        """Why it cannot be built by period, whatever its SQL."""
        if self.kind != "model":
            return f"it is a {self.kind}"
        if self.language != "sql":
            return "it is a Python model"
        if self.materialized not in ("table", "view"):
            return f"its materialization, {self.materialized}, decides which rows change"
        if re.search(r"(?i)macro|function|zone", self.config.get("sql_header") or ""):
            return "its header may change what its functions mean"
        return "its hooks are written for a whole new table" if self.has_hooks else None

    @property
    def table_key(self) -> str:
        """`schema.table` in lower case."""
        return f"{self.schema}.{self.identifier}".lower()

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
    kind: CheckKind
    severity: Severity
    rule: str
    path: str
    description: str = ""
    test: str | None = None
    """The generic test that it uses."""
    package_test: str | None = None
    """In place of `test`, one that is named with its package, such as `dbt_utils.accepted_range`."""
    arguments: dict[str, Any] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)
    """Its `where`, `limit`, `fail_calc`, `warn_if` and `error_if`, where they are not dbt's defaults. A unit test
    has `rows`, a hash of its inputs and of what it expects."""
    columns: list[str] = field(default_factory=list)
    """The columns that its arguments name. Empty where that is not known."""
    threshold: str | None = None
    period_column: str | None = None
    grain: Grain = "month"
    expectation: bool = False
    """One of weir's six."""
    definition: Definition = field(default_factory=Definition)
    has_limit: bool = False
    period_local: bool = False
    """Its result for a period depends on that period's rows alone."""
    meta: dict[str, Any] = field(default_factory=dict)
    raw_code: str = ""
    unresolved: str | None = None
    """Why dbt will not run it: it names a model or a source that the project lacks."""
    is_misspelt: bool = False
    """That name is a near miss of one that the project has."""

    @property
    def key(self) -> str:
        return f"{self.name} on {self.model}"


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
    zone: str = "UTC"
    """The time zone in which the warehouse tells the date."""
    settings_version: str = ""
    """A hash of the settings that can change what a query returns."""
    has_plugins: bool = False
    names_zone: bool = False
    """`zone` is the profile's own, and not the default."""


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
    hooks: dict[str, Definition] = field(default_factory=dict)
    """Of `on-run-start` and `on-run-end`, where there are any."""
    looks_around: bool = False
    """Something in it may find tables of the profile's database by asking what there is."""
    mentioned: list[str] = field(default_factory=list)
    """The words of its hooks and tests, among which may be tables that no source declares."""
    disabled_seeds: list[str] = field(default_factory=list)
    has_default_selector: bool = False
    problems: list[Problem] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    """For each `source.table` that is declared over another node's table, that node's name."""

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
