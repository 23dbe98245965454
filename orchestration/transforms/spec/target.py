"""What a transform writes: its fields, their mappings and the materialization."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from orchestration.transforms.spec.base import Ignored, Keys, Name, Value, unsupported
from orchestration.transforms.spec.masking import KEEPS_KEYS, Masking, require_valid_format
from orchestration.transforms.spec.quality import RuleSeverity, SqlRule

ContextKey = Literal[
    "tenant.id", "pipeline.id", "pipeline.run_id", "run.started_at", "transform.name", "source.name"
]
_NO_DELETES = "A merge deletes only on a change feed's signal. Use `strategy: table` to mirror the input."
SoftDeleteColumn = Annotated[
    Name | None,
    BeforeValidator(lambda name: name or None),
    Field(description="A column that a change feed's delete fills, so that the row stays."),
]


class ForeignKey(Keys):
    contract: Name = Field(description="The input or link that holds the keys.")
    column: Name
    severity: RuleSeverity = "error"


class ModelField(Keys):
    name: Name
    type: Name
    required: bool = False
    nullable: bool | None = None
    description: str | None = None
    accepted_values: list[Value] | None = None
    min: int | float | None = None
    max: int | float | None = None
    max_length: int | None = None
    rules: list[SqlRule] = Field(default_factory=list)
    foreign_key: ForeignKey | None = None
    generated: bool = Field(default=False, description="The materialization fills it, or else it is NULL.")
    meta: dict[str, Any] = Field(default_factory=dict, description="The column's `meta` in dbt.")
    pii: bool = False
    phi: bool = False
    sensitive: bool = False
    classification: str | None = None
    masking: Masking = Field(default=None, description="What is stored in place of the value.")
    masking_format: Any = Field(
        default=None,
        description="For `partial`: email, phone, credit_card, or a template such as `***{last4}`.",
    )
    pii_vault: str | bool | None = Field(
        default=None, description="A name under which the table `NAME_vault` lists each token with its value."
    )
    security_groups: Ignored = None
    milestone: Ignored = None
    extraction_task: Ignored = None
    extraction_examples: Ignored = None
    range: Ignored = None

    @property
    def is_restricted(self) -> bool:
        is_flagged = self.pii or self.phi or self.sensitive or self.mask is not None
        return is_flagged or (self.classification or "").lower() == "restricted"

    @property
    def mask(self) -> str | None:
        return self.masking or ("tokenize" if self.pii_vault else None)

    @property
    def mask_in_full(self) -> str:
        detail = {"partial": self.masking_format, "tokenize": self.vault}.get(self.mask or "")
        return f"{self.mask}: {detail}" if detail else self.mask or ""

    @property
    def vault(self) -> str | None:
        if isinstance(self.pii_vault, str) and self.pii_vault:
            return self.pii_vault
        return "default" if self.pii_vault or self.masking == "tokenize" else None

    @model_validator(mode="after")
    def _masks_in_one_way(self) -> Self:
        if self.masking == "partial" and self.masking_format:
            require_valid_format(self.masking_format)
        if self.vault and self.mask not in KEEPS_KEYS:
            raise ValueError(
                f"`pii_vault` needs `masking: tokenize` or `hash`: `{self.mask}` can't be looked up."
            )
        return self


class Model(Keys):
    fields: list[ModelField] = Field(default_factory=list)
    json_schema: str | None = Field(default=None, description="A JSON Schema file, relative to the spec.")
    grain: Ignored = None
    grain_key: Ignored = None


class Mapping(Keys):
    source: str | None = Field(
        default=None, description="A SQL expression over the rows after the last step."
    )
    literal: Value = None
    context: ContextKey | None = None
    type: str | None = Field(
        default=None, description="Default for a literal: the type of the model's field."
    )
    confidence: float | None = Field(
        default=None, ge=0, le=1, description="The chance that a suggested mapping is right."
    )
    why: str | None = Field(default=None, description="The reason for a suggested mapping.")
    reviewed: bool = Field(default=False, description="A person has checked it, whatever its confidence.")

    @model_validator(mode="before")
    @classmethod
    def _from_expression(cls, data: Any) -> Any:
        return {"source": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if (self.source is not None) + ("literal" in self.model_fields_set) + (self.context is not None) != 1:
            raise ValueError("A mapping has exactly one of: source, literal, context.")
        return self


class SchemaPolicy(Keys):
    evolution: Literal["strict", "append", "merge", "overwrite", "compatible", "allow"] = "allow"
    unknown_fields: Literal["quarantine", "drop", "allow"] = "allow"


class Materialization(Keys):
    strategy: Literal["table", "overwrite", "view", "append", "merge", "scd2"] | None = Field(
        default=None, description="Default: `table` for a spec with `inputs` read in full, else `append`."
    )
    scd1: dict[str, Any] | None = Field(default=None, description="Parameters of the `scd1` pattern.")
    scd2: dict[str, Any] | None = Field(default=None, description="Parameters of the `scd2` pattern.")
    unknown_member: dict[str, Any] | None = None
    merge_dedup_guard: bool = False
    deletion: Annotated[Any, unsupported(_NO_DELETES)] = None
    soft_delete_column: SoftDeleteColumn = None
    soft_delete_time_column: SoftDeleteColumn = None
    soft_delete_reason_column: SoftDeleteColumn = None
    soft_delete_value: Value = True
    secondary_targets: Annotated[Any, unsupported("A transform writes one table. Use `weir export`.")] = None
    reprocess_date_column: Annotated[Any, unsupported("Use `strategy: table` or `merge`.")] = None
    reprocess_policy: Ignored = None
    fact: Ignored = None
    format: Ignored = None
    location: Ignored = None
    target_path: Ignored = None
    partition_by: Ignored = None
    cluster_by: Ignored = None
    table_properties: Ignored = None
    compaction: Ignored = None
    dlt_destination: Ignored = None
    dlt_credentials: Ignored = None
    dlt_dataset_name: Ignored = None

    @property
    def soft_delete_columns(self) -> list[str]:
        names = (self.soft_delete_column, self.soft_delete_time_column, self.soft_delete_reason_column)
        return [name for name in names if name]
