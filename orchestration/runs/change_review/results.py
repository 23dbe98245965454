"""The parts of a change review. Their fields are its JSON keys."""

from dataclasses import dataclass, field, fields
from decimal import Decimal
from typing import Any

from orchestration.core.results import Result, as_json

Number = int | float | Decimal
Sum = Number | str | None
"""A sum, or `***` for that of a restricted column. None where there is no number to add."""


@dataclass
class RowChanges:
    """How many rows of one period differ."""

    period: str
    added: int = 0
    removed: int = 0
    changed: int = 0

    @classmethod
    def total(cls, parts: "list[RowChanges]", period: str = "") -> "RowChanges":
        return cls(
            period, *(sum(getattr(p, kind) for p in parts) for kind in ("added", "removed", "changed"))
        )


@dataclass
class Origin:
    """One change from which a difference can follow."""

    kind: str
    """`edit`, `delivery`, `target`, `refresh`, `restore`, `rebuild` or `unknown`."""
    model: str
    """The model that was edited, or the source that was delivered."""
    path: list[str]
    """The fields through which it arrives, from the first. `model.*` stands for a model's rows."""
    detail: str | None = None
    traced: bool = True
    """False if the path crosses a model whose field lineage is unknown."""


@dataclass
class Effect:
    """What the edit alone, or the delivery alone, did to a column."""

    changed_rows: int | None = 0
    sum_before: Sum = None
    sum_after: Sum = None


@dataclass
class ColumnDiff:
    """How one column differs. Sums, shares and counts are of the whole table."""

    name: str
    change: str | None = None
    """`added`, `removed`, `renamed` or `retyped`."""
    changed_rows: int | None = 0
    """Among the rows that both sides have. None where rows could not be paired, or one side lacks the column."""
    sum_before: Sum = None
    sum_after: Sum = None
    null_share_before: float | None = None
    null_share_after: float | None = None
    distinct_before: int | None = None
    distinct_after: int | None = None
    non_finite: dict[str, Any] | None = None
    """If it holds NaN or an infinity: how many such `values` there are, and the `sum` of the rest, on each side."""
    relative_change: list[float] | None = None
    """The least and the greatest among its changed rows: 0.2 for a value that grew by a fifth."""
    renamed_from: str | None = None
    restricted: bool = False
    cause: str | None = None
    """`edit`, `delivery`, `both`, `edit or delivery` where they cannot be told apart, or another kind of origin."""
    origins: list[Origin] = field(default_factory=list)
    by_edit: Effect | None = None
    by_delivery: Effect | None = None
    """With `by_edit`, where the cause is `both` and the new code was also built on the old data."""
    cancelled: bool = False
    """The edit moved it, and the delivery moved it back."""
    edit_periods: list[str] = field(default_factory=list)
    """Where both may be the cause: the periods in which it changed and that no delivery can reach."""
    checks: list[str] | None = None
    """The checks that read it. None if there is none that is known to, and one that may."""
    periods: set[str] = field(default_factory=set, repr=False)
    """The periods in which its values differ, or may."""

    @property
    def values_differ(self) -> bool:
        """Whether it differs for another reason than that rows came or went."""
        return bool(self.periods) or self.change in ("added", "removed")

    def to_json(self) -> dict[str, Any]:
        """Add `exact_sums`, as text, where a decimal has more digits than a JSON reader keeps."""
        found = {f.name: as_json(getattr(self, f.name)) for f in fields(self) if f.repr}
        sums = (self.sum_before, self.sum_after)
        is_cut = any(isinstance(s, Decimal) and Decimal(str(as_json(s))) != s for s in sums)
        return found | {"exact_sums": [s if s is None else str(s) for s in sums] if is_cut else None}


@dataclass
class TableDiff:
    """How one table differs between two generations."""

    model: str
    change: str
    """`added`, `removed` or `changed`."""
    cause: str = "data"
    """`data`, `rule` or `data and rule`; or, with neither, `target`, `refresh`, `restore` or `rebuild`."""
    rules: list[str] = field(default_factory=list)
    """The models, this one or upstream, whose changed rule it follows from."""
    sources: list[str] = field(default_factory=list)
    schema: list[dict[str, Any]] = field(default_factory=list)
    key: list[str] | None = None
    """The columns by which rows were paired, to tell a changed row from one removed and one added."""
    periods: list[RowChanges] = field(default_factory=list)
    values: list[dict[str, Any]] = field(default_factory=list)
    """The rows that differ, if they are few, each with its `change`, `before`, `after` and differing `columns`."""
    sample: list[dict[str, Any]] = field(default_factory=list)
    """A few of the rows that differ, in the same form, however many do."""
    key_source: str | None = None
    """`tested`, `declared` or `guessed`."""
    key_repeats: bool = False
    """Some rows share a key. Where those differ from each other too, they count as removed and added."""
    rows_before: int = 0
    rows_after: int = 0
    columns: list[ColumnDiff] = field(default_factory=list)
    row_origins: list[Origin] = field(default_factory=list)
    """Why rows came or went."""
    by_edit: RowChanges | None = None
    by_delivery: RowChanges | None = None
    """With `by_edit`: the rows that each moved, where both did and the new code was also built on the old data."""
    schema_by: dict[str, list[str]] = field(default_factory=dict)
    """With `by_edit`: the columns of `schema` that the `edit` changed, and those that the `delivery` did."""
    served: str | None = None
    """`serving`, `exposure` or `leaf`, if it is there to be read."""
    owner: str | None = None
    unknown: str | None = None
    """Why its rows could not be compared."""

    @property
    def total(self) -> RowChanges:
        return RowChanges.total(self.periods)

    @property
    def differs(self) -> bool:
        """False for a table that is listed only because its rule changed, or because two effects cancel out."""
        return bool(self.change != "changed" or self.schema or self.periods or self.unknown)

    @property
    def origins(self) -> list[Origin]:
        return [*self.row_origins, *(origin for column in self.columns for origin in column.origins)]

    @property
    def is_shown(self) -> bool:
        return self.differs or any(column.cancelled for column in self.columns)


@dataclass
class Edit:
    """A model whose code or rule changed."""

    model: str
    path: str
    effect: str
    """`changed`, `none` where it provably changed no row, or `unknown`."""
    detail: str | None = None
    patch: list[str] = field(default_factory=list)
    """The lines of a unified diff of its file, where both versions are known."""


@dataclass
class CheckChange:
    """A check that is not defined as it was."""

    name: str
    model: str
    change: str
    """`removed`, `loosened`, `changed` where the direction is unknown, `tightened` or `added`."""
    details: list[str] = field(default_factory=list)


@dataclass
class ReachedExposure:
    """An exposure that reads a table which differs, or one that was left stale."""

    name: str
    type: str
    owner: str | None
    url: str | None
    models: list[str]
    certain: bool = True
    """False if it is not known whether the rows that it reads differ."""
    stale: list[str] = field(default_factory=list)
    """The models that it reads and that were left stale."""
    removed: bool = False
    """The same change takes it out of the project."""


@dataclass
class ChangeReview(Result):
    """What changed between two generations, why, and whom it reaches."""

    models: list[TableDiff] = field(default_factory=list)
    exposures: list[ReachedExposure] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    """The models that the change reaches and that were not wholly rebuilt. Its effect on them is unknown."""
    owners: list[str] = field(default_factory=list)
    """Of the tables that differ, and of the exposures."""
    edits: list[Edit] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """The columns, as `model.column`, whose values changed with no check on them."""
    checked_for_null_only: list[str] = field(default_factory=list)
    """Those whose only checks are `not_null`, which no wrong value fails."""
    check_changes: list[CheckChange] = field(default_factory=list)
    failed_checks: list[dict[str, Any]] = field(default_factory=list)
    """The checks that do not pass after the change: `name`, `model`, `state`, `rows`, `periods` and `is_new`."""
    notes: list[str] = field(default_factory=list)
    """What else a reviewer should know."""
    failure: str | None = field(default=None, repr=False)
    """Why there was nothing to compare."""
