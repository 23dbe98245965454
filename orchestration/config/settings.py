"""The typed model of every key of `meta.weir` and `vars.weir`.

scripts/settings_reference.py makes docs/settings.md and its JSON Schema from these classes and docstrings.
Settings are validated when a project is described, so an idle run does not import this module.
"""

import codecs
import inspect
import sys
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    model_validator,
)

from orchestration.config.cron import check_cron
from orchestration.config.validation import expects
from orchestration.core.periods import Grain
from orchestration.errors import WeirError

MAX_LOOKBACK = 3660
T = TypeVar("T")


def _separator(text: str) -> str:
    if text in ("tab", "\\t"):
        return "\t"
    if len(text) != 1 or text in '"\r\n':
        raise ValueError(text)
    return text


def _span(ends: list[int]) -> list[int]:
    if len(ends) != 2 or not 0 <= ends[0] < ends[1]:
        raise ValueError
    return ends


def _encoding(name: str) -> str:
    try:
        "".encode(codecs.lookup(name).name)
    except LookupError as error:
        raise ValueError(name) from error
    return name


def _cron(schedule: str) -> str:
    try:
        return check_cron(schedule)
    except WeirError as error:
        raise ValueError(schedule) from error


ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_UPPER = BeforeValidator(lambda value: str(value).upper())
OneOrList = Annotated[list[T], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
"""A list in which one item alone needs no brackets."""
Unchecked = Annotated[Any, Field(json_schema_extra={"type": "string"})]
Text = Annotated[str, Field(min_length=1)]
StrictBool = Annotated[bool, Field(strict=True), expects("true or false")]
Truthy = Annotated[bool, BeforeValidator(bool)]
Count = Annotated[int, Field(strict=True, ge=0, le=10_000)]
NotBlank = Annotated[
    str, Field(pattern=r"\S"), expects("text that is not blank, in quotes if it is a number")
]
Level = Annotated[Literal["public", "internal", "restricted"], ANY_CASE]
EdgeSubtype = Literal[
    "IDENTITY", "TRANSFORMATION", "AGGREGATION", "FILTER", "JOIN", "GROUP_BY", "SORT", "WINDOW", "CONDITIONAL"
]
Subtypes = OneOrList[Annotated[str, GetPydanticSchema(lambda _, make: make(EdgeSubtype)), _UPPER]]
Separator = Annotated[
    str, AfterValidator(_separator), expects('one character in quotes, such as ";", or tab')
]
Encoding = Annotated[
    str, AfterValidator(_encoding), expects("the name of an encoding, such as utf-8 or cp1251")
]
Span = Annotated[
    list[Annotated[int, Field(strict=True)]],
    AfterValidator(_span),
    expects("a start and a greater end, such as [0, 8]"),
]
Cron = Annotated[str, AfterValidator(_cron), expects('five cron fields, such as "0 6 2 * *"')]
InputSeverity = Annotated[Literal["error", "warn", "ignore"], expects("error, warn or ignore")]
InputCheck = Literal[
    "missing_columns",
    "unexpected_columns",
    "type_drift",
    "duplicate_keys_identical",
    "duplicate_keys_conflicting",
    "quarantined_share",
    "guessed_encoding",
    "uncertain_reading",
    "source_freshness",
    "drift",
]


class Settings(BaseModel):
    """A mapping with no unknown keys, whose attributes' docstrings describe them to users."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, defer_build=True)

    def __init_subclass__(cls, **options: Any) -> None:
        # To read the docstrings, pydantic asks `inspect` for the module of each frame up to the class's. For a file
        # that it has not met, that resolves the path of every loaded module, which with dbt's takes 0.1 s.
        for name, module in list(sys.modules.items()):
            if name.startswith(("pydantic._internal.", cls.__module__)):
                inspect.modulesbyfile[getattr(module, "__file__", None) or ""] = name
        super().__init_subclass__(**options)


class TrimmedSettings(Settings):
    """A mapping whose texts lose the spaces around them, and may be written as numbers."""

    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)


class SmallGroups(TrimmedSettings):
    count: Text
    """The column that holds the size of each row's group."""
    k: int = Field(ge=2)
    """The smallest size that may be released."""
    action: Literal["block", "suppress"] = "block"
    """Whether a smaller group blocks the run, or is published and has its cells emptied in exports."""
    keys: OneOrList[str] = []
    """The columns that a suppressed row keeps."""


class Release(TrimmedSettings):
    audiences: OneOrList[str] = Field(min_length=1)
    """The audiences, from lineage/policy.yml, that may have the model."""
    access: dict[str, OneOrList[str]] = {}
    """The audiences that may see each column. `[]` withholds a column from all."""
    small_groups: SmallGroups | None = None
    """A check that no row describes too few people."""


class DeclaredLineage(TrimmedSettings):
    columns: dict[str, dict[str, Subtypes]] = Field(min_length=1)
    """For each output column, the `table.column` inputs that it is made from, each with its edge subtypes."""
    rows: dict[str, Subtypes] | None = None
    """The inputs that decide which rows there are, or `{}` if none does."""


class ColumnDrift(Settings):
    severity: InputSeverity = "warn"
    """Whether a finding blocks, warns or is not looked for."""
    tolerance: Annotated[float, Field(strict=True, ge=0.1, le=100), expects("a number from 0.1 to 100")] = 1
    """A factor on how far a measure may move. With 2, only a change that is twice as large is found."""

    @model_validator(mode="before")
    @classmethod
    def _from_one_word(cls, data: Any) -> Any:
        if isinstance(data, bool):
            return {} if data else {"severity": "ignore"}
        return {"severity": data} if isinstance(data, str) else data


class Drift(ColumnDrift):
    history: Annotated[int, Field(strict=True, ge=3, le=400)] | None = None
    """How many earlier periods each is compared with. By default 56 days, or 24 months or generations."""
    min_history: Annotated[int, Field(strict=True, ge=3, le=100)] | None = None
    """How many it needs before it judges any. By default 7 days, or 5 months or generations."""
    lasts: Annotated[int, Field(strict=True, ge=2, le=10_000)] | None = None
    """After how many periods in a row a change becomes the norm. By default 5 days, or 3 months or generations."""
    grain: Grain | None = None
    """What a table without periods is cut into by its `event_time` or `loaded_at_field`. By default its rows decide."""


class ColumnSettings(Settings):
    """`meta.weir` of a column of a model, seed, snapshot or source."""

    classification: Level = "public"
    """How sensitive the values are. Every column made from them inherits it."""
    drift: ColumnDrift | None = None
    """The `severity` and `tolerance` of [drift](drift.md) in this column, where they differ from the table's."""


class _AnyTable(Settings):
    period: Annotated[str | None, expects("the name of the column that holds each row's period")] = None
    """The column that holds each row's period. With it, the table is built and checked period by period."""
    grain: Annotated[Grain, expects("month or day")] = "month"
    """The length of a period."""
    owner: Annotated[Any, Field(json_schema_extra={"type": ["string", "object"]})] = None
    """The responsible team, or a mapping with its `name` or `email`. By default `meta.owner`, or the dbt group's."""
    classification: Level = "public"
    """The classification of each column that has none of its own."""
    drift: Drift | None = None
    """The keys of the project's `drift` that differ for this table. Only a source has [the check](drift.md) unasked."""


class SourceSettings(_AnyTable):
    """`meta.weir` of a source table that weir does not land from files."""

    lookback: Annotated[
        int,
        Field(strict=True, ge=0, le=MAX_LOOKBACK),
        expects(f"a number of periods from 0 to {MAX_LOOKBACK}"),
    ] = 0
    """How many earlier periods of its parents each period reads. It needs a `period`."""
    refresh: Literal["inputs", "daily", "always"] | None = None
    """When to rebuild: if an input changes, on each new date too, or on every run. By default its code decides."""
    keeps_history: Truthy = False
    """Its rows cannot be rebuilt, so its table outlives it. By default true if incremental or a snapshot."""

    @model_validator(mode="after")
    def _lookback_has_a_period(self) -> Self:
        if self.lookback and not self.period:
            raise ValueError("it has a lookback but no period. Add `period: <column>`.")
        return self


class ModelSettings(SourceSettings):
    """`meta.weir` of a model, seed or snapshot."""

    trust_lookback: StrictBool = False
    """Build by period on your word, where weir cannot prove from the SQL that the lookback is enough."""
    serving: Truthy = False
    """People read this model, so drills ask whether a fault reaches it."""
    release: Release | None = None
    """Who outside the warehouse may have the model."""
    lineage: DeclaredLineage | None = None
    """The edges of outputs that weir cannot trace. The model needs an `owner`."""
    transform: Unchecked = None
    """The transform that the model was made from. weir sets it."""
    tenant: Unchecked = None
    """That transform's `tenant`. weir sets it."""


class LandingSettings(_AnyTable):
    """`meta.weir` of a table of the source `landing`."""

    period: NotBlank | None = None
    """The column that holds each row's period. A changed file then rebuilds only the periods that it holds."""
    key: OneOrList[NotBlank] = []
    """The columns that identify a row, for the duplicate checks."""
    measure: NotBlank | None = None
    """The numeric column that drills corrupt. By default it is inferred."""
    group: NotBlank | None = None
    """The column by which drills choose the rows to corrupt. By default it is inferred."""
    separator: Separator | None = None
    """The one character between fields, or `tab`. By default it is detected."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. By default it is inferred from the values."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of a date's parts. By default it is inferred from the values."""
    encoding: Encoding | None = None
    """The files' encoding, such as `cp1251`. A byte-order mark overrules it."""
    sheet: OneOrList[NotBlank] = []
    """A workbook's sheet, or several that hold one table. By default the one with data, or the declared columns."""
    header_row: Count | None = None
    """The header's row, from 1, which is otherwise detected. With 0 the declared columns are taken in order."""
    footer_rows: Count = 0
    """The number of rows to leave out at the end of each file."""
    short_rows: Annotated[Literal["quarantine", "pad"], expects("quarantine or pad")] = "quarantine"
    """What to do with a row that has fewer fields than the header. `pad` makes the missing last ones NULL."""
    totals_rows: Annotated[Literal["quarantine", "keep"], expects("quarantine or keep")] = "quarantine"
    """What to do with a row that looks like a total of others. `keep` lands it as data."""
    null_values: OneOrList[NotBlank] = []
    """Texts that mean NULL, such as `["n/a", "-"]`."""
    trim: StrictBool = True
    """Whether to remove the spaces around each cell."""
    rename: dict[NotBlank, NotBlank] = {}
    """The column that each header stands for."""
    positions: dict[NotBlank, Span] = {}
    """Each column's start and end in a fixed-width `.txt` file. `[0, 8]` is the first eight characters."""
    row_tag: NotBlank | None = None
    """The element of an XML file that is one row. By default the root's children are the rows."""
    optional: OneOrList[NotBlank] = []
    """The columns that a file may lack or bring."""
    max_quarantined_share: float = Field(default=0.0, strict=True, ge=0, le=1)
    """The share of a period's rows up to which quarantine only warns."""
    severity: dict[InputCheck, InputSeverity] = {}
    """The severity of each input check, in place of its usual one."""
    freshness: dict[str, Any] | None = None
    """`loaded_at_field`, `warn_after` and `error_after`, as in dbt. The source's own `freshness` overrules it."""

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, data: Any) -> Any:
        """A key that is left empty counts as not written, unless that would leave the table public."""
        if not isinstance(data, dict):
            return data
        optional = cls.model_fields.keys() - {"classification"}
        return {key: value for key, value in data.items() if value is not None or key not in optional}


class CheckSettings(Settings):
    """`meta.weir` of a dbt data test."""

    skip_when_empty: Truthy = False
    """Leave the test out while its table has no rows."""
    classification: Unchecked = None
    """Not read. dbt copies it from the tested column."""


class ProjectSettings(Settings):
    """`vars.weir`: in dbt_project.yml, for all packages or under the project's name, or in `--vars`."""

    keep_generations: Annotated[int, Field(strict=True, ge=1), expects("a number from 1 up")] = 3
    """How many generations to keep. Older ones are pruned."""
    keep_preview_days: Annotated[
        float, Field(strict=True, gt=0, le=3650), expects("a number of days above 0")
    ] = 7
    """How long a preview is kept after it was built."""
    settle_seconds: Annotated[float, expects("a number of seconds")] = 10
    """How long landing files must stay unchanged before the sensor starts a run."""
    backfill_cron: Annotated[
        dict[Grain, Cron], expects('a cron for each grain, such as {month: "0 6 2 * *", day: "0 6 * * *"}')
    ] = {}
    """When the scheduled backfill of each grain starts, in UTC. Giving one turns that schedule on."""
    drift: Drift | None = None
    """The [drift check](drift.md) of every table that has it."""
    asset_prefix: Annotated[
        Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]*$")] | None,
        expects("a name of letters, digits, _ and -"),
    ] = None
    """A first part for the keys of weir's assets in Dagster. By default a key gets one, the folder's name, only if
    another workspace on the same instance has that key. With `""` it never does."""
    allow_external_logic: Annotated[list[str], expects("a list of transforms, such as [silver_trips]")] = []
    """The transforms whose contract may run the Python script that its `external_logic` names."""
