"""The ledger: what a generation holds, what it was built from, and what the checks said of it."""

import copy
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from orchestration.core.checks import CheckResult
from orchestration.core.periods import Grain
from orchestration.core.quoting import ident
from orchestration.core.storage import digest
from orchestration.core.stored import StoredFormat

FORMAT = 2

Columns = list[tuple[str, str]]
"""Names and types, in order."""


@dataclass(frozen=True)
class Measure:
    rows: int
    checksum: str


def empty_measure(columns: Columns) -> Measure:
    return Measure(0, digest(columns, 0, 0))


@dataclass
class Slice:
    """One period of a table, or all of a table that has no periods."""

    rows: int
    checksum: str
    """Of its schema and rows. This is its data version."""
    rule: str
    inputs: str
    """A hash of the checksums that it was built from."""
    run_id: str = ""
    generation: int = 0
    """The run and generation in which its rows or its rule last changed."""
    listed: bool = True
    """False for an empty period that exists only because it looks back at one with rows."""


@dataclass
class Table:
    kind: str
    schema: str
    identifier: str
    catalog: str = ""
    """Set only where the name would be ambiguous without it."""
    stored: bool = True
    """False for what is tracked but is not a table of the warehouse, such as an external source."""
    is_view: bool = False
    columns: Columns = field(default_factory=list)
    period: str | None = None
    grain: Grain = "month"
    slices: dict[str, Slice] = field(default_factory=dict)
    """By period; a table without periods has one, under `periods.WHOLE`."""
    parents: list[str] = field(default_factory=list)
    asset_key: list[str] = field(default_factory=list)
    export: dict[str, Any] | None = None
    """For an `external` model: the file that its rows are written to."""
    keeps_history: bool = False
    version: str = ""
    """The rule and the inputs common to all periods, when the table was last brought wholly up to date."""
    whole_because: str | None = None
    """For a model with periods: why its SQL could not be shown to read only the periods of its lookback."""
    first_rule: str = ""
    """For a table that keeps history: the rule under which it was created."""

    @property
    def relation(self) -> str:
        return ident(*filter(None, [self.catalog, self.schema, self.identifier]))

    @property
    def table_key(self) -> str:
        """`schema.table` in lower case."""
        return f"{self.schema}.{self.identifier}".lower()

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.slices.values())

    @property
    def periods(self) -> list[str]:
        return sorted(period for period, part in self.slices.items() if part.listed) if self.period else []

    @property
    def checksum(self) -> str:
        return digest(self.columns, {p: part.checksum for p, part in self.slices.items() if part.rows})

    @property
    def rules(self) -> dict[str, list[str]]:
        """The periods with rows, by the rule version that built them."""
        found: dict[str, list[str]] = {}
        for period, part in sorted(self.slices.items()):
            if part.rows:
                found.setdefault(part.rule, []).append(period)
        return found

    def type_of(self, column: str) -> str | None:
        return next((type_ for name, type_ in self.columns if name.lower() == column.lower()), None)


@dataclass
class Build:
    """The run that last built a model, and when that model's own build began and ended."""

    run_id: str
    started_at: str
    finished_at: str


@dataclass
class Seen:
    """What a model, a check or the hooks were seen to read when they last ran, besides their parents."""

    definition: str = ""
    marks: dict[str, str] = field(default_factory=dict)
    """The state of each thing as it was read, by a key such as `file data/rates.csv`."""
    sql: str = ""
    """A hash of its compiled SQL, where that is known only when it runs."""
    parents: str = ""
    """For a check: the version of its rule and its parents."""
    build: Build | None = None
    written: str = ""
    """For a transform with history: a hash of its definition, and of the rows that this left in its table."""
    partial_writes: int = 0
    """How many builds have written only the changed rows, since one wrote them all."""


@dataclass
class Waiver:
    check: str
    model: str
    period: str
    fingerprint: str
    reason: str
    run_id: str
    accepted_at: str
    accepted_by: str


@dataclass
class Publication:
    """Who published a generation that was first a preview."""

    preview: str
    published_by: str
    previewed_by: str
    previewed_at: str
    preview_run_id: str
    """What `WEIR_RUN_ID` was while its rows were built."""


@dataclass
class Ledger:
    generation: int = 0
    """0 for the empty ledger that a first run starts from."""
    previous: int = 0
    """The generation that this one was built on."""
    run_id: str = ""
    created_at: str = ""
    catalog: str = ""
    target: str = ""
    variables: dict[str, Any] = field(default_factory=dict)
    files: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    """Landing's record of each file, by source and file name."""
    tables: dict[str, Table] = field(default_factory=dict)
    retained: dict[str, Table] = field(default_factory=dict)
    """Tables that keep history, whose models have left the project."""
    checks: list[CheckResult] = field(default_factory=list)
    waivers: list[Waiver] = field(default_factory=list)
    features: str = ""
    """A hash of the project and of lineage's files, when the checks were last evaluated."""
    documents: dict[str, Any] = field(default_factory=dict)
    """JSON that lineage, transforms and runners commit with the generation. Each carries its own format version."""
    outline: dict[str, Any] = field(default_factory=dict)
    """The project's code, keys and checks, as `runs/outline.py` writes them. It is no part of `content`."""
    profiles: dict[str, str] = field(default_factory=dict)
    """What the drift check has learnt of each table, as `drift/profiles.py` writes it. It is no part of `content`."""
    seen: dict[str, Seen] = field(default_factory=dict)
    """By a model's name, a check's key, `on-run-start` or `on-run-end`."""
    copied: dict[str, str] = field(default_factory=dict)
    """The checksum that each table of the profile's file had when it was last looked at, by `schema.name`."""
    copied_version: str = ""
    """The version of the profile's file, and of the project, when that was."""
    other_tables: dict[str, str] = field(default_factory=dict)
    """The checksum of each table that is no node's, by `schema.name`: what hooks make, and undeclared copies."""
    hook_tables: dict[str, str] = field(default_factory=dict)
    """Those of the other tables that a hook writes, and whether it `replaces` or `changes` each."""
    macros: dict[str, str] = field(default_factory=dict)
    """A hash of each macro that the database holds, by name."""
    storage_version: str = ""
    """Of the DuckDB file, where it follows the profile's."""
    built_for: str = ""
    """The name of the dbt target, also where `target` is empty because it was the default."""
    publication: Publication | None = None
    format: int = FORMAT

    def copy(self) -> "Ledger":
        return copy.deepcopy(self)

    def stand_for(self, base: "Ledger") -> None:
        """Become the ledger of the generation that it was built on, as it came out with the same content."""
        self.generation, self.previous, self.run_id = base.generation, base.previous, base.run_id
        self.created_at, self.publication = base.created_at, base.publication

    @property
    def mixed_rules(self) -> dict[str, dict[str, list[str]]]:
        """For each model that is under more than one rule, the periods by rule version."""
        return {name: t.rules for name, t in self.tables.items() if t.kind != "source" and len(t.rules) > 1}

    @property
    def content(self) -> str:
        """Equal for two ledgers between which a reader or an auditor would find no difference."""
        tables = {
            name: [table.relation, table.is_view, table.checksum, table.kind == "source" or table.rules]
            for name, table in self.tables.items()
            if table.stored or table.kind != "source"
        }
        findings = sorted(
            (check.model, check.name, failure.period, failure.fingerprint, failure.waiver or "")
            for check in self.checks
            for failure in check.failures
        )
        quarantined = {
            f"{source}/{name}": record["hash"]
            for source, records in self.files.items()
            for name, record in records.items()
            if record.get("quarantined")
        }
        # A definition also covers what no checksum shows, such as an index, a grant or a constraint.
        definitions = {name: seen.definition for name, seen in self.seen.items() if name in self.tables}
        others = [self.other_tables, self.copied, self.macros, self.storage_version, sorted(self.retained)]
        return digest(self.catalog, tables, definitions, others, findings, quarantined, self.documents)

    def to_json(self) -> dict[str, Any]:
        # The files' records are plain already, and copying thousands of them is slow.
        return asdict(replace(self, files={})) | {"files": self.files}


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 did not record what was read, so after this migration each model and check is due once more."""
    gone = ("window_holds", "probed_periods")
    tables = {
        part: {
            name: {k: v for k, v in table.items() if k not in gone} for name, table in stored[part].items()
        }
        for part in ("tables", "retained")
    }
    return stored | tables | {"seen": {}}


LEDGER = StoredFormat(
    Ledger, FORMAT, {1: _from_format_1}, required=("tables", "retained", "checks", "waivers", "seen")
)
