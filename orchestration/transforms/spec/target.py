"""What a transform writes: its fields, their mappings and the materialization."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from orchestration.transforms.spec.base import Ignored, Keys, Name, Value, unsupported
from orchestration.transforms.spec.quality import RuleSeverity, SqlRule

ContextKey = Literal[
    "tenant.id", "pipeline.id", "pipeline.run_id", "run.started_at", "transform.name", "source.name"
]
_MASK_IT = "Hash or drop the column in a step."
_NO_DELETES = "weir's merge never deletes. Use `strategy: table` to mirror the input."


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
    masking: Annotated[Any, unsupported(_MASK_IT)] = None
    pii_vault: Annotated[Any, unsupported(_MASK_IT)] = None
    masking_format: Ignored = None
    security_groups: Ignored = None
    milestone: Ignored = None
    extraction_task: Ignored = None
    extraction_examples: Ignored = None
    range: Ignored = None

    @property
    def is_restricted(self) -> bool:
        return self.pii or self.phi or self.sensitive or (self.classification or "").lower() == "restricted"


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
    soft_delete_column: Annotated[Any, unsupported(_NO_DELETES)] = None
    soft_delete_time_column: Annotated[Any, unsupported(_NO_DELETES)] = None
    soft_delete_reason_column: Annotated[Any, unsupported(_NO_DELETES)] = None
    soft_delete_value: Ignored = None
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
