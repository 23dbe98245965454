"""What a transform reads: weir's `inputs`, and OLC's `source` and `links`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from orchestration.transforms.spec.base import Ignored, Keys, Name, Names, unsupported

_USE_A_WATERMARK = "Declare the input under `inputs`, with `read: delta` and a `watermark`."
_LAND_IT = "weir reads tables and files. Put the data in landing/, or in a dbt model."


class Watermark(Keys):
    cursor: Name = Field(description="The column that grows as rows arrive, such as `updated_at`.")
    tiebreaker: Names = Field(
        min_length=1, description="The columns that tell apart rows with the same cursor value."
    )
    late_rows: Literal["report", "read"] = Field(
        default="report",
        description="Rows that arrive behind the watermark are reported. With `read`, also read.",
    )


class Input(Keys):
    ref: Name | None = Field(default=None, description="A dbt model, seed or snapshot, or another transform.")
    source: str | None = Field(
        default=None, pattern=r"^[^.]+\..+$", description="A dbt source, as `source.table`."
    )
    read: Literal["full", "delta"] | None = Field(
        default=None, description="Default: `delta` with a watermark."
    )
    watermark: Watermark | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"source" if "." in data else "ref": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.ref is None) == (self.source is None):
            raise ValueError("An input has either `ref` or `source`.")
        if self.read and (self.read == "delta") != (self.watermark is not None):
            raise ValueError("`read: delta` needs a `watermark`, and `read: full` takes none.")
        return self


class Link(Keys):
    name: Name
    path: str | None = Field(default=None, description="A file, relative to the spec.")
    table: str | None = Field(
        default=None, description="A model, transform or `source.table` of the workspace."
    )
    columns: Names = Field(default_factory=list)
    filter: str | None = None
    query: Annotated[Any, unsupported("Use `columns` and `filter`, or a `sql` step.")] = None
    type: Ignored = None
    broadcast: Ignored = None


class PostIngestion(Keys):
    action: Annotated[Any, unsupported("weir never moves or deletes an input.", "retain")] = None
    cleanup_is_blocking: Ignored = None
    archive_path: Ignored = None


class Source(Keys):
    type: Annotated[Any, unsupported(_LAND_IT, "landing", "table", "delta", "iceberg")] = None
    path: str | None = Field(
        default=None, description="Its last part names the model or landing table to read."
    )
    format: Ignored = None
    pattern: Annotated[Any, unsupported("Every file in landing/<table>/ is read.")] = None
    query: Annotated[Any, unsupported("Use a `sql` step with `phase: pre`.")] = None
    options: Annotated[Any, unsupported("Files are read as landing reads them. Remove it.")] = None
    flatten_nested: Annotated[Any, unsupported("Use `json_extract`.")] = None
    empty_behavior: Annotated[Any, unsupported("Use the dataset rule `row_count_between`.", "skip")] = None
    post_ingestion: PostIngestion | None = None
    dlt: Annotated[Any, unsupported(_LAND_IT)] = None
    load_mode: Annotated[Any, unsupported(_USE_A_WATERMARK, "full")] = None
    watermark_field: Annotated[Any, unsupported(_USE_A_WATERMARK)] = None
    watermark_strategy: Ignored = None
    watermark_date_parts: Ignored = None
    cdc_op_field: Annotated[Any, unsupported(_USE_A_WATERMARK)] = None
    cdc_delete_values: Annotated[Any, unsupported(_USE_A_WATERMARK)] = None
    cdc_timestamp_field: Annotated[Any, unsupported(_USE_A_WATERMARK)] = None
    partition: Annotated[Any, unsupported("Use a `filter` step.")] = None
    partition_filters: Annotated[Any, unsupported("Use a `filter` step.")] = None
    lookback: Annotated[Any, unsupported("Use a `filter` step.")] = None
    from_date: Annotated[Any, unsupported("Use a `filter` step.")] = None
    to_date: Annotated[Any, unsupported("Use a `filter` step.")] = None
    target_path: Ignored = None
    pipeline_log_table: Ignored = None
    pipeline_name: Ignored = None
    manifest_path: Ignored = None
