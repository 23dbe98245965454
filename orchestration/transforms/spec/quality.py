"""The `quality` block: row rules and dataset rules, in full or in shorthand."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from orchestration.transforms.spec.base import Ignored, Keys, Name, Names, Value

Phase = Literal["pre", "post"]
RuleSeverity = Literal["error", "critical", "warning", "warn", "info"]


class Labelled(Keys):
    """These keys may stand beside a shorthand or inside it."""

    name: Name | None = None
    severity: RuleSeverity | None = None
    phase: Phase | None = None
    description: str | None = None
    category: Ignored = None


class Columns(Labelled):
    field: Name | None = None
    fields: Names = Field(default_factory=list)
    columns: Names = Field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [*([self.field] if self.field else []), *self.fields, *self.columns]

    @model_validator(mode="after")
    def _names_a_column(self) -> Self:
        if not self.names:
            raise ValueError("This rule names no column: give `field` or `fields`.")
        return self


class AcceptedValues(Labelled):
    field: Name
    values: list[Value] = Field(min_length=1)


class RegexMatch(Labelled):
    field: Name
    pattern: str


class Bounded(Labelled):
    min: int | float | str | None = None
    max: int | float | str | None = None

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("This rule needs `min`, `max` or both.")
        return self


class Range(Bounded):
    field: Name
    inclusive: bool = True


class NullRatio(Bounded):
    field: Name


class ReferentialIntegrity(Labelled):
    field: Name
    reference: Name
    key: Name


class LifecycleWindow(Labelled):
    """Either `field` and `window`, or the keys that compare an event with the life of its record."""

    field: Name | None = None
    window: str | None = Field(
        default=None, description="How far back from the start of the run's day a value may lie, as `30d`."
    )
    event_ts: Name | None = Field(default=None, description="The column with the event's time.")
    event_key: Name | None = Field(default=None, description="The column that names its record.")
    reference: Name | None = Field(default=None, description="The input or link with the records.")
    reference_key: Name | None = None
    start_field: Name = "start_date"
    end_field: Name = "end_date"
    end_default: str | None = Field(default=None, description="The end where that is NULL. Default: none.")

    @model_validator(mode="after")
    def _is_of_one_form(self) -> Self:
        written = {key for key in self.model_fields_set - set(Labelled.model_fields) if getattr(self, key)}
        needed = {"event_ts", "event_key", "reference", "reference_key"}
        if written != {"field", "window"} and not (
            needed <= written and written.isdisjoint({"field", "window"})
        ):
            raise ValueError(
                "`lifecycle_window` has either `field` and `window`, "
                "or `event_ts`, `event_key`, `reference` and `reference_key`."
            )
        return self


def _columns(value: Any) -> Any:
    return {"fields": value} if isinstance(value, str | list) else value


def _each_columns(value: Any) -> Any:
    return [_columns(item) for item in (value if isinstance(value, list) else [value])]


class SqlRule(Labelled):
    KINDS: ClassVar[tuple[str, ...]] = ("sql",)

    sql: str | None = None
    must_be_between: tuple[float, float] | None = None
    must_be_less_than: float | None = None
    must_be_greater_than: float | None = None

    @property
    def kind(self) -> str:
        return next(kind for kind in self.KINDS if getattr(self, kind) is not None)

    @model_validator(mode="before")
    @classmethod
    def _bare_boolean_is_sql(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(data.get("sql"), bool):
            return data | {"sql": str(data["sql"])}
        return data

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in self.KINDS) != 1:
            raise ValueError(f"A rule has exactly one of: {', '.join(self.KINDS)}.")
        if self.sql is not None and not self.name:
            raise ValueError("A rule with `sql` needs a `name`.")
        bounds = (self.must_be_between, self.must_be_less_than, self.must_be_greater_than)
        if self.sql is None and bounds != (None, None, None):
            raise ValueError("The `must_be_...` bounds apply to the value of `sql`, which this rule lacks.")
        return self


class RowRule(SqlRule):
    KINDS = (
        "sql",
        "not_null",
        "accepted_values",
        "regex_match",
        "range",
        "referential_integrity",
        "lifecycle_window",
    )

    not_null: Annotated[
        list[Columns] | None,
        BeforeValidator(_each_columns, json_schema_input_type=str | Columns | list[str | Columns]),
    ] = None
    accepted_values: AcceptedValues | None = None
    regex_match: RegexMatch | None = None
    range: Range | None = None
    referential_integrity: ReferentialIntegrity | None = None
    lifecycle_window: LifecycleWindow | None = None


class DatasetRule(SqlRule):
    KINDS = ("sql", "unique", "null_ratio", "row_count_between")

    unique: Annotated[
        Columns | None, BeforeValidator(_columns, json_schema_input_type=str | list[str] | Columns)
    ] = None
    null_ratio: NullRatio | None = None
    row_count_between: Bounded | None = None


class Quality(Keys):
    enforce_required: bool = True
    fail_pipeline_on_dataset_error: bool | None = Field(
        default=None,
        description="Whether a failed dataset rule stops the run. Default: yes, except in `weir apply`.",
    )
    row_rules: list[RowRule] = Field(default_factory=list)
    dataset_rules: list[DatasetRule] = Field(default_factory=list)


class Quarantine(Keys):
    enabled: bool = Field(default=True, description="With false, a row that fails a rule stops the run.")
    fail_on_quarantine: bool = Field(
        default=False, description="With true, a row that fails a rule stops the run."
    )
    target: Ignored = None
    table: Ignored = None
    location: Ignored = None
    format: Ignored = None
    write_mode: Ignored = None
    include_error_reason: Ignored = None
    notifications: Ignored = None
    notifications_enabled: Ignored = None
    strict_notifications: Ignored = None

    @property
    def is_fatal(self) -> bool:
        return self.fail_on_quarantine or not self.enabled
