"""The top level of a spec."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from orchestration.transforms.spec.acceptance import Acceptance, Generated
from orchestration.transforms.spec.base import Ignored, Keys, Name, Names, unsupported
from orchestration.transforms.spec.inputs import Input, Link, PostIngestion, Source
from orchestration.transforms.spec.provenance import Provenance
from orchestration.transforms.spec.quality import Quality, Quarantine
from orchestration.transforms.spec.target import Mapping, Materialization, Model, SchemaPolicy

Stage = Literal["draft", "ready", "retired"]


class Info(Keys):
    title: str | None = None
    table_name: str | None = Field(
        default=None, description="The transform's name, where `name` is left out."
    )
    description: str | None = None
    owner: str | None = None
    version: Ignored = None
    contact: Ignored = None
    target_layer: Ignored = None
    status: Ignored = None
    classification: Ignored = None
    domain: Ignored = None
    system: Ignored = None
    data_product: Ignored = None
    data_product_output: Ignored = None


class Server(Keys):
    cast_to_string: Annotated[Any, unsupported("Declare the fields as `string`.")] = None
    schema_policy: SchemaPolicy | None = None
    post_ingestion: PostIngestion | None = None
    type: Ignored = None
    path: Ignored = None
    format: Ignored = None
    mode: Ignored = None


def _enabled(value: Any) -> Any:
    return isinstance(value, dict) and value.get("enabled")


class Spec(Keys):
    """A weir transform: a superset of the Open Lakehouse Contract."""

    name: Name | None = Field(default=None, description="Also the table's name. Default: the file's name.")
    description: str | None = None
    tags: Names = Field(default_factory=list)
    owner: str | None = None
    tenant: str | None = None
    meta: dict[str, Any] = Field(default_factory=dict, description="The model's `meta` in dbt.")
    stage: Stage = Field(default="draft", description="Set by `weir transform promote` and `retire`.")
    generated: Generated | None = Field(
        default=None,
        exclude=True,
        description="A model wrote this. Nothing builds it without an `acceptance`.",
    )
    acceptance: Acceptance | None = Field(
        default=None, exclude=True, description="Set by `weir transform accept`."
    )
    schedule: str | None = Field(
        default=None, description="A cron expression, in UTC. It applies when ready."
    )
    creates_table: bool = Field(
        default=True, description="With false, a Python step runs for its logs alone."
    )

    inputs: dict[str, Input] = Field(default_factory=dict, description="By alias. The first is `source`.")
    source: Source | None = None
    dataset: str | None = Field(default=None, description="Another name for `source` in SQL.")
    links: list[Link] = Field(default_factory=list)

    transformations: list[dict[str, Any]] = Field(default_factory=list)
    mappings: dict[str, Mapping] = Field(default_factory=dict, description="The output, field by field.")
    review_below: float = Field(
        default=0.9, ge=0, le=1, description="Promotion asks for a review of mappings with less confidence."
    )
    model: Model = Field(default_factory=Model)
    primary_key: Names = Field(default_factory=list)
    schema_policy: SchemaPolicy | None = None
    quality: Quality = Field(default_factory=Quality)
    quarantine: Quarantine = Field(default_factory=Quarantine)
    materialization: Materialization = Field(default_factory=Materialization)

    info: Info = Field(default_factory=Info)
    server: Server | None = None
    lineage: Provenance = Field(
        default_factory=Provenance, description="Columns that say where a row came from."
    )
    logic: Annotated[Any, unsupported("Use a `sql` step.")] = None
    external_logic: Any = Field(
        default=None,
        description="The parameters of the pattern `external_logic`, which is the first post step.",
    )
    extraction: Annotated[Any, unsupported("Use a `python` step.")] = None
    version: Ignored = None
    natural_key: Ignored = None
    metadata: Ignored = None
    extensions: Ignored = None
    environments: Ignored = None
    observatory: Ignored = None
    upstream: Ignored = None
    upstream_contracts: Ignored = None
    upstream_sources: Ignored = None
    downstream: Ignored = None
    service_levels: Ignored = None
    compliance: Ignored = None
    tier: Ignored = None
    contract_file_name: Ignored = None

    @model_validator(mode="before")
    @classmethod
    def _without_inert_keys(cls, data: Any) -> Any:
        """Drop the keys that start with `x-`, which hold anchors, and OLC's `lineage` unless it is enabled."""
        if not isinstance(data, dict):
            return data
        return {
            key: value
            for key, value in data.items()
            if not key.startswith("x-") and (key != "lineage" or _enabled(value))
        }

    @field_validator("meta")
    @classmethod
    def _has_mappings(cls, meta: dict[str, Any]) -> dict[str, Any]:
        if not all(isinstance(meta.get(key, {}), dict) for key in ("weir", "dagster")):
            raise ValueError("`meta.weir` and `meta.dagster` are mappings.")
        if not {"period", "transform", "keeps_history"}.isdisjoint(meta.get("weir", {})):
            raise ValueError("A transform's `meta.weir` can't set period, transform or keeps_history.")
        return meta

    @property
    def is_contract(self) -> bool:
        """Whether it is written as an Open Lakehouse Contract, and so takes OLC's defaults where weir's differ."""
        return not self.inputs and self.version is not None

    @property
    def is_incremental(self) -> bool:
        return self.source is not None and self.source.load_mode != "full"

    @property
    def server_policy(self) -> SchemaPolicy | None:
        policy = self.server.schema_policy if self.server else None
        return policy if policy and policy.model_fields_set else None

    @property
    def policy(self) -> SchemaPolicy:
        return self.server_policy or self.schema_policy or SchemaPolicy()

    @property
    def strategy(self) -> str:
        written = self.materialization.strategy
        if written:
            return "table" if written == "overwrite" else written
        if self.source and self.source.cdc_op_field:
            return "merge"
        reads_delta = self.is_incremental or any(item.watermark for item in self.inputs.values())
        return "append" if self.is_contract or reads_delta else "table"

    def names(self, word: str) -> bool:
        """Whether this word is anywhere in the spec."""
        return word in re.findall(r"\w+", self.model_dump_json())
